"""The schedule, the order of the problems, refills, sampling ahead, and early warnings."""

import asyncio
import math
from collections import Counter
from dataclasses import replace

import pytest
import torch
from runs import lines, metrics, run, weights

from markscheme import rl
from markscheme.rl.learning.learner import learning_rate
from markscheme.rl.learning.loss import token_losses
from markscheme.rl.learning.packing import Example, pack

ROWS = [{"prompt": f"Say {n}", "n": n} for n in range(10)]


def config_for(toml, rubric, *overrides):
    config = rl.load_config(toml, "environment.max_tokens=2", *overrides)
    return replace(config, data=rl.Data(train=ROWS), rubric=rubric)


def varied(response, completion_ids):
    return float(sum(completion_ids))


def flat_if_even(response, completion_ids, n):
    return n % 2 * varied(response, completion_ids)


def problems_by_step(out):
    steps = map(lines, sorted(out.glob("rollouts/*")))
    return [[row["n"] for row in rows[::4]] for rows in steps]


@pytest.mark.parametrize(
    ("schedule", "warmup", "expected"),
    [
        ("constant", 0, [1, 1, 1, 1]),
        ("constant", 2, [0.5, 1, 1, 1]),
        ("linear", 0, [1, 0.75, 0.5, 0.25]),
        ("cosine", 2, [0.5, 1, 0.75, 0.25]),
        ("cosine", 8, [0.125, 0.25, 0.375, 0.5]),
    ],
)
def test_the_learning_rate_rises_and_falls(schedule, warmup, expected):
    settings = rl.Learning(steps=4, learning_rate=1, schedule=schedule, warmup_steps=warmup)
    assert [learning_rate(settings, step) for step in (1, 2, 3, 4)] == pytest.approx(expected)


def test_the_rate_and_the_decay_reach_the_optimiser(toml, tiny):
    one_step = "learning.steps=1", "learning.warmup_steps=3"
    plain = weights(run(toml, "plain", *one_step)[0])
    assert (plain - weights(tiny)).abs().max().item() == pytest.approx(1e-3, rel=1e-2)
    decayed = weights(run(toml, "decayed", *one_step, "learning.weight_decay=10")[0])
    in_matrices = weights(tiny) * (weights(tiny) != 1)  # the norms' weights start at 1
    torch.testing.assert_close(plain - decayed, 1e-2 * in_matrices)


def test_each_problem_comes_once_an_epoch(toml, tmp_path):
    rl.train(config_for(toml, varied, "learning.steps=7"), out := tmp_path / "out")
    drawn = [n for step in problems_by_step(out) for n in step]
    assert sorted(drawn[:10]) == sorted(drawn[10:20]) == list(range(10))
    assert drawn[:10] != drawn[10:20]
    assert metrics(out)[-1]["epoch"] == 2.1


def test_flat_groups_are_replaced_and_the_run_resumes_where_it_was(toml, tmp_path):
    for name, steps in (("unbroken", 4), ("resumed", 2), ("resumed", 4)):
        own = "learning.refills=20", f"learning.steps={steps}"
        rl.train(config_for(toml, flat_if_even, *own), tmp_path / name)
    by_step, logged = problems_by_step(tmp_path / "resumed"), metrics(tmp_path / "resumed")
    assert [sum(n % 2 for n in step) for step in by_step] == [3] * 4
    assert [line["flat_groups"] for line in logged[1:]] == [(len(s) - 3) / len(s) for s in by_step]
    assert sorted([n for step in by_step for n in step][10:20]) == list(range(10))
    assert logged == [pytest.approx(line, abs=1e-5) for line in metrics(tmp_path / "unbroken")]


def test_refills_end_when_their_rounds_do(toml, tmp_path):
    rl.train(
        config_for(toml, lambda response: 0, "learning.refills=2", "learning.steps=1"), tmp_path
    )
    assert list(map(len, problems_by_step(tmp_path))) == [9]


@pytest.mark.parametrize("extra", [[], ["learning.lora_rank=8"]])
def test_stale_samples_still_teach(toml, extra):
    own = "learning.steps=30", "learning.samples=8", "learning.max_staleness=1", *extra
    _, (_, *logged) = run(toml, "out", *own, "logging.checkpoint_every=30", "logging.eval_every=30")
    assert [line["staleness"] for line in logged] == [0] + [1] * 29
    assert logged[0]["clip_share"] == 0 < max(line["clip_share"] for line in logged)
    assert sum(m["reward"] for m in logged[-5:]) > 1.5 * sum(m["reward"] for m in logged[:5])


