"""A short supervised start, so that a small model uses the tools often enough to be rewarded."""

from __future__ import annotations

import json
import random
from dataclasses import replace
from typing import Any

from markscheme.parsers.transcripts.conversation import plain_chat, with_parsed_arguments
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rl.config import WarmUp
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.packing import Example
from markscheme.rl.learning.policy import Policy
from markscheme.rl.recorder import Recorder
from markscheme.rl.task import Task, load_rows
from markscheme.rl.template import Template
from markscheme.scoring.rollouts import as_played, saved_episode
from markscheme.types import SetupError, ToolCall


def warm_up(settings: WarmUp, task: Task, policy: Policy, template: Template) -> float:
    """Imitate the transcripts, and give the last step's loss."""
    examples = [
        _example(row, task, template) for row in load_rows(settings.data, task.config.folder)
    ]
    if not examples:
        raise SetupError("warm_up.data holds no rows")
    learning = replace(
        task.config.learning, learning_rate=settings.learning_rate, loss="dapo", passes=1
    )
    learner, rng = Learner(policy, learning), random.Random(task.config.seed)
    for _ in range(settings.steps):
        batch = rng.sample(examples, min(settings.batch_size, len(examples)))
        loss = learner.learn(policy.world.share(batch), imitate=True)["loss"]
    return loss


def _example(row: Any, task: Task, template: Template) -> Example:
    """A transcript, tokenized just as the environment would have presented it."""
    loop = task.loop
    try:
        episode = read_episode(
            row["messages"], prompt=row.get("prompt"), columns=row, tool_format=loop.tags or "auto"
        )
        episode = as_played(episode, row)
    except (KeyError, TypeError) as error:
        raise SetupError(f"each row of warm_up.data needs `messages`: {error}") from None
    if not episode.turns:
        raise SetupError("a row of warm_up.data has no message from the assistant")
    messages = with_parsed_arguments(plain_chat(episode.context))
    if not any(message["role"] == "user" for message in messages):
        messages.append({"role": "user", "content": episode.prompt})
    if not saved_episode(row):  # a rollout's opening is the environment's already
        messages = loop.reset({"prompt": messages})
    recorder = Recorder(template, None, task.config.environment, "", loop)  # type: ignore[arg-type]
    if episode.tools and not loop.tags:
        recorder.tools = list(episode.tools)
    for number, turn in enumerate(episode.turns):
        recorder.hear(messages)
        said = turn.reply.removeprefix(recorder.opener)  # the template may have written it
        ids = template.encode(said + "".join(_written(c, task, template) for c in turn.calls))
        recorder.append(ids if turn.calls and loop.tags else [*ids, template.end_of_turn], number)
        results = [call.result or "" for call in turn.calls]
        replies = (
            [loop.tagged(results)]
            if loop.tags and results
            else [{"role": "tool", "tool_call_id": "0" * 9, "content": r} for r in results]
        )
        messages += [
            {"role": "assistant"},
            *(replies or [{"role": "user", "content": turn.feedback}]),
        ]
    places = recorder.trained_places()
    return Example(recorder.ids, places, [1.0] * len(places), [0.0] * len(places))


def _written(call: ToolCall, task: Task, template: Template) -> str:
    if task.loop.tags:
        return f"<{call.name}>{next(iter(call.arguments.values()), '')}</{call.name}>"
    body = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
    return f"\n{body}\n".join(template.call_marks).strip()
