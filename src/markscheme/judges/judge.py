"""Put one question to a judge: with tools, a second try, several votes or probabilities."""

from __future__ import annotations

from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from markscheme.background import gather, in_background
from markscheme.judges.client import Client, client_for
from markscheme.judges.failures import UNREADABLE, UnjudgeableError
from markscheme.judges.model import Model
from markscheme.judges.probabilities import expected_value
from markscheme.judges.prompts import Question, defused
from markscheme.judges.reading import read_reply
from markscheme.judges.replies import sent_back
from markscheme.parsers.transcripts.calls import make_call
from markscheme.parsers.transcripts.messages import text_of
from markscheme.tools.toolbox import Toolbox

_ONCE_MORE = "Give your own verdict now, briefly, as the JSON object and nothing else."
_VOTING_TEMPERATURE = 0.7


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
        votes = await in_background(self._with_own_tools(question))
        means = [fmean(column) for column in zip(*(values for values, _ in votes), strict=True)]
        return Judgment(means, min(votes, key=lambda vote: abs(vote[0][0] - means[0]))[1])

    async def _with_own_tools(self, question: Question) -> list[Judgment]:
        if not (self.toolbox and self.toolbox.links):
            return await self._votes(question)
        toolbox = self.toolbox.lent()
        try:
            await toolbox.connect()
            return await self._replace(toolbox=toolbox)._votes(question)
        finally:
            await toolbox.close()

    async def _votes(self, question: Question) -> list[Judgment]:
        client = client_for(self.model)
        default = _VOTING_TEMPERATURE if self.votes > 1 else 0.0
        options: dict[str, Any] = {
            "temperature": default if self.model.temperature is None else self.model.temperature
        }
        if self.model.structured:
            options["response_format"] = question.response_format()
        if self.probability and not question.listed:
            options |= {"logprobs": True, "top_logprobs": 10}
        tools = self.toolbox and [self.toolbox.schemas, self.max_steps]
        messages = question.messages()
        work = partial(self._vote, client, question, messages, options)
        votes = [client.once([messages, options, tools, n], work) for n in range(self.votes)]
        if len(votes) == 1:  # with thousands waiting, a task more for each slows the collector
            return [await votes[0]]
        return await gather(votes)

    async def _vote(
        self,
        client: Client,
        question: Question,
        messages: list[dict[str, Any]],
        options: dict[str, Any],
    ) -> Judgment:
        graded = [text for _, text in question.sections]
        messages = list(messages)
        choice = await self._with_tools(client, messages, options)
        for last_try in (False, True):
            choice = choice or await client.chat(messages, **options)
            message = choice["message"]
            if message.get("refusal") or choice.get("finish_reason") == "content_filter":
                raise UnjudgeableError("the judge refused")
            text, cut = text_of(message.get("content")), choice.get("finish_reason") == "length"
            if not cut and (reading := read_reply(text, question.options, graded, question.listed)):
                break
            if last_try:
                raise UnjudgeableError("the judge's reply was cut off twice" if cut else UNREADABLE)
            messages += [{"role": "assistant", "content": text[:1000] or "..."}]
            messages += [{"role": "user", "content": _ONCE_MORE}]
            choice = None
        assert reading is not None
        assert choice is not None
        values = [question.options[verdict] for verdict in reading.verdicts]
        expected = None
        if "logprobs" in options and (tokens := (choice.get("logprobs") or {}).get("content")):
            expected = expected_value(tokens, reading.verdicts[0], question.options)
            values = values if expected is None else [expected]
        if "logprobs" in options and expected is None:
            client.warn("gave no log-probabilities for a verdict, so probability=True is not met")
        return Judgment(values, reading.reason)

    async def _with_tools(
        self, client: Client, messages: list[dict[str, Any]], options: dict[str, Any]
    ) -> dict[str, Any] | None:
        """Add tool steps to `messages`. Gives the judge's reply if it stops of its own accord."""
        if self.toolbox is None:
            return None
        # Many servers cannot call a tool while they are held to a schema.
        free = {key: value for key, value in options.items() if key != "response_format"}
        for _ in range(self.max_steps):
            choice = await client.chat(messages, tools=self.toolbox.schemas, **free)
            if not (calls := choice["message"].get("tool_calls")):
                return choice
            calls = calls[:8]
            messages.append(sent_back({**choice["message"], "tool_calls": calls}))
            for call in calls:
                function = call.get("function") or {}
                ran = await self.toolbox.run(
                    make_call(function.get("name"), function.get("arguments"))
                )
                messages.append(
                    {
                        "role": "tool",
                        "tool_call_id": call.get("id"),
                        "content": defused(ran.result or ""),
                    }
                )
        return None