def test_later_batches_are_scored_while_this_one_waits(toml, tmp_path):
    third = asyncio.Event()

    async def waits_for_the_third(response, completion_ids, step):
        if step == 3:
            third.set()
        await asyncio.wait_for(third.wait(), 20)
        return varied(response, completion_ids)

    own = "learning.max_staleness=2", "learning.steps=5"
    rl.train(config_for(toml, waits_for_the_third, *own), tmp_path)
    assert [line["staleness"] for line in metrics(tmp_path)[1:]] == [0, 1, 2, 2, 2]
    assert not any(line["failed/waits_for_the_third"] for line in metrics(tmp_path)[1:])


def test_evaluation_and_batches_ahead_share_max_live(toml, tmp_path):
    live, most = set(), []

    class Counted(rl.Env):
        def reset(self, row):
            live.add(self)
            most.append(len(live))
            return "Say"

        def close(self):
            live.remove(self)

    config = config_for(toml, varied, "learning.max_staleness=1", "logging.eval_every=1")
    environment = replace(config.environment, custom=Counted, max_live=5)
    rl.train(
        replace(config, data=rl.Data(train=ROWS, eval=ROWS), environment=environment), tmp_path
    )
    assert max(most) == 5


def test_problems_that_were_sampled_ahead_are_not_lost_at_a_stop(toml, tmp_path):
    def interrupt(step, _):
        if step == 2:
            raise KeyboardInterrupt

    own = "learning.problems=2", "learning.steps=5"
    with pytest.raises(KeyboardInterrupt):
        rl.train(config_for(toml, varied, *own, "learning.max_staleness=2"), tmp_path, interrupt)
    rl.train(config_for(toml, varied, *own), tmp_path)
    assert Counter(n for step in problems_by_step(tmp_path) for n in step) == Counter(range(10))


@pytest.mark.parametrize(
    ("ratio", "advantage", "fresh", "stale"),
    [
        (1.1, 1, 1.1, 1.1),
        (1.5, 1, 1.5, 0),
        (0.5, 1, 0.5, 0.5),
        (0.5, -1, -0.5, 0),
        (1.5, -1, -1.5, -1.5),
        (9.0, -1, -2, -2),
    ],
)
def test_a_stale_token_is_clipped_against_the_sampler(ratio, advantage, fresh, stale):
    example = Example([1, 2, 3], [1, 2], [advantage] * 2, [-5 - math.log(ratio)] * 2, (0, 1))
    logprobs = torch.tensor([-5.0, -5.0], requires_grad=True)
    losses, _ = token_losses(
        logprobs, logprobs.detach(), None, pack([example], "cpu"), rl.Learning()
    )
    losses.sum().backward()
    assert (-logprobs.grad).tolist() == pytest.approx([fresh, stale], abs=1e-5)


@pytest.mark.parametrize(
    ("rubric", "advice"),
    [(lambda response: 0, "Hardly any was paid"), (lambda response: 1, "only sometimes")],
)
def test_flat_groups_and_cut_episodes_get_one_early_warning_each(toml, caplog, rubric, advice):
    def warnings():
        return [record.message for record in caplog.records if record.name == "markscheme.rl"]

    seen, config = [], config_for(toml, rubric, "learning.problems=8")
    rl.train(config, toml.parent / "out", lambda *_: seen.append(len(warnings())))
    cut, flat = warnings()
    assert seen == [0, 0, 2, 2, 2]
    assert "cut short. Raise environment.max_tokens" in cut
    assert flat.startswith("16 of the last 16 groups were flat")
    assert advice in flat


def test_a_sampler_with_other_weights_gets_a_warning(toml, caplog, monkeypatch):
    run(toml, "right", "learning.learning_rate=0.03")
    assert "log-probabilities" not in caplog.text
    monkeypatch.setattr("markscheme.rl.samplers.embedded.LocalWeights.__init__", _left_behind)
    monkeypatch.setattr("markscheme.rl.samplers.embedded.LocalWeights.send", lambda response: None)
    run(toml, "wrong", "learning.learning_rate=0.03")
    assert caplog.text.count("log-probabilities are") == 1


def _left_behind(self, policy):
    self.model = policy.replica()
