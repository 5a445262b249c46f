"""A config's environment and rubric with no learning, against a local or a hosted model."""

from __future__ import annotations

import copy
import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from markscheme.background import gather, wait_for
from markscheme.judges.client import usage_of
from markscheme.judges.model import Model
from markscheme.rewards.judge_fallback import judge_usage
from markscheme.rewards.tally import Tally
from markscheme.rl.config import Config
from markscheme.rl.episodes.hosted import HostedAgent
from markscheme.rl.episodes.rollout import Rollout
from markscheme.rl.episodes.stats import behaviour, total_failure
from markscheme.rl.problems import files_of
from markscheme.rl.task import Task
from markscheme.scoring.reading.records import Row
from markscheme.scoring.run import summary_of
from markscheme.scoring.scored import KEY
from markscheme.scoring.statistics import Statistics, observe
from markscheme.scoring.training_run import protect_runs
from markscheme.scoring.writing import check_format, convert, protect
from markscheme.settings import require
from markscheme.types import SetupError


def evaluate(
    config: Config, model: Model | None = None, out: str | os.PathLike[str] | None = None
) -> Row:
    """Run `data.eval` with the hosted `model`, or else the config's. The summary is `score`'s."""
    if config.data.eval is None:
        raise SetupError("data.eval is missing")
    if out is not None:
        check_format(Path(out))
        _protect_inputs(config, Path(out))
    with closing(Task(config, has_ids=model is None)) as task:
        problems = task.problems(config.data.eval)[: config.logging.eval_problems]
        task.check_tools()
        groups = _run_hosted(task, problems, model) if model else _run_locally(task, problems)
    rollouts = [rollout for group in groups for rollout in group]
    rows = [rollout.as_row() for rollout in rollouts]
    tally, statistics = Tally(rollout.marks for rollout in rollouts), Statistics()
    save = partial(convert, lambda: map(copy.deepcopy, rows))
    try:
        if all(rollout.stop == "outage" for rollout in rollouts):
            raise SetupError(total_failure(rollouts))
        tally.check(after=1)
    except SetupError:
        # The episodes show what went wrong, but must not replace an earlier result.
        if out is not None and not Path(out).exists():
            save(Path(out))
        raise
    if out is not None:
        save(Path(out))
    statistics.add(observe(row, row[KEY]) for row in rows)
    usage = judge_usage(task.rubric) | ({model.name: usage_of(model)} if model else {})
    return summary_of(statistics, tally, usage, errors=0) | {"episodes": behaviour(rollouts)}


def _protect_inputs(config: Config, out: Path) -> None:
    protect_runs(out)
    if not out.exists():
        return
    warm_up = config.warm_up.data if config.warm_up else None
    for rows in (config.data.eval, config.data.train, config.environment.passages, warm_up):
        if isinstance(rows, str) and (config.folder / rows).is_fifo():  # it can be read only once
            continue
        try:
            sources = files_of(rows, config.folder)
        except SetupError:  # only the held-out rows need be here, and they are read later
            continue
        protect(sources, out)
    model = Path(config.model_source)
    is_model = (model / "config.json").exists() or (model / "adapter_config.json").exists()
    if is_model and out.suffix == ".json" and out.parent.samefile(model):
        raise SetupError(f"{out} may be one of the model's files, and would be overwritten")


def _run_hosted(task: Task, problems: list[Row], model: Model) -> list[list[Rollout]]:
    config = task.config
    agents = [partial(HostedAgent, model, config)] * config.logging.eval_samples
    groups = (
        task.run_group(problem, agents, f"eval-{n}", config.learning.steps)
        for n, problem in enumerate(problems)
    )
    return wait_for(gather(groups))


def _run_locally(task: Task, problems: list[Row]) -> list[list[Rollout]]:
    require("torch", "train")
    require("transformers", "train")
    from markscheme.rl.actor import Actor
    from markscheme.rl.learning.policy import Policy
    from markscheme.rl.learning.source import find_source
    from markscheme.rl.learning.world import World, explaining_out_of_memory

    config = task.config
    rank = find_source(config.model_source).lora_rank
    learning = replace(config.learning, kl=0.0, lora_rank=rank, max_staleness=0)
    scratch = Path(tempfile.mkdtemp(prefix="markscheme-"))
    with explaining_out_of_memory(), ExitStack() as stack:
        policy = Policy(
            replace(config, learning=learning), World(config.compute.device), trains=False
        )
        actor = Actor(task, policy, scratch, stack)
        actor.gate.update()
        groups = wait_for(
            actor.run_groups(problems, config.logging.eval_samples, "eval", learning.steps)
        )
    shutil.rmtree(scratch)  # after a failure it stays, with vLLM's log in it
    return groups
