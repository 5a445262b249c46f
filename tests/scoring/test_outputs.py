import csv
import json
import shutil
from pathlib import Path

import pytest

from markscheme.scoring import score_files
from markscheme.scoring.comparison import Comparison
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.report.page import write_report
from markscheme.scoring.scored import read_scored
from markscheme.types import SetupError, Status, Verdict

STORED = Path(__file__).parents[1] / "stored"
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "'=1", "＝1"]
ROWS = [
    {"n": 1, "response": '{"answer": "4"}', "gold": "4", "doc": {"tags": ["a"]}},
    {"n": 2, "response": '["3", "4"]', "gold": [3, 4], "doc": {"tags": []}},
    {"n": 2.5, "response": [{"role": "assistant", "content": "é 7"}], "gold": "007", "doc": None},
    *({"n": 4, "response": text, "gold": "-x", "doc": None} for text in FORMULAS),
]


def read_back(path):
    return [row for row, _ in read_scored(find_sources([path]))]


@pytest.fixture(params=[".jsonl", ".jsonl.gz", ".json", ".csv", ".TSV", ".parquet"])
def out(request, tmp_path):
    if request.param == ".parquet":
        pytest.importorskip("pyarrow")
    return tmp_path / "new" / f"out{request.param}"


def test_every_format_reads_back_as_the_same_rows(save, score, out):
    expected = score(save(ROWS)).rows
    assert [{k: v for k, v in row.items() if k != "markscheme"} for row in expected] == ROWS
    score_files(save(ROWS), out=out)
    assert read_back(out) == expected
    assert list(out.parent.iterdir()) == [out]


def test_a_row_says_where_its_answer_stands_if_that_is_known(save, out):
    def found(response):
        where = {"span": (0, 1), "rule": "whole"} if response == "4" else {}
        return Verdict(Status.INCORRECT, response, "it differs", **where)

    score_files(save([{"response": text, "gold": "3"} for text in "45"]), rubric=found, out=out)
    known, unknown = (row["markscheme"] for row in read_back(out))
    assert (known["format"], known["span"], known["rule"]) == (1, [0, 1], "whole")
    assert not {"span", "rule"} & unknown.keys()


def test_an_output_can_be_scored_again(save, score, out):
    score_files(save(ROWS), out=out)
    assert score(out).rows == score(save(ROWS)).rows


def test_text_that_no_encoding_holds(save, out):
    score_files(save([{"response": "\\boxed{\ud800\0}", "gold": "1"}]), out=out, by=["response"])
    assert len(read_back(out)) == 1


def test_no_cell_is_a_formula(save, tmp_path):
    rows = [{"response": text, "gold": "-5", "=heading": 1} for text in FORMULAS]
    score_files(save(rows), out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))} == {"-5"}
    assert all(f"'{text}" in cells for text in FORMULAS)


def test_an_input_is_never_overwritten(save, tmp_path):
    source, golds = save([{"id": 1, "response": "4"}]), save([{"id": 1, "gold": "4"}], "g.jsonl")
    partial = Path(shutil.copy(source, tmp_path / "out.csv.partial"))
    (tmp_path / "link.jsonl").symlink_to(source)
    before = source.read_bytes(), golds.read_bytes()
    cases = [(source, source), (source, golds), (source, "link.jsonl"), (tmp_path, source)]
    for given, target in [*cases, (partial, "out.csv"), (f"hf:{tmp_path}:train", source)]:
        with pytest.raises(SetupError, match="also an input"):
            score_files(given, golds=golds, out=tmp_path / target)
    assert (source.read_bytes(), golds.read_bytes()) == before


@pytest.mark.parametrize("name", ["out.xlsx", "out", "out.csv.gz", "."])
def test_an_unknown_format_is_refused(save, tmp_path, name):
    with pytest.raises(SetupError, match=r"must end in|is a folder"):
        score_files(save(ROWS), out=tmp_path / name)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_files_of_format_1_still_open(suffix, tmp_path):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    path = STORED / f"scored-1{suffix}"
    rows = read_back(path)
    assert rows == list(map(json.loads, (STORED / "scored-1.jsonl").read_bytes().splitlines()))
    statuses = [row["markscheme"]["status"] for row in rows]
    assert statuses == ["correct", "incorrect", "correct", "no_answer", "bad_gold"]
    assert Comparison(path, STORED / "scored-1.jsonl").summary()["rows"] == 5
    write_report(path, tmp_path / "report.html")
    assert "Simplify 6/8" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("result", "complaint"),
    [({"format": 2}, "a later markscheme"), ({"format": 1}, "not scored"), (None, "not scored")],
)
def test_other_files_do_not_pass_for_scored_ones(save, result, complaint):
    with pytest.raises(SetupError, match=complaint):
        read_back(save([{"markscheme": result}]))
