"""Other harnesses' files, and columns or ids that could be misread."""

import json
import zipfile

import pytest

from markscheme.scoring import Columns, compare_rows
from markscheme.scoring.writing import protect
from markscheme.types import SetupError

WORKED = "Two and two make four, so the answer is 4."


def helm(n, said, **more):
    options = {"A": "wood", "B": "iron"}
    references = [{"output": {"text": "wood"}, "tags": []}]
    references += [{"output": {"text": "iron"}, "tags": ["correct"]}]
    state = {"instance": {"id": f"id{n}", "references": references}, "output_mapping": options}
    return state | {"request": {"prompt": "?"}, "result": {"completions": [{"text": said}]}} | more


def evalscope(n, said):
    score = {"prediction": said, "extracted_prediction": "C"}
    return {"index": n, "input": f"Q{n}", "target": "B", "sample_score": {"score": score}}


def opencompass(n, said):
    asked = [{"role": "SYSTEM", "prompt": "Be brief."}, {"role": "HUMAN", "prompt": f"Q{n}"}]
    return {"origin_prompt": asked, "prediction": said, "gold": "B"}


def mmlu_pro(n, said):
    row = {"question_id": n, "options": ["wood", "iron"], "answer": "B", "pred": "A"}
    return row | {"model_outputs": said}


def plain(n, said):
    return {"question": f"Q{n}", "answer": "B", "output": said}


def both(shape):
    return [shape(0, "The answer is (B)."), shape(1, "The answer is (A).")]


@pytest.mark.parametrize(
    "document",
    [
        {"adapter_spec": {"method": "multiple_choice_joint"}, "request_states": both(helm)},
        both(evalscope),
        dict(enumerate(both(opencompass))),
        both(mmlu_pro),
        {"accuracy": 50, "args": {"seed": 1}, "results": dict(enumerate(both(plain)))},
        {"results": {"a": both(plain)[0], "b": both(plain)[1] | {"note": "late"}}},
        {"scores": [{"name": "f1"}], "rows": both(plain)},
    ],
)
def test_a_layout_needs_no_flag_and_its_output_scores_the_same(save, score, tmp_path, document):
    result = score(save(json.dumps(document, indent=1), "run.json"))
    assert (result.statuses, result.summary["problems"]) == (["correct", "incorrect"], 2)
    assert score(save(result.rows, "again.jsonl")).summary == result.summary


def test_helm_takes_any_right_reference_and_names_failures(save, score):
    references = [{"output": {"text": text}, "tags": ["correct"]} for text in ("0.5", "50%")]
    either = helm(0, "0.5", output_mapping=None, instance={"id": "a", "references": references})
    result = score(save([either, helm(1, "", result={"error": "quota", "completions": []})]))
    assert result.statuses == ["correct"]
    assert result.said[-1].endswith(":2: the request failed: quota")
    with pytest.raises(SetupError, match="log-likelihoods"):
        score(save([helm(0, "iron", reference_index=0)]))


def said_by(role, content, source=None):
    return {"role": role, "content": content, "source": source}


ASKED = said_by("user", "Half of 1?", "input")
EXAMPLE = [said_by("user", "A third of 1.5?", "input"), said_by("assistant", "0.5", "input")]


@pytest.mark.parametrize(
    ("messages", "completion", "target", "status"),
    [
        ([ASKED, said_by("assistant", "0.5", "generate")], "0.5", ["1/4", "1/2"], "correct"),
        ([ASKED, said_by("assistant", "0.9", "generate")], "0.9", ["1/4", "1/2"], "incorrect"),
        ([ASKED, said_by("assistant", "Submitting.", "generate")], "0.5", "0.5", "correct"),
        ([*EXAMPLE, ASKED], "", "0.5", "no_answer"),
    ],
)
def test_inspect_is_scored_as_by_our_scorer(save, score, messages, completion, target, status):
    sample = {"id": 1, "epoch": 1, "input": "Half of 1?", "target": target, "messages": messages}
    assert score(save([sample | {"output": {"completion": completion}}])).statuses == [status]


MESSAGE = {"type": "message", "role": "assistant"}


