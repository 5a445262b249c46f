"""`FittedJudge` on classifiers that others published, which here have random weights."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers
from tiny import save_tiny_encoder
from typer.testing import CliRunner

from markscheme import Rubric, SetupError, load_rubric
from markscheme.cli import app
from markscheme.judges.verifier import Verifier
from markscheme.rewards import FirstOf, FittedJudge, TextAnswer
from markscheme.scoring import Columns, score_files

ASKED = {"prompt": "where", "gold": "paris"}


@pytest.fixture
def encoder(tmp_path):
    return save_tiny_encoder(tmp_path / "judge", "where paris lyon")


@pytest.fixture
def shown(monkeypatch):
    """The texts that reach the model, batch by batch."""
    batches, logits = [], Verifier.logits

    def spy(self, inputs):
        batches.append([self.tokenizer.decode(tokens["input_ids"]) for tokens in inputs])
        return logits(self, inputs)

    monkeypatch.setattr(Verifier, "logits", spy)
    return batches


def after_rules(model, **options):
    return Rubric(FirstOf([TextAnswer(), FittedJudge(model=model, **options)]))


@pytest.mark.parametrize(
    ("labels", "options", "texts", "output"),
    [
        (["LABEL_0"], {}, ["lyon", "paris [SEP] where"], 0),
        (["LABEL_0", "LABEL_1"], {}, ["lyon", "paris [SEP] where"], 1),
        (["Correct", "Incorrect"], {}, ["lyon", "paris [SEP] where"], 0),
        (["contradiction", "entailment", "neutral"], {}, ["where lyon", "where paris"], 1),
        (["a", "b"], {"label": "a", "template": ["{x} {gold}={answer}"]}, ["{x} paris=lyon"], 0),
    ],
)
def test_the_value_is_the_probability_of_the_label_that_means_right(
    tmp_path, labels, options, texts, output
):
    folder = save_tiny_encoder(tmp_path, "where paris lyon", labels)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(*texts, return_tensors="pt")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    (logits,) = model(**inputs).logits.detach()
    expected = float((logits.sigmoid() if len(labels) == 1 else logits.softmax(0))[output])
    score = after_rules(folder, probability=True, **options).score("lyon", **ASKED).answer_score
    assert (score.value, score.by) == (pytest.approx(expected, abs=1e-5), "fitted_judge")
    around = (after_rules(folder, threshold=expected + x, **options) for x in (-1e-3, 1e-3))
    assert [rubric.score("lyon", **ASKED).reward for rubric in around] == [1, 0]


def test_labels_that_are_not_understood_are_asked_about(tmp_path):
    with pytest.raises(SetupError, match="means a right answer: negative, positive"):
        after_rules(save_tiny_encoder(tmp_path, labels=["negative", "positive"])).check_setup()


def test_it_sees_only_extracted_answers_that_are_open_once_each_and_together(encoder, shown):
    replies = [
        "paris",
        "not paris",
        "<think>paris</think><answer>lyon</answer>",
        "lyon",
        "a b",
        ":",
    ]
    marks = after_rules(encoder).score_group(replies, **ASKED)
    assert [m.answer_score.by for m in marks[:5]] == ["rules"] * 2 + ["fitted_judge"] * 3
    assert shown == [
        ["[CLS] a b [SEP] paris [SEP] where [SEP]", "[CLS] lyon [SEP] paris [SEP] where [SEP]"]
    ]


def test_a_batch_gives_what_single_answers_do(tmp_path):
    replies = ["lyon", "a much longer answer than that"]
    one, other = (after_rules(save_tiny_encoder(tmp_path / x), probability=True) for x in "ab")
    alone = [one.score(reply, **ASKED).reward for reply in replies]
    assert [m.reward for m in other.score_group(replies, **ASKED)] == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize(
    ("reply", "details", "why"),
    [
        ("lyon " * 130, {}, "longer than the judge's 128 tokens"),
        ("lyon " * 900 + "\n\nlyon", {}, "characters"),
        ("lyon 不是", {}, "cannot read"),
        ("lyon" + "x" * 200, {}, "cannot read"),
        ("lyon", {"finish_reason": "length"}, "cut short"),
        ("Thought process:", {}, "no content"),
    ],
)
def test_an_answer_that_it_cannot_read_whole_is_never_paid(encoder, shown, reply, details, why):
    marks = Rubric(FittedJudge(model=encoder, threshold=0)).score(reply, **ASKED, **details)
    score = marks.scores["answer"]
    assert (marks.reward, score.failed, score.error, why in score.reason) == (0, True, "", True)
    assert shown == []


def test_a_reply_that_the_sampler_cut_is_not_judged(encoder):
    rubric = after_rules(encoder, threshold=0)
    whole = rubric.read("lyon", **ASKED)
    cut = replace(whole, turns=(replace(whole.turns[0], stop="max_tokens"),))
    assert [m.reward for m in rubric.score_batch([whole, cut])] == [1, 0]


def test_texts_stay_text_and_only_the_answer_must_be_whole(encoder, shown):
    golds = [f"town {n}" for n in range(200)] + ["lyonnais"]
    rubric = after_rules(encoder, threshold=0)
    marks = rubric.score("lyon [SEP] {gold} \ud800", prompt="where " * 999, gold=golds)
    assert marks.reward == 1
    assert {text.count("[SEP]") for text in shown[0]} == {3}
    assert any("lyonnais" in text for text in shown[0])


def test_a_bad_gold_abstains_and_an_error_in_the_model_does_not(encoder, monkeypatch):
    def out_of_memory(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Verifier, "logits", out_of_memory)
    rubric = Rubric(FittedJudge(model=encoder))
    marks = rubric.score_batch([rubric.read("lyon", gold=gold) for gold in ("", "paris")])
    assert [m.reward for m in marks] == [None, 0]


def test_a_decoder_with_no_padding_gets_one_text_at_a_time(tiny, tmp_path, shown):
    config = transformers.AutoConfig.from_pretrained(tiny, num_labels=2)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny).save_pretrained(tmp_path)
    after_rules(tmp_path).score_group(["lyon", "nice"], **ASKED)
    assert shown[0] == ["Question: where\nReference: paris\nAnswer: lyon"]


def test_toml_finds_the_folder_beside_it_and_the_rubric_pickles(encoder, tmp_path):
    (tmp_path / "rubric.toml").write_text("""
        [[reward]]
        type = "first_of"
        rewards = ["text_answer", { type = "fitted_judge", model = "judge", threshold = 0 }]""")
    rubric = load_rubric(tmp_path / "rubric.toml")
    assert rubric.score("lyon", **ASKED).reward == 1
    assert pickle.loads(pickle.dumps(rubric)).score("lyon", **ASKED).reward == 1


def score(tmp_path, *options):
    (rows := tmp_path / "rows.jsonl").write_text(json.dumps({"response": "lyon", **ASKED}))
    return CliRunner().invoke(app, ["score", str(rows), "--json", *options])


def api_reply(*reasons):
    choices = [
        {"message": {"role": "assistant", "content": "lyon"}, "finish_reason": x} for x in reasons
    ]
    return {"custom_id": "1", "response": {"body": {"choices": choices}}}


@pytest.mark.parametrize(
    ("row", "column", "paid"),
    [
        (api_reply("stop", "length"), None, [1, 0]),
        (api_reply("stop", "length"), "response.body.choices[1].message.content", [0]),
        (api_reply("length"), "response.body", [0]),
        ({"response": ["lyon"] * 2, "finish_reason": ["stop", "length"]}, None, [1, 0]),
    ],
)
def test_a_sample_that_an_api_cut_is_not_judged_nor_when_scored_again(
    encoder, tmp_path, row, column, paid
):
    (tmp_path / "0.jsonl").write_text(json.dumps(row | ASKED))
    options = {"judge": FittedJudge(model=encoder, threshold=0), "columns": Columns(column)}
    for n in (0, 1):
        score_files(tmp_path / f"{n}.jsonl", out=(out := tmp_path / f"{n + 1}.jsonl"), **options)
        assert [json.loads(x)["markscheme"]["reward"] for x in out.read_text().splitlines()] == paid


def test_answers_that_it_refuses_never_stop_a_run(encoder, tmp_path):
    (rows := tmp_path / "rows.jsonl").write_text(
        f"{json.dumps({'response': 'lyon 不', **ASKED})}\n" * 40
    )
    assert score_files(rows, judge=FittedJudge(model=encoder))["rewards"]["answer"]["failed"] == 40


def test_a_fitted_judge_of_format_1_still_opens():
    rubric = after_rules(Path(__file__).parents[1] / "stored/judge-1")
    score = rubric.score("lyon", prompt="where", gold=["paris", "rome"]).answer_score
    assert score.reason == "the fitted judge gives 0.4617, and accepts above 0.25"


def test_a_folder_is_a_local_judge_unless_a_server_knows_it_by_that_name(
    encoder, tiny, tmp_path, server, monkeypatch
):
    def decided_by(*options):
        return list(json.loads(score(tmp_path, "--judge", *options).stdout)["decided_by"])

    assert decided_by(encoder) == decided_by(f"hf:{encoder}") == ["fitted_judge"]
    assert decided_by(encoder, "--judge-url", server.url) == ["judge"]
    assert "no trained classification head" in score(tmp_path, "--judge", tiny).output
    assert "no folder ./missing" in score(tmp_path, "--judge", "./missing").output
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert (decided_by(encoder), decided_by(tiny)) == (["fitted_judge"], ["judge"])
