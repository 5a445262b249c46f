"""A config's environment and rubric with no learning, against a local or a hosted model."""

from __future__ import annotations

import copy
import json
import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from markscheme.background import gather, wait_for
from markscheme.judges.client import client_for, usage_of
from markscheme.judges.failures import RejectedError, TooLongError, UnjudgeableError
from markscheme.judges.model import Model
from markscheme.judges.replies import sent_back
from markscheme.parsers.json_numbers import to_json
from markscheme.rewards.hybrid import judge_usage
from markscheme.rewards.tally import Tally
from markscheme.rl.config import Config
from markscheme.rl.env import Message
from markscheme.rl.metrics import behaviour, breakdown
from markscheme.rl.problems import files_of
from markscheme.rl.rollout import Offered, Rollout, Stop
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
    """Play `data.eval` with `model`, or else with the config's own, and sum up as `score` does."""
    if config.data.eval is None:
        raise SetupError("data.eval is missing")
    if out is not None:
        check_format(Path(out))
        _protect_inputs(config, Path(out))
    with closing(Task(config, has_ids=model is None)) as task:
        problems = task.problems(config.data.eval)[: config.logging.eval_problems]
        task.check_tools()
        groups = _play_hosted(task, problems, model) if model else _play_locally(task, problems)
    rollouts = [rollout for group in groups for rollout in group]
    rows = [rollout.as_row() for rollout in rollouts]
    tally, statistics = Tally(rollout.marks for rollout in rollouts), Statistics()
    save = partial(convert, lambda: map(copy.deepcopy, rows))
    try:
        if all(rollout.stop == "outage" for rollout in rollouts):
            raise SetupError(breakdown(rollouts))
        tally.check(after=1)
    except SetupError:
        if out is not None and not Path(out).exists():  # they show why, but replace no result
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


def _play_hosted(task: Task, problems: list[Row], model: Model) -> list[list[Rollout]]:
    config = task.config
    speakers = [partial(_Hosted, model, config)] * config.logging.eval_samples
    groups = (
        task.play_group(problem, speakers, f"eval-{n}", config.learning.steps)
        for n, problem in enumerate(problems)
    )
    return wait_for(gather(groups))


def _play_locally(task: Task, problems: list[Row]) -> list[list[Rollout]]:
    require("torch", "train"), require("transformers", "train")
    from markscheme.rl.actor import Actor
    from markscheme.rl.learning.policy import Policy
    from markscheme.rl.learning.source import find_source
    from markscheme.rl.learning.world import World, within_memory

    config = task.config
    rank = find_source(config.model_source).rank
    learning = replace(config.learning, kl=0.0, lora_rank=rank, max_staleness=0)
    scratch = Path(tempfile.mkdtemp(prefix="markscheme-"))
    with within_memory(), ExitStack() as stack:
        policy = Policy(
            replace(config, learning=learning), World(config.compute.device), trains=False
        )
        actor = Actor(task, policy, scratch, stack)
        actor.gate.update()
        groups = wait_for(actor.play(problems, config.logging.eval_samples, "eval", learning.steps))
    shutil.rmtree(scratch)  # after a failure it stays, with vLLM's log in it
    return groups


class _Hosted:
    """One episode's side of a conversation with a model behind an API."""

    thinking = False
    span = sampled_ids = call_format = None

    def __init__(self, model: Model, config: Config, offered: Offered) -> None:
        self.model, self.stop = model, offered.stop
        self.options: dict[str, Any] = {
            "max_tokens": config.environment.max_tokens,
            "stop": self.stop or None,
        }
        self.options |= {
            "temperature": config.sampling.temperature,
            "tools": offered.tools,
        }

    async def speak(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        client = client_for(self.model)
        # A lone surrogate cannot be sent, and the model can have a tool echo one.
        messages = json.loads(to_json(messages).encode(errors="replace"))
        try:
            choice = await client.chat(messages, **self.options)
        except TooLongError:
            return None, "max_length"
        except (RejectedError, ValueError) as error:
            raise SetupError(str(error)) from None
        except UnjudgeableError:
            client.warn("had a request blocked by a content filter, which counts as an empty reply")
            return {"role": "assistant", "content": ""}, "done"
        message = sent_back(choice["message"])
        text = message["content"] = message["content"] or ""
        # A server that takes no `stop` writes on, and makes up the tool's result.
        if ends := [text.index(closer) + len(closer) for closer in self.stop if closer in text]:
            return {**message, "content": text[: min(ends)]}, "done"
        if choice.get("finish_reason") == "length":
            return message, "max_tokens"
        for closer in self.stop:  # an API leaves out the string that it stopped at
            if message["content"].rfind(closer.replace("/", "")) > message["content"].rfind(closer):
                message["content"] += closer
        return message, "done"