@pytest.mark.parametrize(
    "reply",
    [
        {
            "response": {
                "body": {
                    "output": [MESSAGE | {"content": [{"type": "output_text", "text": WORKED}]}]
                }
            }
        },
        {"response": {"body": {"choices": [{"text": WORKED}]}}},
        {"result": {"message": MESSAGE | {"content": [{"type": "text", "text": WORKED}]}}},
    ],
)
def test_batches(save, score, reply):
    body = {"error": {"message": "expired"}}
    if "output" in reply.get("response", {}).get("body", {}):
        body |= {"status": "failed", "output": []}
    failed = {"custom_id": "b", "response": {"body": body}}
    golds = save("id,answer\na,4\nb,4\n", "golds.csv")
    result = score(save([{"custom_id": "a"} | reply, failed]), golds=golds)
    assert result.statuses == ["correct"]
    assert "expired" in result.said[-1]


def test_a_harness_folder_is_read_without_its_figures(save, score, tmp_path):
    sample = {"doc_id": 0, "target": str(["Paris", "Lutetia"]), "resps": [["Lutetia"]]}
    files = [save([sample], "run/m/samples_trivia_1.jsonl"), save("{}", "run/m/results_1.json")]
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for path in files:
            archive.write(path, path.relative_to(tmp_path))
        archive.writestr("__MACOSX/run/m/._samples_trivia_1.jsonl", b"\0\5")
    for name in ("run", "run.zip"):
        result = score(tmp_path / name)
        assert (result.statuses, result.summary["errors"]) == (["correct"], 0)
        assert result.said[-1].endswith("m/results_1.json")


def test_a_harness_hides_no_file_in_another_folder(save, score, tmp_path):
    save([plain(0, "B")], "in/a/samples_x.jsonl")
    save(json.dumps([plain(1, "A")]), "in/b/results_x.json")
    assert score(tmp_path / "in").statuses == ["correct", "incorrect"]


def test_a_named_response_overrules_a_layout(save, score):
    row = {"doc_id": 0, "target": "B", "resps": [[["-1.5", "False"]]], "pred": "B"}
    assert score(save([row]), columns=Columns(response="pred")).statuses == ["correct"]


def test_a_layout_replaces_no_prompt(save, score):
    assert score(save([opencompass(0, "B") | {"prompt": "Mine"}])).rows[0]["prompt"] == "Mine"


def test_an_unfinished_output_is_neither_unpacked_nor_replaced(save, score, tmp_path):
    scored = save(score(save(both(plain))).rows, "out.jsonl")
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for path in (scored, save("{}", "out.jsonl.resume")):
            archive.write(path, path.name)
    with pytest.raises(SetupError, match="was unfinished when it was packed"):
        score(tmp_path / "run.zip")
    with pytest.raises(SetupError, match="is the unfinished output"):
        protect([], scored)


def test_an_archive_beside_plain_files_is_not_counted_again(save, score, tmp_path):
    with zipfile.ZipFile(save(b"", "in/backup.zip"), "w") as archive:
        archive.write(save(both(plain), "in/rows.jsonl"), "rows.jsonl")
    result = score(tmp_path / "in")
    assert len(result.rows) == 2
    assert result.said[-1].endswith("not read as rows: backup.zip")


@pytest.mark.parametrize(
    ("row", "rivals"),
    [
        ({"pred": "5", "llm_output": WORKED, "gold": "4"}, "'pred' or 'llm_output'"),
        ({"response": "5", "rawResponse": WORKED, "gold": "4"}, "'response' or 'rawResponse'"),
        ({"answer": "5", "generation_text": WORKED, "gold": "4"}, "'answer' or 'generation_text'"),
        ({"output": WORKED, "answer": "4", "true_answer": "5"}, "'answer' or 'true_answer'"),
        ({"output": WORKED, "predict": f"No. {WORKED}", "gold": "4"}, "'output' or 'predict'"),
        ({"output": WORKED, "answer": "4", "answer_key": "5"}, "'answer' or 'answer_key'"),
        ({"output": WORKED, "label": "1", "gt_answer": "4"}, "'label' or 'gt_answer'"),
    ],
)
def test_a_likely_column_of_an_unusual_name_asks_for_a_flag(save, score, row, rivals):
    with pytest.raises(SetupError, match=rivals):
        score(save([row]))


