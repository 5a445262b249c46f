"""Tables in memory give what a file of the same rows gives."""

import json

import pytest
from typer.testing import CliRunner

from markscheme import Rubric, SetupError
from markscheme.cli import app
from markscheme.rewards import MathAnswer
from markscheme.scoring import audit_rows, calibrate_rows, compare_rows, score_rows

np, pd, pl, datasets = map(pytest.importorskip, ["numpy", "pandas", "polars", "datasets"])

ROWS = [
    {"question": "2 + 2?", "response": r"\boxed{4}", "gold": "4", "level": 1, "correct": True},
    {"question": "2 + 2?", "response": r"\boxed{5}", "gold": "4", "level": 1, "correct": False},
    {"question": "Half?", "response": None, "gold": "1/2", "level": 2, "correct": False},
    {"question": "Lost?", "response": "3", "gold": None, "level": 2, "correct": False},
]
CHATS = [
    {"messages": [{"role": "assistant", "content": said}], "choices": ["x", "y"], "answer": 1}
    for said in ("B", "A")
]
TABLES = {
    "list": list,
    "generator": iter,
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "polars": pl.DataFrame,
    "polars, lazy": pl.LazyFrame,
    "dataset": datasets.Dataset.from_list,
    "dataset, as arrays": lambda rows: datasets.Dataset.from_list(rows).with_format("numpy"),
    "arrays in cells": lambda rows: datasets.Dataset.from_list(rows).to_pandas(),
}


@pytest.mark.parametrize("rows", [ROWS, CHATS])
@pytest.mark.parametrize("table", TABLES)
def test_a_table_is_scored_as_its_file_is(save, score, table, rows):
    from_file, found = score(save(rows)), score_rows(TABLES[table](rows))
    assert from_file.statuses[:2] == ["correct", "incorrect"]
    assert json.dumps(found.rows) == json.dumps(from_file.rows)
    assert found.summary == json.loads(json.dumps(from_file.summary))


def test_numpy_values_and_a_named_index():
    frame = pd.DataFrame({"response": ["0.1", "0.2"], "gold": np.float32([0.1, 0.3]), "id": [7, 8]})
    found = score_rows(frame.set_index("id"), by="id")
    assert {k: own["accuracy"] for k, own in found.summary["by"]["id"].items()} == {"7": 1, "8": 0}


def test_golds_from_another_table():
    golds = pd.DataFrame({"id": [1, 2], "answer": ["4", "9"]})
    assert score_rows([{"id": 2, "response": "9"}], golds=golds).summary["accuracy"] == 1


def test_class_labels_are_read_by_name(score, tmp_path):
    rows = [{"response": "Answer: B", "answer": n} for n in (1, 0, -1)]
    table = datasets.Dataset.from_list(rows)
    table = table.cast_column("answer", datasets.ClassLabel(names=list("ABCD")))
    table.to_parquet(tmp_path / "rows.parquet")
    table.save_to_disk(tmp_path / "saved")
    for given in (table, tmp_path / "rows.parquet", tmp_path / "saved", f"hf:{tmp_path / 'saved'}"):
        result = score(given)
        assert result.statuses == ["correct", "incorrect", "bad_gold"]
        assert result.summary["errors"] == 0


@pytest.mark.parametrize(
    ("names", "responses", "more"),
    [
        (["no", "yes"], [0, 1], {}),
        (["no", "yes"], ["0", "1"], {}),
        (["1", "2"], [0, 1], {}),
        (["1", "2"], ["1", "2"], {}),
        (["1", "2"], ["A", "B"], {"choices": [["wood", "iron"]] * 2}),
    ],
)
def test_class_labels_are_read_as_the_responses_give_them(names, responses, more):
    table = datasets.Dataset.from_dict({"prediction": responses, "label": [0, 1], **more})
    table = table.cast_column("label", datasets.ClassLabel(names=names))
    assert score_rows(table).summary["accuracy"] == 1


