"""`calibrate --max-wrong`: the bound, the choice, and what is saved."""

import json
import math
import random
from pathlib import Path
from statistics import NormalDist

import pytest
from scripted import sections, verdict
from typer.testing import CliRunner

from markscheme import Rubric, load_rubric
from markscheme import rewards as r
from markscheme.cli import app
from markscheme.rewards.calibrated import Calibration
from markscheme.scoring.calibration.thresholds import Judged, TradeOff, WrongPaid

STORED = Path(__file__).parents[1] / "stored"


def confidence(p):
    return p


def rows_of(right, wrong):
    pairs = [(True, score) for score in right] + [(False, score) for score in wrong]
    return [Judged(n, label, score) for n, (label, score) in enumerate(pairs)]


def test_the_trade_off_and_auc_worked_by_hand():
    trade_off = TradeOff(rows_of([0.9, 0.8, 0.4], [0.8, 0.6, 0.5, 0.1]))
    assert trade_off.auc == pytest.approx((4 + 3.5 + 1) / 12)
    shown = [(p["threshold"], p["right_accepted"], p["wrong_paid"]) for p in trade_off.table()]
    assert shown == [(0.85, 1 / 3, 0), (0.7, 2 / 3, 0.25), (0.25, 1, 0.75)]


def paid_of(pairs):
    return WrongPaid.of([Judged(group, False, paid) for group, paid in pairs], threshold=0.5)


def test_the_bound_is_wilsons_with_one_more_question_paid():
    # 5 of 100, one-sided at 95%, where the variance's correction leaves 99 rows.
    assert paid_of((n, n < 4) for n in range(99)).bound() == pytest.approx(0.0995, abs=1e-4)


def test_errors_that_share_a_question_loosen_the_bound():
    apart = paid_of((n % 200, n < 40) for n in range(2000))
    together = paid_of((n // 10, n < 40) for n in range(2000))
    assert apart.mean == together.mean == 0.02
    assert apart.bound() < 0.04 < together.bound()


def test_it_allows_for_a_question_on_which_every_rollout_is_wrong():
    few_wrong = [Judged(n // 16, n % 16 > 0, 0) for n in range(16 * 150)]
    assert WrongPaid.of(few_wrong, threshold=0.5).bound() > 16 / 166


def test_it_takes_the_most_right_answers_and_no_wrong_one_for_nothing():
    trade_off = TradeOff(rows_of([0.9] * 9 + [0.7, 0.2], [0.8] * 2 + [0.6] + [0.3] * 297))
    point = trade_off.within(0.05)
    assert (point.threshold, point.right, point.paid.total) == (0.65, 10, 2)


def test_a_threshold_parts_scores_however_close():
    upper = math.nextafter(0.9999, 1)
    assert 0.9999 <= TradeOff(rows_of([upper], [0.9999] * 200)).within(0.05).threshold < upper


@pytest.mark.parametrize("sizes", [[5], [1] * 12 + [2, 3, 5, 30]], ids=["even", "uneven"])
@pytest.mark.parametrize("shared", [0.5, 0.95])
def test_the_budget_is_kept_when_errors_cluster_by_question(sizes, shared):
    rng, paid = random.Random(0), []
    for _ in range(100):
        rows = []
        for question in range(600 if len(sizes) > 1 else 190):
            common = rng.gauss(0, shared**0.5)
            wrong = (common + rng.gauss(0, (1 - shared) ** 0.5) for _ in range(rng.choice(sizes)))
            rows += [Judged(question, False, round(score, 2)) for score in wrong]
            rows.append(Judged(question, True, round(rng.gauss(2, 1), 2)))
        point = TradeOff(rows).within(0.05)
        paid.append(1 - NormalDist().cdf(point.threshold))
    assert sum(share <= 0.05 for share in paid) >= 90
    assert sum(paid) / 100 > 0.01  # and not by paying nothing


def test_the_labels_that_it_asks_for_are_enough():
    few = TradeOff(rows_of([0.9] * 20, [0.1] * 20))
    assert few.within(0.05) is None
    half = few.why_none(0.05)["rows_needed"] // 2
    assert TradeOff(rows_of([0.9] * half, [0.1] * (half + 5))).within(0.05)
    assert not TradeOff(rows_of([0.9] * half, [0.1] * (half - 10))).within(0.05)


def calibrate(folder, rows, *options, rubric="test_thresholds_judge:confidence"):
    (folder / "test_thresholds_judge.py").write_text("def confidence(p):\n    return p\n")
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return CliRunner().invoke(app, ["calibrate", rubric, "rows.jsonl", *map(str, options)])


def scored_rows(right, wrong):
    return [
        {"id": n, "response": "x", "p": p, "correct": label, "half": n % 2}
        for n, label, p, _ in rows_of(right, wrong)
    ]


ROWS = scored_rows([0.95] * 30 + [0.7] * 10, [0.97] + [0.8] * 20 + [0.1] * 179)


def test_the_chosen_threshold_is_saved_and_a_rubric_pays_by_it(tmp_path):
    options = "--max-wrong 0.05 --save new/map.json --out wrong.jsonl --by half --json"
    report = json.loads(calibrate(tmp_path, ROWS, *options.split()).stdout)
    assert report["threshold"] == 0.88
    assert (report["false_accepts"]["count"], report["false_rejects"]["count"]) == (1, 10)
    assert report["false_accepts"]["value"] < report["false_accepts"]["bound"] <= 0.05
    assert [own["false_accepts"]["count"] for own in report["by"]["half"].values()] == [1, 0]
    rubric = Rubric(r.Calibrated(confidence, tmp_path / "new/map.json"))
    assert [rubric.score("x", p=p).reward for p in (0.8, 0.88, 0.9)] == [0, 0, 1]
    written = list(map(json.loads, (tmp_path / "wrong.jsonl").read_text().splitlines()))
    assert [(row["p"], row["markscheme"]["label"]) for row in written] == [
        (0.97, False),
        *[(0.7, True)] * 10,
    ]
    page = ["report", str(tmp_path / "wrong.jsonl"), "--out", str(tmp_path / "page.html")]
    assert CliRunner().invoke(app, page).exit_code == 0


def test_the_table_marks_the_choice(tmp_path):
    lines = calibrate(tmp_path, ROWS, "--max-wrong", 0.05, "--by", "half").stdout.splitlines()
    assert [line.split()[:3] for line in lines if "chosen" in line] == [["0.88", "75.0%", "0.5%"]]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (scored_rows([0.9] * 20, [0.1] * 20), "would take about 170 labelled rows"),
        (scored_rows([1] * 20, [1] * 100 + [0] * 400), "pays 20.0% of wrong ones"),
    ],
)
def test_where_no_threshold_will_do_nothing_is_saved(tmp_path, rows, said):
    (tmp_path / "map.json").write_text("earlier")
    result = calibrate(tmp_path, rows, "--max-wrong", 0.05, "--save", "map.json")
    assert (result.exit_code, said in " ".join(result.stdout.split())) == (1, True)
    assert (tmp_path / "map.json").read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--max-wrong 5", "between 0 and 1"),
        ("--max-wrong nan", "between 0 and 1"),
        ("--max-wrong 0.05 --threshold 0.5", "drop it or --threshold"),
        ("--out rows.jsonl", "also an input"),
        ("--out a.json --save a.json", "two outputs"),
        ("--threshold nan", "must be a number"),
        (f"--save {STORED / 'calibration-2.json'} --label none", "holds a threshold"),
        ("--by hlaf", "Did you mean 'half'"),
    ],
)
def test_mistakes_end_in_a_message(tmp_path, options, said):
    result = calibrate(tmp_path, ROWS, *options.split())
    assert (result.exit_code, said in result.output) == (2, True)


