"""How to reach an MCP server."""

from __future__ import annotations

import os
from dataclasses import field, replace
from pathlib import Path
from string import Template
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from markscheme.settings import settings
from markscheme.types import SetupError

FOLDER = "{folder}"


@settings
class McpServer:
    """An MCP server: a `command` to start and speak to over stdio, or a `url`."""

    command: tuple[str, ...] = ()
    """`{folder}` in it stands for an empty folder of the episode's own."""
    url: str = ""
    tools: tuple[str, ...] | None = None
    """The names of those to offer. By default, all."""
    per_episode: bool = False
    """Start the command, or open a session at the URL, for each episode. Else all share one."""
    env: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    """For the command, which inherits only PATH, HOME and the like. `$NAME` is our own variable."""
    headers: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    """For the URL, with `$NAME` likewise."""
    cwd: str = ""
    """Where the command runs. In a TOML file, it starts from that file's folder."""
    start_timeout: Annotated[float, Field(gt=0)] = field(default=60, repr=False)

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either a command or a url")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("the url must look like http://localhost:8000/mcp")
        if (self.url and self.env) or (self.command and self.headers):
            raise ValueError("env is for a command, and headers are for a url")
        if needs_folder(self) and not self.per_episode:
            raise ValueError(f"{FOLDER} needs per_episode = true")


def needs_folder(server: McpServer) -> bool:
    return any(FOLDER in part for part in (*server.command, *server.env.values(), server.cwd))


def title(server: McpServer) -> str:
    """Its name for saved messages, without the arguments or the query, which may hold a key."""
    url = urlsplit(server.url)
    where = url.netloc.rpartition("@")[2] + url.path if server.url else server.command[0]
    return f"the MCP server `{where}`"


def from_folder(server: McpServer, folder: Path) -> McpServer:
    """The server with its `cwd` taken relative to `folder`, where its TOML file is."""
    if server.url or FOLDER in server.cwd:
        return server
    return replace(server, cwd=str(folder / server.cwd))


def secrets(server: McpServer) -> dict[str, str]:
    """Its `env` or `headers`, with our variables filled in."""
    given = server.env or server.headers
    try:
        values = {name: Template(text).substitute(os.environ) for name, text in given.items()}
    except KeyError as error:
        raise SetupError(f"an MCP server needs the variable {error}, which is not set") from None
    except ValueError:
        raise SetupError("in an MCP server's env and headers, write a plain $ as $$") from None
    for name in server.headers:
        values[name] = text = values[name].strip()
        if not (text.isascii() and text.isprintable()):  # the client's error would quote it
            raise SetupError(f"an MCP server's header {name} has a character that cannot be sent")
    return values
