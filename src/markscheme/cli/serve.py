"""markscheme serve"""

import json
import os
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.console import say


def serve(
    rubric: o.RubricArgument,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes.")] = 1,
    max_bytes: Annotated[int, typer.Option(min=1, help="The largest body.")] = 16 << 20,
    max_requests: Annotated[int, typer.Option(min=1, help="In flight, for each worker.")] = 256,
    strict: o.Strict = None,
    thinking: o.Thinking = False,
    trust_results: o.TrustResults = False,
) -> None:
    """Serve a rubric over HTTP. If MARKSCHEME_TOKEN is set, requests must bear it.

    The routes are /score, /get_reward for OpenRLHF, /slime and /health.
    """
    from markscheme.settings import require

    uvicorn, _ = require("uvicorn", "serve"), require("fastapi", "serve")
    from markscheme.integrations.server import app

    options = o.rubric_options(strict, thinking=thinking, trust_results=trust_results)
    limits = {"max_bytes": max_bytes, "max_requests": max_requests}
    os.environ[app.SETTINGS_VARIABLE] = json.dumps({"rubric": rubric, "options": options, **limits})
    app.app_from_environment()  # a mistake in the rubric shows here, and not in each worker
    if host not in ("127.0.0.1", "localhost", "::1") and not os.environ.get(app.TOKEN_VARIABLE):
        say(f"warning: with no {app.TOKEN_VARIABLE} set, anyone who can reach {host} can use this")
    factory = f"{app.__name__}:app_from_environment"
    uvicorn.run(
        factory,
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        timeout_keep_alive=75,
    )
