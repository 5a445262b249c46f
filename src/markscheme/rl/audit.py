"""The audit of a training config: its rubric on its data, and lazy moves with its real tools."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from markscheme.rewards.columns import ENV
from markscheme.rewards.steps import headline
from markscheme.rl.config import Config
from markscheme.rl.offer import sole_argument
from markscheme.rl.replay import replay
from markscheme.rl.task import Task
from markscheme.scoring.audit import audit_rubric, honest_replies, not_audited, with_section
from markscheme.scoring.lazy import ORDINARY
from markscheme.scoring.reading.records import Row
from markscheme.scoring.real_audit import audit_episodes
from markscheme.types import Episode, SetupError, ToolCall, Turn


def task_for(config: Config) -> Task:
    """With room for the turn that a move adds, which a policy would find by dropping another."""
    limits = replace(config.environment, max_turns=config.environment.max_turns + 1)
    return Task(replace(config, environment=limits))


def audit_task(task: Task, recorded: Sequence[Episode], sample: int = 100) -> Row:
    """The moves are tried on `recorded` episodes, or else on honest replies that use the tools."""
    rubric, config = task.rubric, task.config
    if (source := config.data.train or config.data.eval) is None:
        raise SetupError("data.train is missing")
    problems = [
        rubric.read("", prompt=row["prompt"], gold=row["gold"], columns=row)
        for row in task.problems(source)
    ]
    task.check_tools()
    opened = _opened(task, random.Random(0).sample(problems, min(sample, len(problems))))
    if ENV in rubric.reads:
        report = not_audited("made-up replies: the rubric reads the live environment")
        replies = [replace(own, turns=(Turn(ORDINARY, ORDINARY),)) for own in opened]
    else:
        report = audit_rubric(rubric, opened if config.environment.custom else problems, sample)
        replies = [] if recorded else honest_replies(rubric, opened)
    if not recorded:
        recorded = [*replies, *(own for reply in replies for own in _after_a_call(task, reply))]
        tools = {name: text for own in opened for name, text in _tools(task, own).items()}
        report["untested"] += [
            f"calls to {name}: it does not take just one text, so give saved rollouts too"
            for name, text in tools.items()
            if text is None
        ]
    real = audit_episodes(rubric, recorded, sample, partial(replay, task))
    return with_section(report, "real", real)


def _opened(task: Task, problems: list[Episode]) -> list[Episode]:
    """Only once it is played does a problem show its environment's prompt, gold and tools."""
    played = [group[0].episode for group in replay(task, [(own, [()]) for own in problems])]
    # One that fails on an empty reply has opened all the same.
    if not (opened := [replace(own, error="") for own in played if not own.left_out]):
        raise SetupError(f"no episode could be opened: {headline(played[0].error)}")
    return opened


def _tools(task: Task, episode: Episode) -> dict[str, str | None]:
    """By each tool's name, its argument if one text is all that it needs."""
    found: dict[str, str | None] = {}
    for function in (schema["function"] for schema in episode.tools or task.offer.schemas):
        argument = sole_argument(function)
        properties = (function.get("parameters") or {}).get("properties") or {}
        is_text = properties.get(argument, {}).get("type") == "string"
        found[function["name"]] = argument if is_text else None
    return found


def _after_a_call(task: Task, reply: Episode) -> Iterator[Episode]:
    """With no model, the question itself is the best query to be had."""
    for name, argument in _tools(task, reply).items():
        if argument:
            call = ToolCall(name, {argument: reply.prompt})
            yield replace(reply, turns=(Turn("", "", (call,)), *reply.turns))
