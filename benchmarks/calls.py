"""The `calls` preset beside BFCL's checker: agreement with the leaderboard, and speed.

The peer needs `pip install --no-deps bfcl-eval`. Its clients for model providers are left out.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import MagicMock

from common import arguments, best_time, print_header, print_row, read_rows

from markscheme import load_rubric


def load_reference():
    for unused in ("java_parser", "js_parser"):
        sys.modules[f"bfcl_eval.model_handler.parser.{unused}"] = MagicMock()
    models = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
    models["native"] = SimpleNamespace(underscore_to_dot=True)
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=models)
    from bfcl_eval.constants.enums import Language
    from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker
    from bfcl_eval.model_handler.utils import default_decode_ast_prompting

    def named(calls):
        return [{call["name"]: call["arguments"]} for call in calls]

    decoders = {
        "python": default_decode_ast_prompting,
        "json": lambda text: named(json.loads(text)["tool_calls"]),
        "hermes": lambda text: named(
            json.loads(body.replace("'", '"'))
            for body in re.findall("(?s)<tool_call>(.*?)</tool_call>", text)
        ),
        "native": lambda calls: [
            {name: json.loads(given) if isinstance(given, str) else given}
            for call in calls
            for name, given in call.items()
        ],
    }

    def check(rows):
        for row in rows:
            with suppress(Exception):
                calls = decoders[row["format"]](row["response"])
                if gold := row["ground_truth"]:
                    kind = row["category"]
                    ast_checker(row["function"], calls, gold, Language.PYTHON, kind, row["format"])

    return check


def ours(rubric, rows):
    episodes = [
        rubric.read(row["response"], gold=row["ground_truth"], function=row["function"])
        for row in rows
    ]
    return [marks.reward == 1 for marks in rubric.score_batch(episodes)]


def joined(response):
    """A reply in parts becomes its calls or, if it has none, its text."""
    if isinstance(response, str):
        return response
    calls = [part for part in response if isinstance(part, dict) and "python" not in part]
    return calls or "\n".join(map(str, response))


def main():
    folder = arguments(__doc__).parse_args().data / "calls"
    problems = {row["problem_id"]: row for row in read_rows(folder, "problems")}
    rows = [
        {**problems[row["problem_id"]], **row, "response": joined(row["response"])}
        for row in read_rows(folder, "responses")
        if not str(row["error_type"]).startswith("ast_decoder")
    ]
    labels = [row["correct"] for row in rows]
    rubric, wrong = load_rubric("calls"), labels.count(False)
    print_header("Marking", "Agreement", "Wrong, paid", "Right, refused")
    for name, marking in (("lenient", rubric), ("strict", rubric.for_training())):
        counts = Counter(zip(ours(marking, rows), labels, strict=True))
        paid, refused = counts[True, False], counts[False, True]
        print_row(
            name,
            f"{1 - (paid + refused) / len(rows):.2%} of {len(rows):,}",
            f"{paid} of {wrong:,} ({paid / wrong:.2%})",
            f"{refused} of {len(rows) - wrong:,}",
        )
    reference = load_reference()
    print_header("Checker", "µs a reply, best of 3")
    for name, work in (
        ("markscheme", lambda: ours(rubric, rows)),
        ("BFCL", lambda: reference(rows)),
    ):
        print_row(name, f"{1e6 * best_time(work) / len(rows):.0f}")


if __name__ == "__main__":
    main()
