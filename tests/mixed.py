"""One problem of each kind, with a right reply and a wrong one."""

import sqlite3
from contextlib import closing

WEATHER = {
    "name": "weather",
    "parameters": {"type": "dict", "properties": {"city": {"type": "string"}}},
}
CALL = '<tool_call>\n{"name": "weather", "arguments": {"city": "%s"}}\n</tool_call>'


def problems(folder):
    """By kind: the row, the right reply and the wrong one."""
    with closing(sqlite3.connect(database := folder / "shop.sqlite")) as connection:
        connection.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (7), (8)")
    return {
        "math": ({"prompt": "Halve 1.", "answer": "1/2"}, r"\boxed{0.5}", r"\boxed{2}"),
        "text": (
            {"prompt": "Which river?", "golden_answers": ["Danube", "Duna"]},
            "<answer>the Duna</answer>",
            "<answer>Rhine</answer>",
        ),
        "choice": (
            {"prompt": "Which gas?", "options": ["oxygen", "nitrogen"], "answer": "B"},
            "<answer>nitrogen</answer>",
            "<answer>oxygen</answer>",
        ),
        "code": (
            {"prompt": "Double n.", "test_list": ["assert double(3) == 6"]},
            "```python\ndef double(n): return n + n\n```",
            "```python\ndef double(n): return n * n\n```",
        ),
        "sql": (
            {"prompt": "How many?", "database": str(database), "gold": "SELECT count(*) FROM t"},
            "```sql\nSELECT count(n) FROM t\n```",
            "```sql\nSELECT sum(n) FROM t\n```",
        ),
        "instructions": (
            {
                "prompt": "Describe rain without any commas.",
                "instruction_id_list": ["punctuation:no_comma"],
                "kwargs": [{}],
            },
            "Cold and grey.",
            "Cold, grey.",
        ),
        "calls": (
            {
                "prompt": "How warm is Oslo?",
                "function": [WEATHER],
                "ground_truth": [{"weather": {"city": ["Oslo"]}}],
            },
            CALL % "Oslo",
            CALL % "Bergen",
        ),
    }


def answered(folder):
    """Two rows of each kind, whose rewards are 1 and 0."""
    return [
        {**row, "response": reply}
        for row, *replies in problems(folder).values()
        for reply in replies
    ]


def as_a_table(rows, filler=None):
    """Every row with every column, as a data set library makes them."""
    names = dict.fromkeys((name for row in rows for name in row), filler)
    return [names | row for row in rows]
