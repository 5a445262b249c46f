"""Each expected value is worked out beside it."""

import pytest

from markscheme import Rubric
from markscheme.rewards import MathAnswer
from markscheme.scoring import score_files
from markscheme.types import SetupError


def problems(*samples, gold="1"):
    return [
        {"group": n, "gold": gold, "responses": [rf"\boxed{{{x}}}" for x in answers]}
        for n, answers in enumerate(samples)
    ]


def test_independent_rows_get_wilsons_interval(save):
    summary = score_files(save(problems(*"1111111100")))
    assert summary["accuracy"] == 0.8
    # (0.8 + 0.1921 ± 1.96 sqrt(0.016 + 0.0096)) / 1.3841
    assert summary["accuracy_interval"] == pytest.approx([0.4902, 0.9433], abs=1e-4)
    # 0.8 ± 2.262 sqrt(1.6 / 90)
    assert summary["reward_interval"] == pytest.approx([0.4984, 1.1016], abs=1e-3)


def test_copies_of_a_sample_do_not_narrow_the_interval(save):
    once = score_files(save(problems(*"1111111100")))
    copied = score_files(save(problems(*(x * 8 for x in "1111111100"))))
    assert copied["rows"] == 80
    assert copied["accuracy_interval"] == pytest.approx(once["accuracy_interval"])
    assert copied["reward_interval"] == pytest.approx(once["reward_interval"])


def test_pass_at_k(save):
    summary = score_files(save(problems("1000", "1100", "0000")))
    # For k = 2: 1 - 3/6, 1 - 1/6 and 0.
    assert summary["pass_at_k"] == pytest.approx({"1": 1 / 4, "2": (1 / 2 + 5 / 6) / 3, "4": 2 / 3})


@pytest.mark.parametrize(
    ("answers", "won"),
    [
        (["1", "1.0", "2", "3"], 1),
        (["1", "1", "0.5", r"\frac{1}{2}", "2/4"], 0),
        (["1", "1", "0.5", r"\frac{1}{2}"], 1 / 2),
        (["1", "2", "3"], 1 / 3),
        (["1", "", ""], 1),
        (["2", "3"], 0),
    ],
)
def test_the_vote_pools_equal_answers(save, answers, won):
    assert score_files(save(problems(answers)))["majority"] == pytest.approx(won)


def test_the_vote_is_a_mean_over_problems(save):
    rows = problems("112", "112", "123", "222") + problems("11", gold="")
    assert score_files(save(rows))["majority"] == pytest.approx((1 + 1 + 1 / 3 + 0) / 4)


def test_a_bad_gold_leaves_the_denominator_and_an_undecided_answer_stays(save):
    pairs = [("1", "1"), (r"\boxed{1} or \boxed{2}", "1"), ("", "1"), ("1", "")]
    rows = [{"response": response, "gold": gold, "set": "a"} for response, gold in pairs]
    summary = score_files(save(rows), by=["set"])
    assert (summary["rows"], summary["abstained"], summary["accuracy"]) == (
        4,
        1,
        pytest.approx(1 / 3),
    )
    assert summary["by"]["set"]["a"]["rows"] == 4


def test_breakdown(save):
    levels = ["é", " e\u0301", 2, 2.0, "2", None]
    rows = [row | {"level": x} for row, x in zip(problems(*"101110"), levels, strict=True)]
    by = score_files(save(rows), by=["level"])["by"]["level"]
    assert {name: own["accuracy"] for name, own in by.items()} == {"é": 0.5, "2": 1, "": 0}
    with pytest.raises(SetupError, match="Did you mean 'level'"):
        score_files(save(rows), by=["levl"])


def test_each_rewards_part(save):
    def half(response):
        return 0.5

    summary = score_files(save(problems("1000")), rubric=Rubric(MathAnswer(weight=2), half))
    means = {name: part["mean"] for name, part in summary["rewards"].items()}
    assert means == {"answer": 0.25, "half": 0.5}
    assert summary["mean_reward"] == 2 * 0.25 + 0.5
