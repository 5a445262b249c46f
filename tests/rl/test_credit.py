import itertools
import math
import pkgutil
import struct
import subprocess
import sys

import pytest
from pytest import approx  # noqa: PT013

from markscheme.rl import token_advantages, turn_advantages

METHODS = ["return_to_go", "outcome", "merged", "mt_grpo"]


@pytest.mark.parametrize("size", [2, 3, 5])
def test_return_to_go_finds_the_true_gradient_of_stop_or_search(size):
    """Answer now for 0.6, or search for 0.3 and then 0.5. The logit's true gradient is 0.05."""
    gradient = 0.0
    for searched in itertools.product([False, True], repeat=size):
        advantages = turn_advantages(
            [[0.3, 0.0] if search else [0.0] for search in searched],
            [0.5 if search else 0.6 for search in searched],
        )
        for search, own in zip(searched, advantages, strict=True):
            gradient += own[0] * (0.5 if search else -0.5) / size / 2**size
    assert gradient == approx(0.05)


def test_mt_grpo_on_a_group_worked_by_hand():
    # Turn rewards 0.7, 0.2, -0.3 have z-scores 1, 0, -1. Outcomes 0, 2, 1 have -1, 1, 0.
    rewards, outcomes = [[0.7, 0], [0.2, 0], [-0.3, 0]], [0, 2, 1]
    expected = [approx([0, -1]), approx([1, 1]), approx([-1, 0])]
    assert turn_advantages(rewards, outcomes, "mt_grpo") == expected
    halved = [approx([0.5, -1]), approx([0.5, 1]), approx([-1, 0])]
    assert turn_advantages(rewards, outcomes, "mt_grpo", discount=0.5) == halved


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("outcome", [[-0.5, -0.5], [0.5]]),
        ("merged", [[-0.3, -0.3], [0.3]]),
        ("return_to_go", [[-0.6, -1.0], [0.6]]),
    ],
)
def test_a_ragged_group(method, expected):
    assert turn_advantages([[0.4, 0], [0]], [0, 1], method) == list(map(approx, expected))


def test_the_turn_that_earned_a_reward_gets_the_credit():
    assert turn_advantages([[1, 0], [0, 0]], [0, 0]) == [[1, 0], [-1, 0]]


def test_normalize_divides_by_the_deviation():
    (first,), _ = turn_advantages([[0], [0]], [3, 1], "outcome", normalize=True)
    assert first == approx(1 / math.sqrt(2))


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_rounding_noise_is_flat(self, method, normalize):
        (single,) = struct.unpack("f", struct.pack("f", 1.9))
        outcomes = [single] * 20 + [1.9]
        assert turn_advantages([[0.1, 0]] * 21, outcomes, method, normalize) == [[0, 0]] * 21

    def test_a_rollout_that_is_left_out_moves_no_other(self, method, normalize):
        rest = turn_advantages([[1, 0], [0, 0]], [1, 0], method, normalize)
        with_it = turn_advantages([[1, 0], [0, 0], [9, 0]], [1, 0, None], method, normalize)
        assert with_it == [*rest, [0, 0]]

    @pytest.mark.parametrize(
        ("gap", "is_flat"), [(2.0**-24, True), (-(2.0**-22), True), (1e-5, False)]
    )
    def test_rounding_noise_around_zero_is_flat(self, method, normalize, gap, is_flat):
        advantages = turn_advantages([[0]] * 3, [gap, 0, 0], method, normalize)
        assert (advantages == [[0]] * 3) == is_flat

    def test_tiny_groups(self, method, normalize):
        assert turn_advantages([[0.5, 0]], [1], method, normalize) == [[0, 0]]
        assert turn_advantages([[], []], [1, 0], method, normalize) == [[], []]
        assert turn_advantages([], [], method, normalize) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([[0]], [1, 2]), "2 outcomes"), (([[0]], [math.nan]), "finite"), (([], [], "ppo"), "method")],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        turn_advantages(*arguments)


@pytest.mark.parametrize("options", [{}, {"discount": 0.5, "normalize": True}])
@pytest.mark.parametrize("method", METHODS)
def test_each_run_of_ones_gets_its_turns_advantage(method, options):
    rewards, outcomes = [[0.4, 0.1], [0], [0, 0.2]], [0, 1, None]
    masks = [[0, 1, 1, 0, 0, 1], [1, 1, 0], [1, 0, 1]]
    (a, b), (c,), _ = turn_advantages(rewards, outcomes, method, **options)
    expected = [[0, a, a, 0, 0, b], [c, c, 0], [0, 0, 0]]
    assert token_advantages(rewards, outcomes, masks, method, **options) == expected


@pytest.mark.parametrize("kind", [int, float, bool])
@pytest.mark.parametrize("make", ["numpy.array", "torch.tensor"])
def test_arrays_and_tensors_will_do(make, kind):
    make = pkgutil.resolve_name(make)
    masks = make([list(map(kind, mask)) for mask in ([1, 0, 1], [1, 0, 1])])
    found = token_advantages(make([[1.0, 0], [0, 0]]), make([0.0, 2]), masks)
    assert found == [[-1, 0, -2], [1, 0, 2]]


def test_an_episode_that_is_masked_out_still_counts_in_the_baseline():
    assert token_advantages([[0, 0], [0]], [1, 0], [[0, 0], [1, 0]]) == [[0, 0], [-1, 0]]


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ([[1], [1, 1]], "rollout 1 has rewards for 2 turns, but its mask has 1 runs"),
        ([[1, 0, 1], [1, 0, 1]], "rollout 0 has rewards for 1 turns, but its mask has 2 runs"),
        ([[1]], "2 lists of turn rewards, but 1 masks"),
        ([1, 0], "one list for every rollout"),
        ([[1], [1, 0, 0.5]], "rollout 1 holds 0.5"),
        ([[1], [[1, 0, 1]]], r"rollout 1 holds \[1, 0, 1\]"),
    ],
)
def test_masks_that_do_not_match_are_refused(masks, message):
    with pytest.raises(ValueError, match=message):
        token_advantages([[0], [0, 0]], [1, 0], masks)


def test_rewards_and_credit_import_no_torch():
    script = "import sys, markscheme.rl, markscheme.rewards; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
