"""What a request may hold, and how it becomes episodes. Every refusal names the field."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from markscheme.integrations import openrlhf
from markscheme.integrations.host import Host
from markscheme.parsers.json_numbers import as_written, spelled_number
from markscheme.parsers.transcripts.stored import read_turn, with_setting
from markscheme.types import Episode

MAX_EPISODES = 4096

Body = TypeVar("Body", bound=BaseModel)


class SentCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    arguments: dict[str, Any] = {}
    result: str | None = None
    failed: bool = False
    problem: str = ""
    id: str = ""


class SentTurn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    reply: str
    calls: list[SentCall] = []
    feedback: str = ""
    forged: bool = False


class Details(BaseModel):
    """The rest of an episode that a client has read. A later client may send more fields."""

    context: list[dict[str, Any]] = []
    tools: list[dict[str, Any]] = []
    interactive: bool = False
    left_out: str = ""
    response: str | list[dict[str, Any]] | None = None
    is_text: bool = False
    """The response was given as just the text of the turns."""


class Item(BaseModel):
    """The arguments of `read_episode`. A client that has read the episode sends `turns` instead."""

    model_config = ConfigDict(extra="forbid")

    response: Any = None
    turns: list[SentTurn] | None = None
    prompt: Any = None
    gold: Any = None
    columns: dict[str, Any] = {}
    group: str | int | None = None
    tokens: int | None = Field(default=None, ge=0, le=1 << 40)
    tool_spans: list[tuple[int, int]] | None = None
    thinking: bool = False
    results_verified: bool = True
    details: Details = Details()


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    episodes: list[Item] = Field(max_length=MAX_EPISODES)


class OpenRlhfBatch(BaseModel):
    query: list[str] = Field(max_length=MAX_EPISODES)
    prompts: list[str]
    labels: list[Any]


class SlimeSample(BaseModel):
    prompt: Any = None
    response: str
    label: Any


def read_batch(host: Host, body: bytes) -> list[Episode]:
    items = _parsed(Batch, body).episodes
    episodes = [_episode(host, item, f"episodes.{n}.") for n, item in enumerate(items)]
    if host.rubric.sorts_rows:
        host.rubric.check_rows((f"episodes.{n}", episode) for n, episode in enumerate(episodes))
    return episodes


def read_openrlhf(host: Host, body: bytes) -> list[Episode]:
    _refuse_comparing(host, "/get_reward")
    batch = _parsed(OpenRlhfBatch, body)
    for name in ("prompts", "labels"):
        if len(getattr(batch, name)) != len(batch.query):
            raise HTTPException(422, f"{name}: must have as many items as query")
    episodes = []
    for n, row in enumerate(zip(batch.query, batch.prompts, as_written(batch.labels), strict=True)):
        with _errors_in(f"query.{n}"):
            episodes.append(openrlhf.episode_of(host, *row))
    return episodes


def read_slime(host: Host, body: bytes) -> list[Episode]:
    _refuse_comparing(host, "/slime")
    sample = _parsed(SlimeSample, body)
    with _errors_in("prompt"):
        return [host.read(sample.response, sample.prompt, gold=as_written(sample.label))]


def _parsed(model: type[Body], body: bytes) -> Body:
    """Python's parser goes first, because pydantic's refuses a lone surrogate."""
    try:
        content = json.loads(body, parse_float=spelled_number)
    except RecursionError:  # 413, since the model can cause this as it can a large body
        raise HTTPException(413, "body: nested too deeply") from None
    except ValueError as error:
        raise HTTPException(422, f"body: not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise HTTPException(422, "body: must be a JSON object")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        faults = error.errors(include_input=False, include_url=False)[:10]
        named = []
        for fault in faults:
            field = ".".join(map(str, fault["loc"])) or "body"
            named.append(f"{field:.200}: {fault['msg']}")
        raise HTTPException(422, "; ".join(named)) from None


def _episode(host: Host, item: Item, place: str) -> Episode:
    if (item.response is None) == (item.turns is None):
        raise HTTPException(422, f"{place}response: give either this or turns")
    if item.tool_spans is not None and not isinstance(item.response, str):
        raise HTTPException(422, f"{place}tool_spans: the response must be a string")
    details = {name: getattr(item, name) for name in ("columns", "group", "tokens")}
    details["gold"] = as_written(item.gold)
    if item.thinking:
        details["thinking"] = True
    with _errors_in(f"{place}prompt"):
        problem = host.read("", item.prompt, **details)
    if item.turns is not None:
        turns = tuple(read_turn({**vars(t), "calls": map(vars, t.calls)}) for t in item.turns)
        with _errors_in(f"{place}details.context"):
            read = replace(with_setting(problem, vars(item.details)), turns=turns)
        response = read.text if item.details.is_text else item.details.response
        verified = item.results_verified
        return replace(read, response=response, thinking=item.thinking, results_verified=verified)
    with _errors_in(place + ("tool_spans" if item.tool_spans else "response")):
        return host.read(item.response, item.prompt, tool_spans=item.tool_spans, **details)


def _refuse_comparing(host: Host, route: str) -> None:
    if host.rubric.compares:
        why = f"{route} gets one episode at a time, and this rubric compares a group"
        raise HTTPException(400, f"{why}; use /score")


@contextmanager
def _errors_in(field: str) -> Iterator[None]:
    """Turn a failure to read `field` into a 422. Messages have too many shapes for a schema."""
    try:
        yield
    except (TypeError, ValueError, AttributeError, LookupError, RecursionError) as error:
        raise HTTPException(422, f"{field}: {error!s:.300}") from None