def test_rows_of_one_prompt_are_one_problem_whatever_their_ids(tmp_path):
    rows = [row | {"question_id": n, "question": f"Why {n % 5}?"} for n, row in enumerate(ROWS)]
    result = calibrate(tmp_path, rows, "--max-wrong", 0.05, "--json")
    assert (result.exit_code, json.loads(result.stdout)["problems"]) == (1, 5)
    told = calibrate(tmp_path, rows, "--group", "question_id", "--json")
    assert json.loads(told.stdout)["problems"] == len(rows)


def test_a_threshold_is_saved_only_on_the_scale_of_one_reward(tmp_path):
    (tmp_path / "half.toml").write_text('[[reward]]\ntype = "text_answer"\nweight = 0.5')
    result = calibrate(tmp_path, ROWS, "--max-wrong", 0.05, "--save", "a.json", rubric="half.toml")
    assert (result.exit_code, "of weight 1" in result.output) == (2, True)


def test_no_threshold_pays_what_the_rules_refused(tmp_path):
    Calibration([0.0], [0.0], threshold=-0.6).save(path := tmp_path / "map.json")
    rubric = Rubric(r.Calibrated(r.FirstOf([r.TextAnswer(), confidence]), path))
    marks = rubric.score_group(["It is not Rome.", "The Eternal City"], gold="Rome", p=-0.1)
    assert [m.reward for m in marks] == [0, 1]


def test_a_stored_threshold_of_format_2_still_opens():
    rubric = Rubric(r.Calibrated(confidence, STORED / "calibration-2.json"))
    assert [rubric.score("x", p=p).reward for p in (0.75, 0.76)] == [0, 1]


def test_a_hosted_judge_is_held_to_the_threshold_of_its_probabilities(tmp_path, server):
    def script(request):  # it says yes to all, but is less sure of what is wrong
        sure = {"City of Light": 0.99, "Lyon": 0.8}.get(sections(request)["answer"], 0.6)
        top = [{"token": t, "logprob": math.log(p)} for t, p in [("yes", sure), ("no", 1 - sure)]]
        head, tail = verdict("yes").split("yes")
        tokens = [{"token": head}, top[0] | {"top_logprobs": top}, {"token": tail}]
        logprobs = {"logprobs": {"content": tokens}} if request.get("logprobs") else {}
        return {"message": {"content": verdict("yes")}, **logprobs}

    server.script = script
    rows = [
        {"id": n, "gold": "Paris", "response": answer, "correct": answer != "Lyon"}
        for n, answer in enumerate(["Lyon", "City of Light"] * 30)
    ]
    options = f"--judge sure --judge-url {server.url} --max-wrong 0.2 --save map.json --json"
    report = json.loads(calibrate(tmp_path, rows, *options.split(), rubric="qa").stdout)
    assert (report["agreement"]["value"], report["content_free_passed"]) == (1, 0)
    (tmp_path / "rubric.toml").write_text(f"""
        [[reward]]
        type = "calibrated"
        calibration = "map.json"
        [reward.reward]
        type = "first_of"
        [[reward.reward.rewards]]
        type = "text_answer"
        [[reward.reward.rewards]]
        type = "reference_judge"
        model = {{ name = "sure", url = "{server.url}" }}""")
    marks = load_rubric(tmp_path / "rubric.toml").score_group(
        ["Paris", "City of Light", "Lyon", ""], gold="Paris"
    )
    assert [(m.reward, m.answer_score.verdict.status) for m in marks] == [
        (1, "correct"),
        (1, "correct"),
        (0, "incorrect"),
        (0, "no_answer"),
    ]