@pytest.mark.parametrize(
    "extra",
    [
        {"correct": False, "answer_correct": [True], "final_answer_correct": "N", "key": "a"},
        {"prediction": WORKED[10:]},
        {"response_time": "1.5", "judge_response": f"I checked this with care. {WORKED}"},
        {"gold_passage": "Some arithmetic.", "true_answer": "4.0"},
    ],
)
def test_verdicts_extracts_and_notes_ask_for_no_flag(save, score, extra):
    assert score(save([{"response": WORKED, "answer": "4"} | extra])).statuses == ["correct"]


def test_a_constant_column_is_not_taken_for_the_response(save, score):
    rows = [plain(n, x) | {"output_format": "Answer with one letter"} for n, x in enumerate("BA")]
    assert score(save(rows)).statuses == ["correct", "incorrect"]


def test_rows_under_two_keys_are_not_chosen_between(save, score):
    with pytest.raises(SetupError, match="rows under 'dev' and 'test'"):
        score(save(json.dumps({"dev": both(plain), "test": both(plain)}), "a.json"))


def shard(golds, first=0, asks=True):
    rows = [{"question_id": n, "gold": gold, "response": "A"} for n, gold in enumerate(golds)]
    return [row | {"question": f"Q{first + n}"} for n, row in enumerate(rows)] if asks else rows


@pytest.mark.parametrize(
    ("files", "group", "problems"),
    [
        ([shard("AB"), shard("AB", 2)], None, 4),
        ([shard("AB"), shard("AB")], None, 2),
        ([shard("AB"), shard("AB", 2)], "question_id", 2),
        ([shard("AB"), shard("AC", 2)], "question_id", 4),
        ([shard("AB" * 150) + shard("AC", 300)], None, 302),
        ([shard("AB", asks=False), shard("AC", asks=False)], None, 4),
        ([shard("AB", asks=False), shard("AB", asks=False)], None, 2),
    ],
)
def test_ids_that_start_again(save, score, files, group, problems):
    paths = [save(rows, f"{n}/rows.jsonl") for n, rows in enumerate(files)]
    assert score(*paths, columns=Columns(group=group)).summary["problems"] == problems


def test_shards_stay_apart_in_any_order_and_when_scored_again(save, score):
    a, b = (save(shard(golds, asks=False), f"{golds}.jsonl") for golds in ("AB", "AC"))
    forward, backward = score(a, b).rows, score(b, a).rows
    again = score(save(forward, "again.jsonl")).rows
    keys = [[row["markscheme"]["group"] for row in rows] for rows in (forward, backward, again)]
    assert len(set(keys[0])) == 4
    assert keys[0] == keys[1][2:] + keys[1][:2] == keys[2]


def test_two_wordings_of_shards_are_paired_by_id(save, score):
    one, other = (save(shard("AB", n) + shard("CD", n + 2), f"{n}.jsonl") for n in (0, 4))
    found = compare_rows(score(one).rows, score(other).rows)
    assert (found["rows"], found["notes"]) == (4, ["rows are paired by their id and gold alone"])


@pytest.mark.parametrize("column", ["image", "image_path", "options"])
def test_one_wording_with_another_picture_is_another_problem(save, score, column):
    rows = [{"question": "How many?", "gold": "2", "response": "2", column: x} for x in "aab"]
    assert score(save(rows)).summary["problems"] == 2


def test_several_files_get_a_figure_each(save, score):
    right, wrong = (save([row], f"{n}.jsonl") for n, row in enumerate(both(plain)))
    result = score(right, wrong)
    assert [row["markscheme"]["file"] for row in result.rows] == [str(right), str(wrong)]
    figures = {name: own["accuracy"] for name, own in result.summary["files"].items()}
    assert (figures, "by" in result.summary) == ({str(right): 1, str(wrong): 0}, False)
