import json
from pathlib import Path

import pytest
from scripted import sections, verdict
from typer.testing import CliRunner

from markscheme import Rubric, SetupError, load_rubric, read_episode
from markscheme import rewards as r
from markscheme.cli import app
from markscheme.rewards.calibrated import Calibration
from markscheme.scoring.calibration.measure import calibrate_rubric

STORED = Path(__file__).parents[1] / "stored"

# Accepted and right 4 times, accepted but wrong once, rejected but right twice, and 3 rejections.
TABLE = [("1", True)] * 4 + [("1", False)] + [("2", True)] * 2 + [("2", False)] * 3


def episodes(responses, **details):
    return [
        read_episode(text, prompt=f"Question {n}", gold="1", group=n, **details)
        for n, text in enumerate(responses)
    ]


def test_figures_worked_by_hand():
    responses, labels = zip(*TABLE, strict=True)
    report, fitted, _ = calibrate_rubric(load_rubric("math"), episodes(responses), labels)
    shares = [report[name] for name in ("agreement", "false_accepts", "false_rejects")]
    assert [(share["count"], share["of"]) for share in shares] == [(7, 10), (1, 4), (2, 6)]
    assert report["agreement"]["interval"] == pytest.approx([0.397, 0.892], abs=0.001)  # Wilson's
    assert report["kappa"]["value"] == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    assert report["kappa"]["interval"][0] < 0.4 < report["kappa"]["interval"][1]
    assert (report["brier"]["raw"], report["content_free_passed"]) == (pytest.approx(0.3), 0)
    assert (fitted(0), fitted(0.5), fitted(1)) == pytest.approx((2 / 5, 3 / 5, 4 / 5))


def test_the_map_is_checked_on_rows_that_it_has_not_seen():
    report, *_ = calibrate_rubric(load_rubric("math"), episodes("11"), [True, False])
    assert report["brier"] == {"raw": 0.5, "calibrated": 1}


def test_a_rubric_that_likes_length_shows_its_bias():
    rubric = Rubric(lambda response: len(response) / 4)
    report, *_ = calibrate_rubric(rubric, episodes(["a", "ab", "abc"]), [False] * 3)
    assert report["length_bias"] == pytest.approx(1)


def test_order_flips(server, model):
    def script(request):  # steady about "good", and otherwise for whatever comes first
        return verdict("B" if sections(request)["response_B"] == "good" else "A")

    server.script = script
    rubric = Rubric(r.PairwiseJudge(model=model(), against_column="old"))
    rows = episodes(["good", "good", "good", "so so"], columns={"old": "poor"})
    report, *_ = calibrate_rubric(rubric, rows, [True] * 4)
    assert (report["order_flips"], report["agreement"]["value"]) == (0.25, 0.75)


def test_content_free_answers_that_a_judge_passes(server, model):
    judge = model(price=(1000, 0))
    report, *_ = calibrate_rubric(Rubric(r.ReferenceJudge(model=judge)), episodes("1"), [True])
    assert report["content_free_passed"] == 6 / 11  # the other five never reach the judge
    assert report["judges"][judge.name]["cost"] == pytest.approx(0.1 * len(server.requests))


def run(tmp_path, rows, *options):
    lines = [
        json.dumps({"id": n, "response": text, "gold": "1", "correct": label})
        for n, (text, label) in enumerate(rows)
    ]
    (data := tmp_path / "rows.jsonl").write_text("\n".join(lines))
    return CliRunner().invoke(app, ["calibrate", "math", str(data), *map(str, options)])


def test_a_saved_map_serves_a_calibrated_reward(tmp_path):
    result = run(tmp_path, TABLE, "--save", tmp_path / "map.json")
    assert (result.exit_code, "7/10" in result.output) == (0, True)
    (tmp_path / "rubric.toml").write_text(
        '[[reward]]\ntype = "calibrated"\nreward = "math_answer"\ncalibration = "map.json"'
    )
    marks = load_rubric(tmp_path / "rubric.toml").score_group(["1", "2", ""], gold="1")
    assert [m.reward for m in marks] == pytest.approx([0.8, 0.4, 0])


@pytest.mark.parametrize(("label", "shown"), [("maybe", "'maybe'"), (None, "--label")])
def test_bad_labels_end_in_a_message(tmp_path, label, shown):
    result = run(tmp_path, [("1", label)])
    assert (result.exit_code, shown in result.output) == (2, True)


def test_a_stored_map_of_format_1_still_opens():
    stored = Calibration.load(STORED / "calibration-1.json")
    assert [stored(x) for x in (-1, 0.25, 0.5, 2)] == pytest.approx([0.1, 0.2, 0.3, 0.9])


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        '{"format": 3, "raw": [0], "calibrated": [0]}',
        '{"format": 2, "raw": [0], "calibrated": [0]}',
        '{"format": 2, "threshold": null, "raw": [0], "calibrated": [0]}',
        '{"format": 1, "raw": [1, 0], "calibrated": [0, 1]}',
        '{"format": 1, "raw": [0], "calibrated": [NaN]}',
        '{"format": 1, "raw": ["a"], "calibrated": [1]}',
    ],
)
def test_a_bad_map_is_refused(tmp_path, text):
    (path := tmp_path / "map.json").write_text(text)
    with pytest.raises(SetupError, match="cannot read the calibration"):
        Calibration.load(path)
