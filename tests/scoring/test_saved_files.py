"""Files as people, Windows and spreadsheets save them."""

import gzip
import json
import lzma

import pytest

from markscheme import Rubric
from markscheme.scoring import Columns, score_files
from markscheme.scoring.reading.inputs import read_all
from markscheme.scoring.reading.sources import find_sources
from markscheme.types import SetupError

ROWS = [("Café?", "Voilà,\nthe answer is 4.", "4"), ("Half?", r"\boxed{0.2}", "1/2")]
LINES = "".join(
    json.dumps({"question": q, "response": r, "gold": g}, ensure_ascii=False) + "\n"
    for q, r, g in ROWS
)


def table(delimiter=",", header="question response gold"):
    rows = [delimiter.join(f'"{cell}"' for cell in row) for row in ROWS]
    return "\n".join([delimiter.join(header.split()), *rows, ""])


def episodes(path):
    return read_all(find_sources([path]), Columns(), ["response", "gold"], Rubric(lambda: 0), str)


SAVINGS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n  \n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("name", "text"), [("a.jsonl", LINES), ("a.csv", table()), ("a.tsv", table("\t"))]
)
def test_encodings_and_line_ends(save, saving, name, text):
    read = episodes(save(SAVINGS[saving](text), name))
    assert [(e.prompt, e.reply.replace("\r", ""), e.gold) for e in read] == ROWS


@pytest.mark.parametrize(
    "text",
    [
        table(";"),
        table(", "),
        "sep=;\n" + table(";"),
        table(header="Question RESPONSE Gold-Answer"),
        "Results, second try\n\n" + table(),
        table() + ",,\n" + table().splitlines()[0],
    ],
)
def test_tables(save, text):
    assert [(e.prompt, e.reply, e.gold) for e in episodes(save(text, "a.csv"))] == ROWS


def test_lines_that_end_in_a_carriage_return_alone(save):
    assert len(episodes(save(LINES.replace("\n", "\r")))) == 2


def test_a_very_long_cell(save, score):
    text = f'response,gold\n"{"and so on " * 50_000}\\boxed{{4}}",4\n'
    assert score(save(text, "a.csv")).statuses == ["correct"]


GOLDS = ["007", "1/2", "1e5", "NA", "123456789012345678901234567890", "2.50", "-0", "TRUE"]
NUMBERS = ["1e5", "2.50", "123456789012345678901234567890", "0.12345678901234567890123"]


def test_a_gold_in_a_table_stays_text(save):
    text = "response,gold\n" + "".join(f"x,{gold}\n" for gold in GOLDS)
    assert [e.gold for e in episodes(save(text, "a.csv"))] == GOLDS


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".parquet"])
@pytest.mark.parametrize("joined", [False, True])
def test_a_json_number_keeps_its_spelling_in_any_output(save, tmp_path, suffix, joined):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    rows = (f'{{"id": {n}, "response": ["1", "2"], "gold": {x}}}' for n, x in enumerate(NUMBERS))
    source, out = save(f"[{', '.join(rows)}]", "a.json"), tmp_path / f"out{suffix}"
    score_files(source, out=out, golds=source if joined else None)
    assert [str(e.gold) for e in episodes(out)[::2]] == NUMBERS


def test_other_numbers_reach_a_reward_as_numbers(save):
    def weighted(response, weight):
        return 2 * weight

    source = save('[{"response": "a", "weight": 2.5e-1}]', "a.json")
    assert score_files(source, rubric=weighted)["mean_reward"] == 0.5


def test_broken_lines_are_named_and_the_rest_scored(save, score):
    first, second = LINES.splitlines()
    lines = ["[INFO] starting", first, "[1]", '{"gold": "1"}', second, second[:20]]
    result = score(save("\n".join(lines)))
    assert result.statuses == ["correct", "incorrect"]
    assert result.summary["errors"] == 4
    assert [message.split(":")[1] for message in result.said[1:]] == ["1", "3", "4", "6"]


def test_a_gzip_file_that_breaks_off(save, score):
    rows = "".join(f'{{"response": "{n}", "gold": "{n}"}}\n' for n in range(3000))
    result = score(save(gzip.compress(rows.encode())[:-200], "a.jsonl.gz"))
    assert 2000 < result.summary["rows"] < 3000
    assert "cannot read on from here" in result.said[-1]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.jsonl", "", "there are no rows"),
        ("a.json", " \n", "there are no rows"),
        ("a.csv", "response,gold,Gold\n1,1,2\n", "two columns are called 'gold'"),
        ("a.csv", "response,gold\n1,000,1000\n", "a.csv:2: 3 cells under 2 headings"),
        ("a.csv", 'response,gold\n"1,1\n', "a.csv:2: bad quoting"),
        ("a.json", '{\n"rows": [\n{"gold": }]}', "a.json:3: .*not valid JSON"),
        ("a.jsonl.xz", lzma.compress(b"{}"), "only gzip"),
        ("a.xlsx", b"PK\x03\x04", "not a zip file"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(save, score, name, content, complaint):
    with pytest.raises(SetupError, match=complaint):
        score(save(content, name))