@pytest.mark.parametrize(("names", "label"), [(["bad", "good"], 1), (["correct", "wrong"], 0)])
def test_a_verdict_may_be_a_class_label(names, label):
    rows = [{"response": "4", "gold": "4", "label": label}]
    rows += [{"response": "5", "gold": "4", "label": 1 - label}] * 2
    table = datasets.Dataset.from_list(rows).cast_column("label", datasets.ClassLabel(names=names))
    plain = [row | {"label": row["label"] == label} for row in rows]
    assert calibrate_rows(table, "math") == calibrate_rows(plain, "math")


def test_a_narrow_float_is_the_number_that_was_stored(tmp_path):
    frame = pd.DataFrame({"response": ["0.1", "16777216"], "gold": np.float32([0.1, 2**24])})
    frame.to_parquet(path := tmp_path / "rows.parquet")
    table = datasets.Dataset.from_pandas(frame)
    for given in (frame, path, pl.read_parquet(path), table, table.data.table):
        assert [row["gold"] for row in score_rows(given)] == [0.1, 2**24]


def test_the_result_as_a_flat_frame():
    def brief(response):
        return float(len(response) < 5)

    frame = score_rows(ROWS[:3], Rubric(MathAnswer(), brief)).to_pandas()
    assert list(frame["markscheme.status"]) == ["correct", "incorrect", "no_answer"]
    assert list(frame["markscheme.scores.brief"]) == [0, 0, 1]
    assert list(frame["level"]) == [1, 1, 2]


def test_a_notebook_shows_model_text_as_text():
    found = score_rows([{"response": "<img src=x> 4", "gold": "4"}] * 12)
    assert repr(found).startswith("<ScoredRows: 12 rows, accuracy ")
    assert found._repr_html_().count("<td>&lt;img src=x&gt; 4</td>") >= 10
    assert "<img" not in found._repr_html_()


def test_a_row_that_is_left_out_is_warned_of():
    with pytest.warns(UserWarning, match="1 left out, first: rows:2: expected an object"):
        assert len(score_rows([ROWS[0], "text"])) == 1


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([], "there are no rows"),
        (3, "must be a list of dicts"),
        ({"train": ROWS}, "not a dict of train. Pick a split"),
        (pd.DataFrame([[1, 2]], columns=["gold", "gold"]), "two columns are called 'gold'"),
        ([{"text": "4", "gold": "4"}], r"name it with columns=Columns\(response=...\)"),
    ],
)
def test_what_cannot_be_scored_says_why(rows, complaint):
    with pytest.raises(SetupError, match=complaint):
        score_rows(rows)


def test_mistaken_arguments_say_what_is_wanted():
    with pytest.raises(SetupError, match="columns must be a Columns"):
        score_rows(ROWS, columns={"gold": "gold"})
    with pytest.raises(SetupError, match="give what score_rows returned"):
        compare_rows(ROWS, ROWS)


def printed(*arguments):
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"]).stdout)


@pytest.mark.parametrize(
    ("command", "call"), [("audit", audit_rows), ("calibrate", calibrate_rows)]
)
def test_a_call_returns_what_its_command_prints(save, command, call):
    found = call(pd.DataFrame(ROWS[:3]), "math")
    assert json.loads(json.dumps(found)) == printed(command, "math", save(ROWS[:3]))


def test_rows_whose_keys_differ_are_paired_by_prompt_and_gold():
    found = compare_rows(score_rows(ROWS), score_rows([row | {"image": "a.png"} for row in ROWS]))
    assert (found["rows"], found["notes"]) == (
        4,
        ["rows are paired by their prompt and gold alone"],
    )


def test_two_results_are_compared():
    mended = [row | {"response": row["gold"]} for row in ROWS[:3]]
    found = compare_rows(score_rows(ROWS[:3]), score_rows(pl.DataFrame(mended)), by="level")
    assert [row["b"]["status"] for row in found["first_flipped"]] == ["correct"] * 2
    assert list(found["by"]["level"]) == ["1", "2"]
