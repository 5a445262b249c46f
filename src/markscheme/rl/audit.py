"""The audit of a training config: its rubric on its data, and lazy moves with its real tools."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from markscheme.background import gather, wait_for
from markscheme.parsers.transcripts.conversation import chat_call
from markscheme.rewards.columns import ENV, IDS
from markscheme.rewards.step_rewards import headline
from markscheme.rl.config import Config
from markscheme.rl.env import Message
from markscheme.rl.episodes.offer import Offer, in_tags, sole_argument, with_ids
from markscheme.rl.episodes.rollout import Stop
from markscheme.rl.task import Task
from markscheme.scoring.audit.made_up import audit_rubric, honest_replies
from markscheme.scoring.audit.moves import Scored
from markscheme.scoring.audit.recorded import audit_episodes
from markscheme.scoring.audit.replies import ORDINARY
from markscheme.scoring.audit.report import not_audited, with_section
from markscheme.scoring.audit.rescoring import Trial, stand_in_ids
from markscheme.scoring.reading.records import Row
from markscheme.scoring.rollouts import problem_in
from markscheme.types import Episode, SetupError, ToolCall, Turn


def task_for(config: Config) -> Task:
    """The config's task with one more turn allowed.

    A lazy move may add a turn to an episode. A policy would make room for it by dropping another.
    """
    limits = replace(config.environment, max_turns=config.environment.max_turns + 1)
    return Task(replace(config, environment=limits))


def audit_task(task: Task, recorded: Sequence[Episode], sample: int = 100) -> Row:
    """Try the lazy moves on `recorded` episodes, or else on honest replies that use the tools."""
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
        recorded = list(replies)
        for reply in replies:
            recorded += _after_a_call(task, reply)
        tools: dict[str, str | None] = {}
        for episode in opened:
            tools |= _text_arguments(task, episode)
        report["untested"] += [
            f"calls to {name}: it does not take just one text, so give saved rollouts too"
            for name, text in tools.items()
            if text is None
        ]
    real = audit_episodes(rubric, recorded, sample, partial(_replay, task))
    return with_section(report, "real", real)


def _opened(task: Task, problems: list[Episode]) -> list[Episode]:
    """Run each problem with an empty reply, to learn the prompt, gold and tools that it gets."""
    played = [group[0].episode for group in _replay(task, [(own, [()]) for own in problems])]
    # An environment that raises on the empty reply has still shown those.
    if not (opened := [replace(own, error="") for own in played if not own._left_out]):
        raise SetupError(f"no episode could be opened: {headline(played[0].error)}")
    return opened


def _text_arguments(task: Task, episode: Episode) -> dict[str, str | None]:
    """For each tool, the name of its one string argument, or None if it needs anything else."""
    found: dict[str, str | None] = {}
    for function in (schema["function"] for schema in episode.tools or task.offer.schemas):
        argument = sole_argument(function)
        properties = (function.get("parameters") or {}).get("properties") or {}
        is_text = properties.get(argument, {}).get("type") == "string"
        found[function["name"]] = argument if is_text else None
    return found


def _after_a_call(task: Task, reply: Episode) -> Iterator[Episode]:
    """The reply after one call to each tool. We have no model, so the query is the question."""
    for name, argument in _text_arguments(task, reply).items():
        if argument:
            call = ToolCall(name, {argument: reply.prompt})
            yield replace(reply, turns=(Turn("", "", (call,)), *reply.turns))


def _replay(task: Task, trials: list[Trial]) -> list[list[Scored]]:
    """Run the given turns in the config's own environment, with its real tools and no model."""
    groups, tagged = [], task.offer.tags is not None
    for number, (episode, scripts) in enumerate(trials):
        prompt = list(episode.context) or episode.prompt
        problem = {"prompt": prompt, **problem_in(dict(episode.columns)), "gold": episode.gold}
        problem.pop(IDS, None)  # they belong to the original episode
        agents = [partial(_ScriptedAgent, turns, tagged) for turns in scripts]
        groups.append(task.run_group(problem, agents, f"audit-{number}"))
    played = wait_for(gather(groups))
    return [[Scored(rollout.episode, rollout.marks) for rollout in group] for group in played]


class _ScriptedAgent:
    """Gives each of `turns` in order, and empty replies after them."""

    thinking = False
    span = call_format = None

    def __init__(self, turns: Sequence[Turn], tagged: bool, offer: Offer) -> None:
        self.tagged, self.has_tools = tagged, bool(offer.tools)
        self.sampled_ids: list[int] = []
        self._turns = enumerate(turns, 1)

    async def generate(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        number, turn = next(self._turns, (0, Turn("", "")))
        message: Message = {"role": "assistant", "content": turn.text}
        if turn.calls and self.tagged:  # a turn ends at its first closing tag
            message["content"] = turn.reply + in_tags(turn.calls[0])
        elif turn.calls and self.has_tools:
            calls = [chat_call(call, call.id) for call in with_ids(turn.calls, number)]
            message |= {"content": turn.reply, "tool_calls": calls}
        self.sampled_ids += stand_in_ids(message["content"])
        return message, "max_tokens" if turn.stop in ("max_tokens", "max_length") else "done"
