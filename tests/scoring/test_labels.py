import json

import pytest

from markscheme import SetupError, load_rubric
from markscheme.scoring import Columns, score_files
from markscheme.scoring.calibration.labels import LabelledFiles

ROW = {"question": "Capital of France?", "gold": "Paris", "response": "Lyon"}


def save(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def read(*files, **options):
    return LabelledFiles(files, Columns(), **options).read(load_rubric("qa"), str)


def labels_of(tmp_path, values):
    path = save(tmp_path / "rows.jsonl", [ROW | {"grade": value} for value in values])
    return [int(row.label) for row in read(path)]


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        ([True, 0, 1.0, " Yes", "FALSE"], [1, 0, 1, 1, 0]),
        (["C", "I", "P", "N"], [1, 0, 0, 0]),  # Inspect
        (["A", "B", "C"], [1, 0, 0]),  # SimpleQA
        (["CORRECT", "INCORRECT", "NOT_ATTEMPTED", "Not attempted"], [1, 0, 0, 0]),
        (["pass", None, "", float("nan"), [False]], [1, 0]),
    ],
)
def test_labels_as_harnesses_write_them(tmp_path, values, meant):
    assert labels_of(tmp_path, values) == meant


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (["C", "C"], "rows.jsonl:1: the label 'c'"),
        (["A", "I", "C"], "rows.jsonl:3: the label 'c'"),
        ([1, 0.7], "rows.jsonl:2: the label '0.7'"),
        ([[True, False]], "rows.jsonl:1: the label"),
        ([None], "name one of question, gold, response, grade with --label"),
    ],
)
def test_a_label_that_is_not_understood_stops_it(tmp_path, values, said):
    with pytest.raises(SetupError, match=said):
        labels_of(tmp_path, values)


def test_each_sample_of_a_row_has_its_label_before_and_after_scoring(tmp_path):
    row = ROW | {"response": ["Lyon", "Paris"], "correct": [False, True]}
    score_files(path := save(tmp_path / "rows.jsonl", [row]), out=tmp_path / "scored.jsonl")
    for rows in read(path), read(str(tmp_path / "scored.jsonl")):
        assert [(own.row["response"], own.label) for own in rows] == [
            (["Lyon"], False),
            (["Paris"], True),
        ]


def test_golds_and_labels_from_a_second_file(tmp_path):
    rows = save(tmp_path / "rows.jsonl", [{"key": 7, "response": "Lyon"}])
    golds = save(tmp_path / "golds.jsonl", [{"key": 7, "answer": "Paris", "correct": "no"}])
    (row,) = read(rows, golds=golds, id_column="key")
    assert (row.episode.gold, row.label) == ("Paris", False)


def test_the_label_is_not_taken_for_the_gold(tmp_path):
    with pytest.raises(SetupError, match="the gold and the label too"):
        read(save(tmp_path / "rows.jsonl", [{"response": "Lyon", "label": 1}]))


@pytest.mark.parametrize("name", ["scored.jsonl", "scored.csv"])
def test_a_judged_run_gives_labels_and_an_unjudged_one_none(tmp_path, server, model, name):
    rows = [ROW | {"response": text} for text in ("Paris", "City of Light", "", "not Paris")]
    path, out = save(tmp_path / "rows.jsonl", rows), str(tmp_path / name)
    score_files(path, rubric="qa", out=out)
    with pytest.raises(SetupError, match="no chat model judged any row"):
        read(out)
    score_files(path, rubric="qa", out=out, judge=model())
    assert [row.label for row in read(out)] == [True, True, False, False]
