"""The routes. A request holds only text and data: the rubric is fixed when the server starts."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field

from markscheme.integrations import openrlhf
from markscheme.integrations.host import Host
from markscheme.integrations.server.guard import Guard
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.types import Episode, Marks, SetupError, Turn

SETTINGS_VARIABLE = "MARKSCHEME_SERVE"
TOKEN_VARIABLE = "MARKSCHEME_TOKEN"


class Item(BaseModel):
    """The arguments of `read_episode`. A client that has read the episode sends `turns` instead."""

    model_config = ConfigDict(extra="forbid")

    response: Any = None
    turns: list[Turn] | None = None
    prompt: Any = None
    gold: Any = None
    columns: dict[str, Any] = {}
    group: str | int | None = None
    tokens: int | None = Field(default=None, ge=0)
    tool_spans: list[tuple[int, int]] | None = None
    thinking: bool = False
    results_verified: bool = True


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    episodes: list[Item] = Field(max_length=4096)


class OpenRlhfBatch(BaseModel):
    query: list[str] = Field(max_length=4096)
    prompts: list[str]
    labels: list[Any]


class SlimeSample(BaseModel):
    prompt: Any = None
    response: str
    label: Any


def create_app(
    rubric: RubricSource,
    token: str | None = None,
    max_bytes: int = 16 << 20,
    max_requests: int = 256,
) -> FastAPI:
    host = Host(rubric, whole_groups=True)
    app = FastAPI(title="markscheme", docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, max_bytes=max_bytes, max_requests=max_requests)

    async def marked(read: Callable[[], Sequence[Episode]]) -> list[Marks]:
        try:
            if host.rubric.waits:
                return await host.rubric.ascore_batch(await asyncio.to_thread(read))
            return await asyncio.to_thread(lambda: host.rubric.score_batch(read()))
        except SetupError as error:
            raise HTTPException(422, ascii(str(error))[1:-1]) from None

    @app.exception_handler(RequestValidationError)
    def name_the_field(_: Request, error: RequestValidationError) -> Response:
        faults = (
            f"{'.'.join(map(str, e['loc'][1:] or e['loc']))}: {e['msg']}"
            for e in error.errors()[:10]
        )
        return _json({"detail": "; ".join(faults)}, 422)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/rubric")
    async def describe() -> Response:
        levels = {reward.name: reward.level for reward in host.rubric.rewards}
        return _json(
            {"levels": levels, "needs_gold": host.rubric.needs_gold, "reading": host.rubric.reading}
        )

    @app.post("/score")
    async def score(batch: Batch) -> Response:
        items = list(enumerate(batch.episodes))
        marks = await marked(
            lambda: [_reading(f"episodes.{n}", _episode, host, item) for n, item in items]
        )
        return _json({"results": list(map(_result, marks))})

    @app.post("/get_reward")
    async def for_openrlhf(batch: OpenRlhfBatch) -> Response:
        if not len(batch.query) == len(batch.prompts) == len(batch.labels):
            raise HTTPException(422, "query, prompts and labels must be of one length")
        columns = batch.query, batch.prompts, batch.labels
        return _json(
            openrlhf.as_reply(
                await marked(lambda: _reading("query", openrlhf.episodes_of, host, *columns))
            )
        )

    @app.post("/slime")
    async def for_slime(sample: SlimeSample) -> float:
        item = Item(response=sample.response, prompt=sample.prompt, gold=sample.label)
        (marks,) = await marked(lambda: [_reading("prompt", _episode, host, item)])
        return marks.reward or 0.0

    return app


def app_from_environment() -> FastAPI:
    """For uvicorn's workers, which are separate processes."""
    settings = json.loads(os.environ[SETTINGS_VARIABLE])
    rubric = load_rubric(settings.pop("rubric")).replace(**settings.pop("options"))
    return create_app(rubric, os.environ.get(TOKEN_VARIABLE), **settings)


def _episode(host: Host, item: Item) -> Episode:
    if (item.response is None) == (item.turns is None):
        raise ValueError("response is required, unless turns are given in its place")
    details = {
        name: getattr(item, name)
        for name in ("prompt", "gold", "columns", "group", "tokens", "tool_spans")
    }
    episode = host.rubric.read(
        item.response or "", **details | ({"thinking": True} if item.thinking else {})
    )
    if item.turns is None:
        return episode
    return replace(
        episode,
        turns=tuple(item.turns),
        thinking=item.thinking,
        results_verified=item.results_verified,
    )


def _reading(field: str, read: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except (TypeError, ValueError, AttributeError, LookupError, RecursionError) as error:
        raise HTTPException(422, f"{field}: {ascii(str(error))[1:-1]}") from None


def _result(marks: Marks) -> dict[str, Any]:
    result = asdict(marks)
    for score in (
        *result["scores"].values(),
        *(s for each in result["turn_scores"].values() for s in each),
    ):
        score["error"] = score["error"] and score["reason"]  # a traceback would show our files
    return {"reward": marks.reward, **result}


def _json(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content, default=asdict), status, media_type="application/json")
