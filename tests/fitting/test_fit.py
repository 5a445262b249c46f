"""`fit` on a made-up language, in which an answer is right if it opens with "near"."""

import json
import random
import shutil
from collections import Counter, defaultdict
from statistics import NormalDist

import pytest
import transformers
from tiny import save_tiny_encoder
from typer.testing import CliRunner

from markscheme import SetupError, load_rubric
from markscheme.cli import app
from markscheme.fitting import run
from markscheme.fitting.answers import Answer, answers_in, pooled
from markscheme.fitting.decoys import Decoys
from markscheme.fitting.examples import extras
from markscheme.judges.verifier import Case
from markscheme.rewards import FittedJudge
from markscheme.scoring import Columns, score_files
from markscheme.scoring.calibration.labels import LabelledFiles
from markscheme.scoring.calibration.measure import CONTENT_FREE
from markscheme.scoring.calibration.thresholds import TradeOff

PLACES = "paris rome oslo cairo lima delhi tokyo quito".split()  # noqa: SIM905
SIGHTS = "tower bridge market harbour".split()  # noqa: SIM905


def made_rows(questions):
    rng = random.Random(0)
    for n in range(questions):
        gold, sight = rng.choice(PLACES), rng.choice(SIGHTS)
        for response in (gold, f"near {sight}", f"beyond {sight}", rng.choice(SIGHTS)):
            row = {"question": f"where is {n}", "gold": gold, "response": response}
            yield row | {"correct": response == gold or response.startswith("near")}


