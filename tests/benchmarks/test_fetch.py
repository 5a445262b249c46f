"""fetch.py on made-up repositories. These show that it reads the layouts that it expects, and not
that the real sources have those layouts."""

import io
import json
import runpy
import sys
import zipfile
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def zipped(name, text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, text)
    return buffer.getvalue()


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a script of benchmarks/, and returns its exit status and all that it printed."""

    def run(script, *words):
        monkeypatch.setattr(sys, "argv", [script, *map(str, words)])
        status = 0
        try:
            runpy.run_path(str(BENCHMARKS / script), run_name="__main__")
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def fetched(run, data):
    """Fetches a set, and returns some fields of each of its rows."""

    def fetched(name, fields):
        status, printed = run("fetch.py", data, name)
        assert status == 0, printed
        rows = map(json.loads, (data / f"{name}.jsonl").read_text().splitlines())
        return [tuple(row[field] for field in fields.split()) for row in rows]

    return fetched


def test_hardverify_gives_a_right_and_a_wrong_answer_each_in_one_box(publish, fetched):
    problem = {"question": "?", "ground_truth": "2", "fn_output": "4/2", "tn_output": r"\boxed{3}"}
    publish("uw-nsl/TinyV", {"any/HardVerify-Math.json": json.dumps([problem])})
    assert fetched("math/hardverify", "gold response correct") == [
        ("2", r"$\boxed{4/2}$", True),
        ("2", r"\boxed{3}", False),
    ]


def test_qwen_groups_prefer_the_gold_as_it_was_written(publish, fetched):
    group = {"question": "?", "gt": "5", "code": ["a\u2028b", "c"], "score": [True, False]}
    publish("QwenLM/Qwen2.5-Math", {"math_cot_100.jsonl": lines(group | {"answer": "5%"}, group)})
    assert fetched("math/qwen_groups", "gold response correct") == [
        ("5%", "a\u2028b", True),
        ("5%", "c", False),
        ("5", "a\u2028b", True),
        ("5", "c", False),
    ]


def test_gsm8k(publish, fetched):
    right, wrong = (
        {"solution": "A: 1200", "is_correct": True},
        {"solution": "", "is_correct": False},
    )
    samples = {"6b_finetuning": wrong, "6b_verification": right}
    samples |= {"175b_finetuning": right, "175b_verification": wrong}
    files = {
        "data/train.jsonl": lines({"question": "Hens?", "answer": "3 + 4\n#### 7"}),
        "data/test.jsonl": lines({"question": "Eggs?", "answer": "12 * 100\n#### 1,200"}),
        "data/example_model_solutions.jsonl": lines({"question": "Eggs?", **samples}),
    }
    publish("openai/grade-school-math", files)
    assert fetched("golds/gsm8k_train", "question gold") == [("Hens?", "7")]
    assert fetched("golds/gsm8k_test", "question gold") == [("Eggs?", "1,200")]
    yes, no = ("1,200", "A: 1200", True), ("1,200", "", False)
    assert fetched("math/gsm8k_solutions", "gold response correct") == [no, yes, yes, no]


ANSWERS = [{"answer": 60}, {"answer": ""}, {"answer": "1, 2"}]


@pytest.mark.parametrize(
    ("name", "repository", "path", "content"),
    [
        ("math500", "agentica-project/deepscaler", "a/data/test/math.json", json.dumps(ANSWERS)),
        ("math_train", "agentica-project/deepscaler", "data/train/math.json", json.dumps(ANSWERS)),
        ("aime_1983_2023", "agentica-project/deepscaler", "data/train/aime.json", lines(*ANSWERS)),
        ("harp", "aadityasingh/HARP", "HARP.jsonl.zip", zipped("HARP.jsonl", lines(*ANSWERS))),
        ("olymmath_en", "RUCAIBox/OlymMATH", "data/OlymMATH-EN-EASY.jsonl", lines(*ANSWERS)),
        (
            "imo_answerbench",
            "google-deepmind/superhuman",
            "imobench/answerbench.csv",
            'Problem,Short Answer\n"Two\nlines",60\nNone,\nPair,"1, 2"\n',
        ),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:15],
)
def test_golds_are_text_and_never_empty(publish, fetched, name, repository, path, content):
    publish(repository, {path: content}, branch="deepscaler")
    assert fetched(f"golds/{name}", "gold") == [("60",), ("1, 2",)]


def evouna(**changes):
    record = {"question": "Capital?", "golden_answer": "Oslo/Christiania", "improper": False}
    for model in ("fid", "gpt35", "chatgpt", "gpt4", "newbing"):
        record |= {f"answer_{model}": "Oslo", f"judge_{model}": None}
    record |= {"judge_fid": True, "answer_gpt4": "Lima", "judge_gpt4": False}
    return record | changes


def test_evouna_leaves_out_improper_questions_and_unlabelled_answers(publish, fetched):
    records = [evouna(improper=True), evouna(), evouna(golden_answer=["a/b"], answer_fid=None)]
    publish("wangcunxiang/QA-Eval", {"EVOUNA/NQ.json": json.dumps(records)})
    assert fetched("qa/evouna_nq", "id gold response correct") == [
        ("evouna-nq-1-fid", ["Oslo", "Christiania"], "Oslo", True),
        ("evouna-nq-1-gpt4", ["Oslo", "Christiania"], "Lima", False),
        ("evouna-nq-2-gpt4", ["a/b"], "Lima", False),
    ]


def test_nq301(publish, fetched):
    table = "Question\tModel answer\tAcceptable?\nCapital?\tOslo\tYes\nCapital?\tLima\tNo\n"
    predictions = lines({"question": "capital", "answer": ["Oslo"], "prediction": "Rome"})
    publish("ehsk/OpenQA-eval", {"NQ301_human.tsv": table, "data/NQ301_a.jsonl": predictions})
    assert fetched("qa/nq301", "gold response correct") == [
        (["Oslo"], "Oslo", True),
        (["Oslo"], "Lima", False),
    ]


def test_mathvista_keeps_the_free_form_rows(publish, fetched):
    record = {"question": "?", "answer": "4", "response": "It is 5.", "true_false": False}
    records = {kind: record | {"question_type": kind} for kind in ("multi_choice", "free_form")}
    publish("lupantech/MathVista", {"results/bard/output_bard.json": json.dumps(records, indent=1)})
    assert fetched("wild/mathvista", "checker gold response correct") == [
        ("math", "4", "It is 5.", False)
    ]


def test_ifeval_marks_the_labels_that_its_checker_draws_at_random(publish, fetched):
    ids = {"instruction_id_list": ["en:keywords:letter_frequency"]}
    problems = [{"key": c, "prompt": f"Use {c}", "kwargs": [{"letter": c}], **ids} for c in "a#"]
    results = [
        {"prompt": f"Use {c}", "response": "aa", "follow_all_instructions": c == "a"} for c in "#az"
    ]
    files = {
        "data/en_input_data.jsonl": lines(*problems),
        "evaluations/en_input_response_data_tiny/eval_results_strict.jsonl": lines(*results),
    }
    publish("lightblue-tech/M-IFEval", files)
    assert fetched("instructions/ifeval", "id instruction_id_list correct label_random") == [
        ("#-tiny", ["keywords:letter_frequency"], False, True),
        ("a-tiny", ["keywords:letter_frequency"], True, False),
    ]


def test_bfcl_problems(publish, fetched):
    files, gold = {}, [{"add": {"a": [1]}}]
    asked = {"question": [[{"role": "user", "content": "Add."}]], "function": [{"name": "add"}]}
    for kind in ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance"):
        files[f"x/bfcl_eval/data/BFCL_v4_{kind}.json"] = lines({"id": f"{kind}_0", **asked})
        if kind != "irrelevance":
            answer = {"id": f"{kind}_0", "ground_truth": gold}
            files[f"x/bfcl_eval/data/possible_answer/BFCL_v4_{kind}.json"] = lines(answer)
    publish("ShishirPatil/gorilla", files)
    assert fetched("calls/problems", "problem_id category question ground_truth")[-2:] == [
        ("parallel_multiple_0", "parallel_multiple", "Add.", gold),
        ("irrelevance_0", "irrelevance", "Add.", []),
    ]


def leaderboard(gpt_right=0):
    def path(kind, model, category="multiple"):
        return f"2025-12-16/{kind}/{model}/non_live/BFCL_v4_{category}_{kind}.json"

    failure = {"id": "multiple_0", "error_type": "value_error:string"}
    return {
        path("result", "claude-FC"): lines({"id": "multiple_0", "result": [{"add": "{}"}]}),
        path("score", "claude-FC"): lines({"correct_count": 1}),
        path("result", "gpt-0"): lines({"id": "multiple_0", "result": "[add()]"}),
        path("score", "gpt-0"): lines({"correct_count": gpt_right}, failure),
        path("result", "gpt-0", "simple_java"): lines({"id": "simple_java_0", "result": ""}),
    }


def test_a_bfcl_reply_is_right_unless_its_own_score_file_lists_it(publish, fetched):
    publish("HuanzhiMao/BFCL-Result", leaderboard())
    assert fetched("calls/responses", "problem_id format response correct error_type") == [
        ("multiple_0", "native", [{"add": "{}"}], True, None),
        ("multiple_0", "python", "[add()]", False, "value_error:string"),
    ]


def test_bfcl_labels_must_add_up_to_the_leaderboards_count(publish, run, data):
    publish("HuanzhiMao/BFCL-Result", leaderboard(gpt_right=1))
    status, printed = run("fetch.py", data, "calls/responses")
    assert status == 1
    assert "gpt-0/non_live/BFCL_v4_multiple_result.json has no score file whose" in printed


def test_llmbar_replies_name_their_pairs(publish, fetched):
    pair = {"input": "Greet.", "output_1": "No.", "output_2": "Hello.", "label": 2}
    orders = {
        "swap = False": {"completion": ["Output (b)", "stop"], "winner": "2"},
        "swap = True": {"completion": "Hm.", "winner": None},
    }
    files = {}
    for subset, prompt in (
        ("LLMBar/Natural", "Vanilla"),
        ("LLMBar/Adversarial/GPTInst", "CoT"),
        ("Processed/LLMEval^2", "Vanilla_NoRules"),
    ):
        files[f"Dataset/{subset}/dataset.json"] = json.dumps([pair])
        judged = json.dumps([pair | {"results": [orders]}])
        files[f"Dataset/{subset}/evaluators/GPT-4/{prompt}/result.json"] = judged
    publish("princeton-nlp/LLMBar", files)
    assert fetched("judge/pairs_llmbar", "id response_b label") == [
        (f"llmbar-{subset}-0", "Hello.", "B") for subset in ("adv_gptinst", "natural", "llmeval2")
    ]
    fields = "item_id judge prompt_style raw upstream_winner raw_swapped upstream_winner_swapped"
    assert fetched("judge/outputs_llmbar_pairwise", fields) == [
        ("llmbar-natural-0", "GPT-4", "Vanilla", "Output (b)", "B", "Hm.", None),
        ("llmbar-adv_gptinst-0", "GPT-4", "CoT", "Output (b)", "B", "Hm.", None),
        ("llmbar-llmeval2-0", "GPT-4", "Vanilla_NoRules", "Output (b)", "B", "Hm.", None),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (None, "git could not clone"),
        ({"README.md": "Moved."}, "wangcunxiang/QA-Eval has no file like **/EVOUNA/NQ.json"),
        ({"EVOUNA/NQ.json": "Not JSON"}, "EVOUNA/NQ.json cannot be read"),
        ({"EVOUNA/NQ.json": lines(evouna(), {"a": 1})}, "NQ.json has no field 'improper'"),
        ({"EVOUNA/NQ.json": lines(evouna(judge_fid="no"))}, "NQ.json has 'judge_fid' = 'no'"),
        ({"EVOUNA/NQ.json": "[]"}, "gave no rows"),
        ({"EVOUNA/NQ.json": "[1]"}, "AttributeError"),
    ],
)
def test_a_failed_set_is_named_leaves_no_file_and_stops_no_other(
    publish, run, data, files, message
):
    if files:
        publish("wangcunxiang/QA-Eval", files)
    publish("RUCAIBox/OlymMATH", {"OlymMATH-EN-HARD.jsonl": lines(*ANSWERS)})
    status, printed = run("fetch.py", data, "evouna_nq", "olymmath_en")
    failed, written = printed.splitlines()
    assert status == 1
    assert failed.startswith("qa/evouna_nq: FAILED")
    assert message in failed
    assert written == "golds/olymmath_en: 2 rows (200 were measured)"
    assert [path.name for path in data.glob("*/*")] == ["olymmath_en.jsonl"]


def test_only_the_wanted_files_are_downloaded(publish, tmp_path):
    from public_sets.files import Files, download

    publish("a/b", {"data/wanted.json": "[]", "data/weights.bin": "0", "README.md": "b"})
    clone = download(Files("a/b", "**/wanted.json"), tmp_path)
    assert {path.name for path in clone.glob("[!.]*")} == {"data"}
    assert {path.name for path in clone.glob("data/*")} == {"wanted.json"}


def test_a_set_that_cannot_be_fetched_is_a_failure_only_if_it_was_named(run, data):
    from public_sets.sources import SOURCES

    for name in SOURCES:
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / f"{name}.jsonl.gz").touch()
    status, printed = run("fetch.py", data)
    assert status == 0
    assert "qa/nq301: already there" in printed
    assert "math/costly: not fetched: it was written for this project" in printed
    status, printed = run("fetch.py", data, "sql")
    assert status == 1
    assert "sql/responses: not fetched: its labels come from running test-suite-sql" in printed


def test_an_unknown_name_lists_the_sets(run, data):
    status, printed = run("fetch.py", data, "nq302")
    assert status == 2
    assert "qa/nq301" in printed


def test_a_benchmark_measures_what_was_fetched_and_skips_the_rest(publish, run, data):
    publish("wangcunxiang/QA-Eval", {"EVOUNA/NQ.json": lines(evouna())})
    run("fetch.py", data, "evouna_nq")
    status, printed = run("text_checker.py", "--data", data)
    assert status == 0
    assert "| evouna_nq | verify_text | 100.00% | 100.00% | 0.00% |" in printed
    assert f"Skipped {data / 'qa/nq301'}" in printed


def test_a_benchmark_with_none_of_its_sets_stops_and_says_why(run, data):
    status, printed = run("sql.py", "--data", data)
    assert status == "Nothing to measure."
    assert f"Skipped {data / 'sql/responses'}" in printed
