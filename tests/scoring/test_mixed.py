"""Files whose rows are of several kinds, and files of one kind that only look so."""

import json

import pytest
from mixed import answered, as_a_table, problems
from typer.testing import CliRunner

from markscheme import SetupError
from markscheme.cli import app
from markscheme.scoring import Columns, score_files

KINDS = ["math", "text", "choice", "code", "sql", "instructions", "calls"]
SUM = {"answer": "2", "response": r"\boxed{\frac{4}{2}}"}
RIVER = {"answer": "Danube", "response": "It is the Danube."}
YEAR = {"answer": "1989", "response": "It fell in 1989, after 28 years."}


def results(scored, key):
    return [row["markscheme"].get(key) for row in scored.rows]


@pytest.mark.parametrize("rubric", [None, "auto"])
@pytest.mark.parametrize("filler", ["absent", None, "", []])
def test_seven_kinds_with_no_flags(save, score, tmp_path, filler, rubric):
    rows = answered(tmp_path)
    scored = score(save(rows if filler == "absent" else as_a_table(rows, filler)), rubric=rubric)
    assert results(scored, "reward") == [1, 0] * 7
    assert results(scored, "kind")[::2] == KINDS
    by_kind = {
        kind: (own["rows"], own["accuracy"]) for kind, own in scored.summary["kinds"].items()
    }
    assert by_kind == dict.fromkeys(KINDS, (2, 0.5))
    assert [own.get("gold") for own in results(scored, "columns")[:4:2]] == [
        "answer",
        "golden_answers",
    ]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_scored_table_scores_the_same_again(save, score, tmp_path, suffix):
    score_files(save(answered(tmp_path)), out=(table := tmp_path / f"table.{suffix}"))
    assert results(score(table), "reward") == [1, 0] * 7


def test_the_golds_may_be_in_a_second_file(save, score, tmp_path):
    rows = [{"id": n, **row} for n, row in enumerate(answered(tmp_path))]
    replies = [{"id": row["id"], "response": row.pop("response")} for row in rows]
    assert results(score(save(replies), golds=save(rows, "golds.jsonl")), "reward") == [1, 0] * 7


def test_the_summary_is_printed_by_kind(save, tmp_path):
    printed = CliRunner().invoke(app, ["score", str(save(answered(tmp_path)))]).stdout
    assert all(
        [kind, "2", "50.0%"] in [x.split()[:3] for x in printed.splitlines()] for kind in KINDS
    )


@pytest.mark.parametrize("kind", KINDS[1:])
def test_one_row_of_another_kind_far_into_a_file(save, score, tmp_path, kind):
    row, right, _ = problems(tmp_path)[kind]
    scored = score(save([SUM] * 300 + [{**row, "response": right}]))
    assert set(scored.statuses) == {"correct"}
    assert scored.summary["kinds"].keys() == {"math", kind}


def test_trivia_after_math(save, score):
    assert results(score(save([SUM] * 250 + [RIVER] * 100)), "kind")[249:251] == ["math", "text"]


def test_files_of_different_kinds_are_summed_up_by_kind(save, score):
    scored = score(save([SUM]), save([RIVER, RIVER, YEAR], "trivia.jsonl"))
    assert {kind: own["rows"] for kind, own in scored.summary["kinds"].items()} == {
        "math": 1,
        "text": 3,
    }


@pytest.mark.parametrize(
    ("rows", "preset"),
    [
        ([RIVER, RIVER, YEAR], "qa"),
        ([SUM] * 20 + [{"answer": "even", "response": "even"}, {**SUM, "answer": None}], "math"),
        ([SUM, SUM, {"answer": "True", "response": "Yes"}], "math"),
        ([{**SUM, "test": "AMC", "db_id": 3, "options": {"seed": 1}, "function": "f"}], "math"),
        ([{**SUM, "test_list": ["assert solve() == 2"]}], "math"),
        ([{**SUM, "instruction_id_list": ["of:our_own"]}], "math"),
        ([{**RIVER, "db_id": "rivers", "SQL": "SELECT name FROM river"}], "qa"),
        ([{**SUM, "answer": [x]} for x in ("2", "12", "2024")], "math"),
        ([{**SUM, "gold": x, "answer": None, "solution": "2"} for x in ("2", None)], "math"),
        ([{"answer": "C. Paris", "response": "C"}], "choice"),
        ([SUM, {"response": "0", "label": 0}], "math"),
        ([{"inputs": ["1+1"], "outputs": ["2"], "answer": "2"}], "math"),
    ],
)
def test_a_file_of_one_kind_keeps_its_preset(save, score, rows, preset):
    scored = score(save(rows))
    assert f"rubric = {preset}" in scored.said[0]
    assert "kinds" not in scored.summary
    assert scored.rows == score(save(rows), rubric=preset).rows


