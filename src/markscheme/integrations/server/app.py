"""The routes. A request holds only text and data: the rubric is fixed when the server starts."""

import json
import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response

from markscheme.background import compute, end_with_parent
from markscheme.integrations import openrlhf
from markscheme.integrations.host import Host
from markscheme.integrations.server import requests, wire
from markscheme.integrations.server.guard import Guard
from markscheme.integrations.server.replies import as_json, reply_with
from markscheme.rewards.loading import RubricSource, load_rubric
from markscheme.rewards.sql import serving
from markscheme.rewards.tally import Watch
from markscheme.types import Episode, Marks, SetupError

SETTINGS_VARIABLE = "MARKSCHEME_SERVE"
TOKEN_VARIABLE = "MARKSCHEME_TOKEN"


def create_app(
    rubric: RubricSource,
    token: str | None = None,
    max_bytes: int = 16 << 20,
    max_requests: int = 256,
    databases: str | Path | None = None,
) -> FastAPI:
    """`databases` is the folder of SQL databases, for the rewards that name none themselves."""
    host = Host(rubric, whole_groups=True)
    watch = Watch(logging.getLogger("markscheme.server").warning)
    app = FastAPI(title="markscheme", openapi_url=None)
    with serving(databases):
        app.state.notes = host.rubric.check_setup()
    app.add_middleware(Guard, token=token, max_bytes=max_bytes, max_requests=max_requests)

    async def scored(
        request: Request,
        read: Callable[[Host, bytes], list[Episode]],
        write: Callable[[list[Marks]], object],
        abstains: bool = False,
    ) -> Response:
        # A browser lets any web page post the other types here, with no CORS check.
        if not request.headers.get("Content-Type", "").lower().startswith("application/json"):
            raise HTTPException(415, "Content-Type: must be application/json")
        body = await request.body()

        async def work() -> object:
            try:
                if host.rubric.waits:
                    marks = await host.rubric.ascore_batch(await compute(lambda: read(host, body)))
                else:
                    marks = await compute(lambda: host.rubric.score_batch(read(host, body)))
            except SetupError as error:
                # A wrong key, say. It is a 4xx, as clients would retry a 5xx and then abstain.
                watch.note("the rubric cannot score", str(error))
                raise HTTPException(424, f"the server's rubric cannot score: {error}") from None
            for each in marks:
                watch.add([each], as_zero=not abstains)
            return write(marks)

        with serving(databases):
            return await reply_with(request, work())

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return as_json({"detail": error.detail}, error.status_code)

    @app.get("/health")
    async def health() -> Response:
        return as_json({"status": "ok"})

    @app.get("/rubric")
    async def describe() -> Response:
        return as_json({**_description(host), "max_bytes": max_bytes})

    @app.post("/score")
    async def score(request: Request) -> Response:
        def results(marks: list[Marks]) -> object:
            return {"results": list(map(wire.write_marks, marks))}

        return await scored(request, requests.read_batch, results, abstains=True)

    @app.post("/get_reward")
    async def for_openrlhf(request: Request) -> Response:
        return await scored(request, requests.read_openrlhf, partial(openrlhf.as_reply, host))

    @app.post("/slime")
    async def for_slime(request: Request) -> Response:
        return await scored(request, requests.read_slime, lambda marks: marks[0].reward or 0.0)

    return app


def app_from_environment() -> FastAPI:
    """For uvicorn's workers, which are separate processes."""
    end_with_parent()  # or a worker would keep the port after its parent is killed
    settings = json.loads(os.environ[SETTINGS_VARIABLE])
    rubric = load_rubric(settings.pop("rubric")).replace(**settings.pop("options"))
    return create_app(rubric, os.environ.get(TOKEN_VARIABLE), **settings)


def _description(host: Host) -> dict[str, Any]:
    """What a client needs to read episodes as we would, and to stand in for our scores."""
    rubric, parts = host.rubric, {}
    for reward in rubric.rewards:
        # Released clients know two levels only.
        level = "turn" if reward.level == "turn" else "episode"
        parts[reward.name] = {"level": level, "weight": reward.weight, "worst": reward.worst}
        if reward.level == "both":
            parts[reward.name]["turns_too"] = True
    return {
        "parts": parts,
        "reading": wire.write_reading(rubric.reading),
        "needs_gold": rubric.needs_gold,
        "compares": rubric.compares,
        "checks_answer": rubric.checks_answer,
        "reads": sorted(rubric.reads),
        "takes_details": True,
    }
