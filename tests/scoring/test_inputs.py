"""Each form of input, as other tools write it."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from markscheme.scoring import Columns
from markscheme.types import SetupError

PAIR = [("What is 2 + 2?", r"\boxed{4}", "4"), ("What is 3 * 3?", r"\boxed{6}", "9")]
PLAIN = [{"question": q, "response": r, "gold": g} for q, r, g in PAIR]
RIGHT_THEN_WRONG = ["correct", "incorrect"]


def chat(question, response):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": response}]


def lm_eval(n, question, response, gold):
    arguments = {"gen_args_0": {"arg_0": question}}
    row = {"doc_id": n, "doc": {"answer": "unused"}, "target": gold, "arguments": arguments}
    return row | {"resps": [[response]], "filtered_resps": ["[invalid]"], "filter": "strict"}


def nemo_gym(n, question, response, gold):
    content = [{"type": "output_text", "text": response}]
    return {
        "responses_create_params": {"input": [{"role": "user", "content": question}]},
        "response": {"output": [{"type": "message", "role": "assistant", "content": content}]},
        "expected_answer": gold,
    }


def tora(n, question, response, gold):
    return {"idx": n, "question": question, "gt": gold, "code": [response], "pred": ["0"]}


def verl(n, question, response, gold):
    return {"input": question, "output": response, "gts": gold, "score": 0.0, "step": 3}


def inspect_sample(n, question, response, gold):
    row = {"id": n, "epoch": 1, "input": question, "target": gold, "events": [{"event": "model"}]}
    return row | {"messages": chat(question, "attachment://a1"), "attachments": {"a1": response}}


def batch_reply(custom_id, *responses):
    choices = [{"message": {"role": "assistant", "content": text}} for text in responses]
    reply = {"status_code": 200, "body": {"choices": choices}}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": reply, "error": None}


def shaped(shape):
    return [shape(n, *problem) for n, problem in enumerate(PAIR)]


@pytest.mark.parametrize(
    ("shape", "name"),
    [(lm_eval, "lm-eval"), (nemo_gym, "NeMo Gym"), (tora, "ToRA"), (verl, "verl")],
)
def test_a_harness_is_recognised(save, score, shape, name):
    result = score(save(shaped(shape)))
    assert result.statuses == RIGHT_THEN_WRONG
    assert f"{name} format" in result.said[0]


def test_lm_eval_counts_a_sample_once_however_many_filters_it_has(save, score):
    rows = shaped(lm_eval)
    assert len(score(save(rows + [row | {"filter": "loose"} for row in rows])).rows) == 2


def test_lm_eval_log_likelihoods_are_refused(save, score):
    with pytest.raises(SetupError, match="log-likelihoods"):
        score(save([lm_eval(0, "Which?", ["-1.5", "False"], "0")]))


def test_inspect_logs_in_both_forms(save, score, tmp_path):
    samples = shaped(inspect_sample)
    samples.append(inspect_sample(2, "And?", "", "1") | {"error": {"message": "rate limit"}})
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    as_json = save(json.dumps({"eval": {}, "samples": samples}, indent=2), "log.json")
    for log in (tmp_path / "log.eval", as_json):
        result = score(log)
        assert result.statuses == RIGHT_THEN_WRONG
        assert "rate limit" in result.said[-1]


def test_an_openai_batch_joins_its_golds(save, score):
    failed = {"custom_id": "c", "response": None, "error": {"message": "expired"}}
    replies = [batch_reply("b", "9", "6"), batch_reply("a", "4"), failed, batch_reply("z", "1")]
    result = score(save(replies), golds=save("id,answer\na,4\nb,9\nc,1\n", "golds.csv"))
    assert result.statuses == ["correct", "incorrect", "correct"]
    assert "custom_id is the golds' id" in result.said[0]
    assert "expired" in result.said[1]
    assert result.said[2].endswith(":4: no gold has the id 'z'")


def test_a_join_uses_the_id_that_both_files_have(save, score):
    rows = save([{"id": 1, "problem_id": 2.0, "response": "20"}])
    golds = save([{"problem_id": 1, "gold": "10"}, {"problem_id": 2, "gold": "20"}], "g.jsonl")
    assert score(rows, golds=golds).statuses == ["correct"]
    assert score(rows, golds=golds, id_column="id=problem_id").statuses == ["incorrect"]


@pytest.mark.parametrize(
    ("golds", "complaint"),
    [
        ("id,gold\n1,4\n1,5\n", "g.csv:3: a different row already has the id '1'"),
        ("id,gold\n,4\n", "g.csv:2: no id"),
        ("name,gold\n1,4\n", "give --id"),
    ],
)
def test_golds_that_cannot_be_joined(save, score, golds, complaint):
    with pytest.raises(SetupError, match=complaint):
        score(save([{"id": 1, "response": "4"}]), golds=save(golds, "g.csv"))


BY_COLUMN = {name: {str(n): row[name] for n, row in enumerate(PLAIN)} for name in PLAIN[0]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(PLAIN),
        json.dumps(PLAIN, indent=2),
        json.dumps({"model": "m", "prompt": "Solve.", "results": PLAIN}, indent=2),
        json.dumps(dict(zip("ab", PLAIN, strict=True))),
        json.dumps(BY_COLUMN),
        "\n".join(json.dumps(row, indent=2) for row in PLAIN),
        "\n".join(map(json.dumps, PLAIN)),
    ],
)
def test_json_documents(save, score, text):
    assert score(save(text, "rows.json")).statuses == RIGHT_THEN_WRONG


def test_a_lone_row_is_not_mistaken_for_the_list_inside_it(save, score):
    row = PLAIN[0] | {"steps": [{"text": "add"}]}
    assert score(save(json.dumps(row), "row.json")).statuses == ["correct"]


def test_a_long_list_is_read_in_blocks_and_up_to_where_it_breaks(save, score):
    text = json.dumps([PLAIN[0] | {"notes": "x" * 700_000}] * 4, indent=1)[:-100]
    result = score(save(text, "rows.json"))
    assert result.statuses == ["correct"] * 3
    assert "rows.json:24: " in result.said[-1]


def test_nested_fields_and_lists_of_samples(save, score):
    rows = [{"doc": {"key": "4"}, "runs": [{"text": "4"}, {"text": "5"}]}]
    result = score(save(rows), columns=Columns("runs.*.text", "doc.key"))
    assert result.statuses == RIGHT_THEN_WRONG
    assert [row["runs"] for row in result.rows] == [[{"text": "4"}], [{"text": "5"}]]
    assert result.summary["problems"] == 1


def test_folders_and_globs(save, score, tmp_path):
    save(PLAIN[:1], "in/a.jsonl")
    save(json.dumps(PLAIN[1:]), "in/deep/b.json")
    save(PLAIN, "in/.cache/c.jsonl")
    save("notes", "in/README.md")
    assert score(tmp_path / "in").statuses == RIGHT_THEN_WRONG
    assert score(tmp_path / "in/**/*.json*", tmp_path / "in/a.jsonl").statuses == RIGHT_THEN_WRONG


def test_parquet(score, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{"messages": chat(q, r), "reward_model": {"ground_truth": g}} for q, r, g in PAIR]
    parquet.write_table(arrow.Table.from_pylist(rows), tmp_path / "rows.parquet")
    assert score(tmp_path / "rows.parquet").statuses == RIGHT_THEN_WRONG


def test_a_data_set_in_a_local_folder(save, tmp_path):
    pytest.importorskip("datasets")
    save(PLAIN, "set/test.jsonl")
    save(PLAIN[:1], "set/train.jsonl")
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    command = [sys.executable, "-m", "markscheme", "score", "hf:set:test", "hf:set", "--json"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | offline, capture_output=True, text=True
    )
    assert json.loads(done.stdout)["accuracy"] == 0.5
    assert "end hf:set with one of its splits: :train, :test" in done.stderr


@pytest.mark.parametrize(
    ("golds", "preset"),
    [
        (["4", r"\frac{1}{2}", "x^2"], "math"),
        (["A", "C", "B"], "choice"),
        (["Paris", "1066", ["Mars", "the red planet"]], "qa"),
    ],
)
def test_the_golds_choose_the_checker(save, score, golds, preset):
    said = score(save([{"response": "", "gold": gold} for gold in golds])).said
    assert said[0].endswith(f"response = response, gold = gold, rubric = {preset}")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"response": "1", "output": "2", "gold": "1"}, "'response' or 'output'.*--response"),
        ({"response": "1", "gold": "1", "target": "2"}, "'gold' or 'target'.*--gold"),
        ({"text": "1", "gold": "1"}, "rows.jsonl:1: no response column among text, gold"),
        ({"response": "1"}, "no gold column"),
    ],
)
def test_unclear_columns_ask_for_a_flag(save, score, row, complaint):
    with pytest.raises(SetupError, match=complaint):
        score(save([row]))


@pytest.mark.parametrize(
    "row",
    [
        {"response": "4", "answer": "4", "solution": r"Adding gives \boxed{4}."},
        {"Answer": "4", "Ground Truth": "4"},
        {"response": "4", "gold": "4", "target": ""},
        {"response": 4, "gold": 4, "tokens": [], "tool_spans": 3},
    ],
)
def test_columns_that_only_look_unclear(save, score, row):
    assert score(save([row])).statuses == ["correct"]


def test_a_misspelt_flag_gets_a_suggestion(save, score):
    with pytest.raises(SetupError, match="Did you mean 'gold'"):
        score(save(PLAIN), columns=Columns(gold="glod"))