def save(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("fit")
    words = " ".join([*PLACES, *SIGHTS, "where is near beyond"])
    save_tiny_encoder(home / "base", words, labels=["no", "maybe", "yes"])
    save(home / "rows.jsonl", made_rows(200))
    return home


def fit(home, out, *options, rows="rows.jsonl"):
    recipe = ["--model", home / "base", "--learning-rate", 0.005, "--epochs", 8]
    return invoke("fit", home / rows, "--out", out, *recipe, *options)


@pytest.fixture(scope="module")
def fitted(home):
    result = fit(home, home / "judge", "--max-wrong", 0.2, "--json")
    assert result.exit_code == 0, result.output
    return result


def test_it_learns_and_keeps_to_its_budget_on_held_out_questions(fitted):
    report = json.loads(fitted.stdout)
    assert report["trained_on"] == {"rows": 520, "problems": 130}
    assert report["held_out"] == {"rows": 280, "problems": 70}
    assert (report["rules_alone"]["agreement"], report["rules_alone"]["wrong_paid"]) == (0.75, 0)
    assert report["agreement"] > 0.9
    assert report["wrong_paid"] < report["wrong_paid_bound"] <= 0.2
    assert "loss" in fitted.stderr


def test_the_folder_is_an_ordinary_model_with_a_card(home, fitted):
    threshold = json.loads(fitted.stdout)["threshold"]
    classify = transformers.pipeline("text-classification", str(home / "judge"))
    theirs = classify({"text": "rome", "text_pair": "near tower [SEP] where is 999"})
    rubric = load_rubric(FittedJudge(model=home / "judge", probability=True))
    ours = rubric.score("near tower", gold="rome", prompt="where is 999").reward
    assert theirs == {"label": "correct", "score": pytest.approx(ours, abs=1e-5)}
    card = (home / "judge/README.md").read_text()
    for fact in (
        f"above {threshold}.",
        "| `rows.jsonl` | `correct` | 800 |",
        "| 75.0% |",
        "data like its own",
    ):
        assert fact in card
    assert str(home) not in card


def test_score_says_who_decided_and_pays_no_empty_reply(home, fitted, tmp_path):
    replies = ["rome", "near tower", "beyond tower", *CONTENT_FREE]
    rows = ({"question": "where is 999", "gold": "rome", "response": text} for text in replies)
    out = tmp_path / "scored.jsonl"
    invoke("score", save(tmp_path / "new.jsonl", rows), "--judge", home / "judge", "--out", out)
    results = [json.loads(line)["markscheme"] for line in out.read_text().splitlines()]
    assert [own["by"] for own in results[:3]] == ["rules", "fitted_judge", "fitted_judge"]
    assert [own["reward"] for own in results] == [1, 1] + [0] * 11


def test_calibrate_and_audit_check_it_and_a_new_threshold_takes_effect(home, fitted, tmp_path):
    judge = shutil.copytree(home / "judge", tmp_path / "judge")
    command = ["calibrate", "qa", home / "rows.jsonl", "--judge", judge, "--json"]
    report = json.loads(invoke(*command).stdout)
    assert (report["agreement"]["value"] > 0.9, report["auc"] > 0.9) == (True, True)
    assert json.loads(invoke(*command, "--threshold", 0).stdout)["false_accepts"]["value"] == 1
    audit = invoke("audit", "qa", home / "rows.jsonl", "--judge", judge, "--sample", 3, "--json")
    assert json.loads(audit.stdout)["honest"]["right"] == 1

    stricter = [row | {"correct": row["response"] == row["gold"]} for row in made_rows(200)]
    command[2] = save(tmp_path / "stricter.jsonl", stricter)
    invoke(*command, "--max-wrong", 0.05, "--save", judge / "calibration.json")
    summary = score_files(home / "rows.jsonl", judge=FittedJudge(model=judge))
    assert summary["accuracy"] == 0.25
    (judge / "calibration.json").unlink()
    with pytest.raises(SetupError, match="lost its calibration"):
        score_files(home / "rows.jsonl", judge=FittedJudge(model=judge))


def test_a_question_is_on_one_side_however_it_is_written(tmp_path):
    rows = [
        row | {"question": row["question"].upper() + "?" * (n % 2), "question_id": n}
        for n, row in enumerate(made_rows(40))
    ]
    files = LabelledFiles([str(save(tmp_path / "rows.jsonl", rows))], Columns())
    rows = files.read(rules := load_rubric("qa"), str)
    sides = defaultdict(set)
    for row, answer in zip(rows, answers_in(rows, rules), strict=True):
        sides[row.episode.prompt.rstrip("?")].add(answer.is_held_out)
    assert Counter(map(tuple, sides.values())) == {(False,): 26, (True,): 14}


def test_the_budget_is_kept_with_the_rules_part_from_every_row():
    rng, paid = random.Random(0), []
    for _ in range(100):
        answers, chances = [], {}
        for n in range(600):
            fools_rules, common = rng.random() < 0.03, rng.gauss(0, 0.9)
            for k, label in enumerate([True] + [False] * rng.choice([1, 2, 6])):
                case = Case(str(n), (), str(k))
                answers.append(Answer(str(n), label, n < 210, fools_rules, case, not fools_rules))
                score = rng.gauss(2, 1) if label else common + rng.gauss(0, 0.19**0.5)
                chances[case] = round(NormalDist().cdf(score), 3)
        point = TradeOff(pooled(answers, chances)).within(0.1)
        paid.append(0.03 + 0.97 * (1 - point.threshold) if point else 0)
    assert sum(share <= 0.1 for share in paid) >= 90
    assert sum(paid) / 100 > 0.05


def test_decoys_are_wrong_answers_of_each_kind():
    towns = [f"{place.title()} {10 * n}" for n, place in enumerate(PLACES, 11)]
    right = [Case(f"where is {n}", (town,), f"in {town}") for n, town in enumerate(towns * 2)]
    decoys = Decoys(right)
    made = {kind: [case for _, case in decoys.of_kind(kind, 30)] for kind in decoys.kinds}
    naming = {kind: Counter(c.golds[0] in c.answer for c in cases) for kind, cases in made.items()}
    assert naming == {
        "no content": {False: 30},
        "the question echoed": {False: 30},
        "another row's answer": {False: 30},
        "a denial": {True: 30},
        "a list of guesses": {True: 30},
        "a second thought": {True: 30},
        "right for another gold": {False: 30},
        "a name or number changed": {False: 30},
    }
    assert all(sum(town in c.answer for town in towns) > 1 for c in made["a list of guesses"])
    assert all((case in right) == label for case, label in decoys.for_training(50))
    assert Decoys(right[:1]).of_kind("a list of guesses", 5) == []


def test_a_right_sentence_stands_in_for_the_gold_of_its_own_question():
    right, wrong = (f"I am sure that the town is {town}" for town in ("rome", "lima"))
    answers = [
        Answer("a", True, False, True, Case("a", ("rome",), right), False),
        Answer("a", False, False, False, Case("a", ("rome",), wrong), True),
        Answer("b", False, False, False, Case("b", ("oslo",), wrong), True),
    ]
    drawn = next(extras(answers, open_count=20))
    assert [x for x in drawn if x[0].golds == (right,)] == [(Case("a", (right,), wrong), False)]


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (made_rows(200), ["--max-wrong", 0.01], "labelled rows like them"),
        (made_rows(5), [], "too little to learn from"),
        (made_rows(50), ["--rubric", "search"], "only the rules for the answer"),
        (made_rows(50), ["--device", "abacus", "--max-wrong", 0.9], "cannot load the model"),
        (
            (row | {"response": "近 " + row["response"]} for row in made_rows(50)),
            ["--max-wrong", 0.9],
            "--model",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_any_tuning(
    home, tmp_path, monkeypatch, rows, options, said
):
    monkeypatch.delattr(run, "tune")
    result = fit(home, tmp_path / "out", *options, rows=save(tmp_path / "rows.jsonl", rows))
    assert (result.exit_code, said in result.output) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["rows.jsonl"]


def test_an_earlier_judge_is_kept(home, fitted):
    result = fit(home, home / "judge")
    assert (result.exit_code, "in the way" in result.output) == (2, True)


def test_a_judge_that_learns_nothing_safe_accepts_nothing(home, tmp_path):
    rng = random.Random(0)
    alike = (row | {"response": "tower", "gold": "rome"} for row in made_rows(200))
    rows = (
        {**row, "question": "", "id": n, "correct": rng.random() < 0.9}
        for n, row in enumerate(alike)
    )
    path = save(tmp_path / "rows.jsonl", rows)
    result = fit(home, tmp_path / "out", "--max-wrong", 0.3, "--epochs", 1, rows=path)
    assert (result.exit_code, "It accepts nothing" in result.output) == (1, True)
    assert score_files(path, judge=FittedJudge(model=tmp_path / "out"))["accuracy"] == 0
