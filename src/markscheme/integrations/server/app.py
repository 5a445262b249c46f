"""The routes. A request holds only text and data: the rubric is fixed when the server starts."""

import asyncio
import json
import os
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response

from markscheme.integrations import openrlhf
from markscheme.integrations.host import Host
from markscheme.integrations.server import requests, wire
from markscheme.integrations.server.failures import FailureLog
from markscheme.integrations.server.guard import Guard
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.types import Episode, Marks, SetupError

SETTINGS_VARIABLE = "MARKSCHEME_SERVE"
TOKEN_VARIABLE = "MARKSCHEME_TOKEN"


def create_app(
    rubric: RubricSource,
    token: str | None = None,
    max_bytes: int = 16 << 20,
    max_requests: int = 256,
) -> FastAPI:
    host, failures = Host(rubric, whole_groups=True), FailureLog()
    app = FastAPI(title="markscheme", openapi_url=None)
    app.add_middleware(Guard, token=token, max_bytes=max_bytes, max_requests=max_requests)

    async def marked(request: Request, read: Callable[[Host, bytes], list[Episode]]) -> list[Marks]:
        # A web page can post any other type to this machine without the browser asking first.
        if not request.headers.get("Content-Type", "").lower().startswith("application/json"):
            raise HTTPException(415, "Content-Type: must be application/json")
        body = await request.body()
        try:
            if host.rubric.waits:
                marks = await host.rubric.ascore_batch(await asyncio.to_thread(read, host, body))
            else:
                marks = await asyncio.to_thread(lambda: host.rubric.score_batch(read(host, body)))
        except SetupError as error:
            # Such as a judge's wrong key. After a 5xx, clients would try again and then abstain.
            failures.note("the rubric cannot score", str(error))
            raise HTTPException(424, f"the server's rubric cannot score: {error}") from None
        failures.add(marks)
        return marks

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return _json({"detail": error.detail}, error.status_code)

    @app.get("/health")
    async def health() -> Response:
        return _json({"status": "ok"})

    @app.get("/rubric")
    async def describe() -> Response:
        return _json({**_description(host), "max_bytes": max_bytes})

    @app.post("/score")
    async def score(request: Request) -> Response:
        marks = await marked(request, requests.read_batch)
        return _json({"results": list(map(wire.write_marks, marks))})

    @app.post("/get_reward")
    async def for_openrlhf(request: Request) -> Response:
        return _json(openrlhf.as_reply(host, await marked(request, requests.read_openrlhf)))

    @app.post("/slime")
    async def for_slime(request: Request) -> Response:
        (marks,) = await marked(request, requests.read_slime)
        return _json(marks.reward or 0.0)

    return app


def app_from_environment() -> FastAPI:
    """For uvicorn's workers, which are separate processes."""
    settings = json.loads(os.environ[SETTINGS_VARIABLE])
    rubric = load_rubric(settings.pop("rubric")).replace(**settings.pop("options"))
    return create_app(rubric, os.environ.get(TOKEN_VARIABLE), **settings)


def _description(host: Host) -> dict[str, Any]:
    """What a client needs to read episodes as we would, and to stand in for our scores."""
    parts = {
        reward.name: {"level": reward.level, "weight": reward.weight, "worst": reward.worst}
        for reward in host.rubric.rewards
    }
    facts = {"needs_gold": host.rubric.needs_gold, "compares": host.compares}
    return {"parts": parts, "reading": wire.write_reading(host.rubric.reading), **facts}


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, since UTF-8 cannot carry a lone surrogate."""
    return Response(json.dumps(content), status, media_type="application/json")
