"""Play given turns in a config's own environment, with its real tools and no model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from markscheme.background import gather, wait_for
from markscheme.parsers.transcripts.conversation import chat_call
from markscheme.rewards.columns import IDS
from markscheme.rl.env import Message
from markscheme.rl.offer import in_tags, with_ids
from markscheme.rl.rollout import Offered, Stop
from markscheme.rl.task import Task
from markscheme.scoring.audit import stand_in_ids
from markscheme.scoring.moves import Scored
from markscheme.scoring.rescoring import Trial
from markscheme.scoring.rollouts import problem_in
from markscheme.types import Turn


def replay(task: Task, trials: list[Trial]) -> list[list[Scored]]:
    groups = []
    for number, (episode, each) in enumerate(trials):
        asked = list(episode.context) or episode.prompt
        problem = {"prompt": asked, **problem_in(dict(episode.columns)), "gold": episode.gold}
        problem.pop(IDS, None)  # those of the episode as it was
        speakers = [partial(_Script, turns, task.offer.tags is not None) for turns in each]
        groups.append(task.play_group(problem, speakers, f"audit-{number}"))
    played = wait_for(gather(groups))
    return [[Scored(rollout.episode, rollout.marks) for rollout in group] for group in played]


class _Script:
    """It says each turn in order, and then nothing."""

    thinking = False
    span = call_format = None

    def __init__(self, turns: Sequence[Turn], tagged: bool, offered: Offered) -> None:
        self.tagged, self.has_tools = tagged, bool(offered.tools)
        self.sampled_ids: list[int] = []
        self._turns = enumerate(turns, 1)

    async def speak(self, messages: list[Message]) -> tuple[Message | None, Stop]:
        number, turn = next(self._turns, (0, Turn("", "")))
        message: Message = {"role": "assistant", "content": turn.text}
        if turn.calls and self.tagged:  # a turn ends at its first closing tag
            message["content"] = turn.reply + in_tags(turn.calls[0])
        elif turn.calls and self.has_tools:
            made = [chat_call(call, call.id) for call in with_ids(turn.calls, number)]
            message |= {"content": turn.reply, "tool_calls": made}
        self.sampled_ids += stand_in_ids(message["content"])
        return message, "max_tokens" if turn.stop in ("max_tokens", "max_length") else "done"