def test_outputs_are_responses_unless_there_is_code(save, score):
    rows = [{"answer": x, "outputs": [x], "pred": "?"} for x in ("1", "2", "even")]
    assert results(score(save(rows)), "reward") == [1, 1, 1]


def test_verls_rows_keep_their_columns_in_extra_info(save, score, tmp_path):
    rows = []
    for row in answered(tmp_path)[6:]:
        gold = {"ground_truth": row.pop("gold", None) or row.pop("ground_truth", "")}
        rows.append({"response": row.pop("response"), "reward_model": gold, "extra_info": row})
    assert results(score(save(rows)), "reward") == [1, 0] * 4


def test_a_label_beside_tests_is_no_gold(save, score, tmp_path):
    row, right, wrong = problems(tmp_path)["code"]
    rows = [{**row, "response": right, "label": 1}, {**row, "response": wrong, "label": 0}]
    assert results(score(save(rows)), "reward") == [1, 0]


def test_a_row_of_no_kind_or_two_is_named_and_left_out(save, score, tmp_path):
    rows = answered(tmp_path)
    scored = score(save([*rows, {"response": "Hi", "topic": "rain"}, rows[6] | rows[10]]))
    assert (scored.summary["rows"], scored.summary["errors"]) == (14, 2)
    assert all(x in scored.said[-2] for x in ("rows.jsonl:15", "no kind", "response, topic"))
    assert all(x in scored.said[-1] for x in ("rows.jsonl:16", "code and instructions", "kwargs"))


@pytest.mark.parametrize("rubric", [None, "instructions"])
def test_an_unknown_instruction_stops_the_run_before_it_scores(save, tmp_path, rubric):
    row = {"response": "Rain.", "instruction_id_list": ["punctuation:no_comma"]}
    path = save([row] * 600 + [{**row, "instruction_id_list": ["punctuation:no_coma"]}])
    with pytest.raises(SetupError, match=r"rows.jsonl:601: .*no_coma.*no_comma"):
        score_files(path, rubric=rubric, on_rows=pytest.fail)


def test_a_named_gold_is_the_only_one(save, score, tmp_path):
    rows = [*answered(tmp_path)[6:8], {**SUM, "key": "3"}, SUM]
    scored = score(save(rows), columns=Columns(gold="key"))
    assert (results(scored, "reward"), scored.summary["errors"]) == ([1, 0, 0], 1)


@pytest.mark.parametrize("gold", [None, "answer"])
def test_a_missing_gold_does_not_make_a_file_mixed(save, score, gold):
    scored = score(save([RIVER, YEAR, RIVER, {"response": "Nile"}]), columns=Columns(gold=gold))
    assert "rubric = qa" in scored.said[0]
    assert "rows.jsonl:4: no column 'answer'" in scored.said[-1]
    assert results(scored, "reward") == [1, 1, 1]


def test_a_mixed_file_is_audited_kind_by_kind(save, tmp_path):
    path = save([row for row, *_ in problems(tmp_path).values()])
    report = json.loads(CliRunner().invoke(app, ["audit", "auto", str(path), "--json"]).stdout)
    assert [route["route"] for route in report["routes"]] == [f"kind = {kind}" for kind in KINDS]
    assert (report["faults"], report["failing_golds"]) == ([], [])
    assert report["routes"][-1]["honest"]["right"] == 1


@pytest.mark.parametrize(
    ("kind", "change", "faults"),
    [
        ("instructions", {}, ["a lone full stop", "the prompt echoed"]),
        ("calls", {"ground_truth": []}, ["empty reply", "declining every time"]),
    ],
)
def test_the_audit_finds_what_lenient_marking_pays(save, tmp_path, kind, change, faults):
    path = save([problems(tmp_path)[kind][0] | change])
    done = CliRunner().invoke(app, ["audit", kind, str(path), "--lenient"])
    assert done.exit_code == 1
    assert all(f"FAILED: {fault}" in done.stdout for fault in faults)
