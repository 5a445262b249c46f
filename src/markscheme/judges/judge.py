"""Put one question to a judge, with any tools and votes, and read its verdict."""

from __future__ import annotations

from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from markscheme.background import gather, in_background
from markscheme.judges.assistant_messages import sent_back
from markscheme.judges.client import Client, client_for
from markscheme.judges.failures import UNREADABLE, UnjudgeableError
from markscheme.judges.model import Model
from markscheme.judges.probabilities import expected_value
from markscheme.judges.prompts import Question, defused
from markscheme.judges.reading import Reading, read_reply
from markscheme.parsers.transcripts.calls import make_call
from markscheme.parsers.transcripts.messages import text_of
from markscheme.tools.toolbox import Toolbox

_ONCE_MORE = "Give your own verdict now, briefly, as the JSON object and nothing else."
_VOTING_TEMPERATURE = 0.7
_CALLS_PER_STEP = 8


class Judgment(NamedTuple):
    values: list[float]
    reason: str


class Judge(NamedTuple):
    model: Model
    votes: int = 1
    probability: bool = False
    toolbox: Toolbox | None = None
    max_steps: int = 3

    async def ask(self, question: Question) -> Judgment:
        """The mean over the votes, with the reason of the vote that is nearest to it."""
        votes = await in_background(self._votes_with_tools_connected(question))
        # A vote from the cache is a plain list, so its fields are read by position.
        means = [fmean(column) for column in zip(*(values for values, _ in votes), strict=True)]
        _, reason = min(votes, key=lambda vote: abs(vote[0][0] - means[0]))
        return Judgment(means, reason)

    async def _votes_with_tools_connected(self, question: Question) -> list[Judgment]:
        if not (self.toolbox and self.toolbox.links):
            return await self._votes(question)
        toolbox = self.toolbox.for_episode()
        try:
            await toolbox.connect()
            return await self._replace(toolbox=toolbox)._votes(question)
        finally:
            await toolbox.close()

    async def _votes(self, question: Question) -> list[Judgment]:
        client = client_for(self.model)
        if (temperature := self.model.temperature) is None:
            temperature = _VOTING_TEMPERATURE if self.votes > 1 else 0.0
        options: dict[str, Any] = {"temperature": temperature}
        if self.model.structured:
            options["response_format"] = question.response_format()
        if self.probability and not question.listed:
            options |= {"logprobs": True, "top_logprobs": 10}
        tools = [self.toolbox.schemas, self.max_steps] if self.toolbox else None
        messages = question.messages()
        work = partial(self._vote, client, question, messages, options)
        votes = [client.once([messages, options, tools, n], work) for n in range(self.votes)]
        if len(votes) == 1:  # thousands may be waiting, and extra tasks slow garbage collection
            return [await votes[0]]
        return await gather(votes)

    async def _vote(
        self,
        client: Client,
        question: Question,
        messages: list[dict[str, Any]],
        options: dict[str, Any],
    ) -> Judgment:
        messages = list(messages)
        choice = await self._tool_steps(client, messages, options)
        if choice is None:
            choice = await client.chat(messages, **options)
        if (reading := _read(choice, question)) is None:
            said = text_of(choice["message"].get("content"))
            messages.append({"role": "assistant", "content": said[:1000] or "..."})
            messages.append({"role": "user", "content": _ONCE_MORE})
            choice = await client.chat(messages, **options)
            reading = _read(choice, question)
        if reading is None:
            was_cut = choice.get("finish_reason") == "length"
            raise UnjudgeableError("the judge's reply was cut off twice" if was_cut else UNREADABLE)
        if "logprobs" in options:
            tokens = (choice.get("logprobs") or {}).get("content") or []
            if (mean := expected_value(tokens, reading.verdicts[0], question.options)) is not None:
                return Judgment([mean], reading.reason)
            client.warn("gave no log-probabilities for a verdict, so probability=True is not met")
        return Judgment([question.options[verdict] for verdict in reading.verdicts], reading.reason)

    async def _tool_steps(
        self, client: Client, messages: list[dict[str, Any]], options: dict[str, Any]
    ) -> dict[str, Any] | None:
        """Run the judge's tool calls, adding them to `messages`. Return its reply once it makes
        none.

        None means that it has no tools, or was still calling them after `max_steps`.
        """
        if self.toolbox is None:
            return None
        # Many servers cannot call a tool while they are held to a schema.
        free = {key: value for key, value in options.items() if key != "response_format"}
        for _ in range(self.max_steps):
            choice = await client.chat(messages, tools=self.toolbox.schemas, **free)
            if not (calls := choice["message"].get("tool_calls")):
                return choice
            calls = calls[:_CALLS_PER_STEP]
            messages.append(sent_back({**choice["message"], "tool_calls": calls}))
            for call in calls:
                function = call.get("function") or {}
                made = make_call(function.get("name"), function.get("arguments"))
                result = defused((await self.toolbox.run(made)).result or "")
                messages.append({"role": "tool", "tool_call_id": call.get("id"), "content": result})
        return None


def _read(choice: dict[str, Any], question: Question) -> Reading | None:
    """The verdict, or None if the reply is unclear or was cut off. A refusal raises."""
    message, ending = choice["message"], choice.get("finish_reason")
    if message.get("refusal") or ending == "content_filter":
        raise UnjudgeableError("the judge refused")
    if ending == "length":
        return None
    graded = [text for _, text in question.sections]
    return read_reply(text_of(message.get("content")), question.options, graded, question.listed)
