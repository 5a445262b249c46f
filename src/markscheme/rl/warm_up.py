"""A few steps of SFT first, so that a small model uses the tools often enough to be rewarded."""

from __future__ import annotations

import random
from dataclasses import replace
from typing import Any

from markscheme.parsers.replies import open_thought
from markscheme.parsers.transcripts.conversation import chat_call, plain_chat, with_parsed_arguments
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rl.config import WarmUp
from markscheme.rl.episodes.offer import Offer, in_tags, with_ids
from markscheme.rl.episodes.recorder import Recorder, forced_closer
from markscheme.rl.episodes.template import Template
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.packing import Example
from markscheme.rl.learning.policy import Policy
from markscheme.rl.task import Task
from markscheme.scoring.rollouts import as_played, saved_episode
from markscheme.tools.mcp.server import needs_folder
from markscheme.types import SetupError, Turn


def warm_up(settings: WarmUp, task: Task, policy: Policy, template: Template) -> None:
    examples = [_example(row, task, template) for row in task.transcripts]
    if not examples:
        raise SetupError("warm_up.data holds no rows")
    learning = replace(task.config.learning, loss="dapo", passes=1)  # the mean over all tokens
    learner, rng = Learner(policy, learning), random.Random(task.config.seed)
    for _ in range(settings.steps):
        batch = rng.sample(examples, min(settings.batch_size, len(examples)))
        learner.learn(policy.world.share(batch), settings.learning_rate, supervised=True)


def _example(row: Any, task: Task, template: Template) -> Example:
    """A transcript, tokenized just as the environment would have presented it."""
    offer = task.offer
    try:
        episode = read_episode(
            row["messages"], prompt=row.get("prompt"), columns=row, tool_format=offer.tags or "auto"
        )
        episode = as_played(episode, row)
    except (KeyError, TypeError) as error:
        raise SetupError(f"each row of warm_up.data needs `messages`: {error}") from None
    if not episode.turns:
        raise SetupError("a row of warm_up.data has no message from the assistant")
    messages = with_parsed_arguments(plain_chat(episode.context))
    if not any(message["role"] == "user" for message in messages):
        messages.append({"role": "user", "content": episode.prompt})
    if not saved_episode(row):  # a saved rollout has the system prompt and examples already
        messages = offer.opening(messages)
    if episode.tools and not offer.tags:
        offer = Offer(offer.settings, episode.tools, tagged=False)
    elif any(map(needs_folder, offer.settings.mcp)) and not saved_episode(row):
        raise SetupError(
            "with a server in `{folder}`, warm_up.data needs rollouts or their `tools`"
        )
    recorder = Recorder(template, None, offer.settings, "", offer)  # type: ignore[arg-type]
    for number, turn in enumerate(episode.turns, 1):
        calls = with_ids(turn.calls, number)
        recorder.append_prompt(messages)
        recorder.append(_turn_ids(replace(turn, calls=calls), recorder, offer), trained=True)
        made = [] if offer.tags else [chat_call(call, call.id) for call in calls]
        messages.append({"role": "assistant", "tool_calls": made})
        messages += offer.results(calls) if calls else [{"role": "user", "content": turn.feedback}]
    indices = recorder.loss_indices()
    return Example(recorder.ids, indices, [1.0] * len(indices), [0.0] * len(indices))


def _turn_ids(turn: Turn, recorder: Recorder, offer: Offer) -> list[int]:
    """The tokens that the model would have to sample for the turn to be read back as it is."""
    template = recorder.template
    said = turn.reply.removeprefix(recorder.opener)  # the template may have written it
    # gpt-oss writes in named channels: the final one for a reply, and analysis before a call.
    if (family := template.channels) and not said.startswith("<|"):
        if offer.tags or not turn.calls:
            said = family.thinking[0].closer + said
        elif said:
            said = f"{family.thinking[0].opener}<|message|>{said}{family.continues[0]}"
    if not turn.calls:
        if said == turn.reply and open_thought(recorder.opener + said):
            said = forced_closer(recorder.opener) + said  # or the answer would be only a thought
        return [*template.encode(said), template.end_of_turn]
    said += forced_closer(recorder.opener + said)  # a call within the thinking would not be run
    if not offer.tags:
        return [*template.encode(said + template.calls.written(turn.calls)), template.calls.end]
    return template.encode(said + "".join(map(in_tags, turn.calls)))
