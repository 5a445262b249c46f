"""markscheme serve"""

import json
import os
import socket
from typing import Annotated

import typer

from markscheme.cli import options as o
from markscheme.cli.console import fail, say


def serve(
    rubric: o.RubricArgument,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes.")] = 1,
    max_bytes: Annotated[int, typer.Option(min=1, help="The largest body.")] = 16 << 20,
    max_requests: Annotated[int, typer.Option(min=1, help="In flight, for each worker.")] = 256,
    databases: Annotated[
        str | None, typer.Option(metavar="DIR", help="The folder that holds the SQL databases.")
    ] = None,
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
    from markscheme.integrations.server.header_timeout import TimedHeaders

    options = o.rubric_options(strict, thinking=thinking, trust_results=trust_results)
    limits = {"max_bytes": max_bytes, "max_requests": max_requests, "databases": databases}
    os.environ[app.SETTINGS_VARIABLE] = json.dumps({"rubric": rubric, "options": options, **limits})
    _check_address(host, port)
    loaded = app.app_from_environment()  # a mistake in the rubric shows now, and not in each worker
    for note in loaded.state.notes:
        say(note)
    has_token = bool(os.environ.get(app.TOKEN_VARIABLE, "").strip())
    if host not in ("127.0.0.1", "localhost", "::1") and not has_token:
        say(f"warning: with no {app.TOKEN_VARIABLE} set, anyone who can reach {host} can use this")
    uvicorn.run(
        loaded if workers == 1 else f"{app.__name__}:app_from_environment",
        factory=workers > 1,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        http=TimedHeaders,
        timeout_keep_alive=75,  # longer than clients keep theirs, or requests meet a closed socket
    )


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, TypeError) as error:  # a name that cannot be encoded is a TypeError
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        fail(f"cannot listen on {host}:{port}: {reason}. Choose another --host or --port.")
