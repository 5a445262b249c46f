"""An MCP server for the tests. With a port, it serves HTTP on loopback; else stdio."""

import os
import sys
import time
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

server, notes = MCPServer("notes"), []


@server.tool()
def add(note: str, times: int = 1) -> str:
    """Keep a note, and give all of them."""
    if not note:
        raise ToolError("a note cannot be empty")
    notes.extend([note] * times)
    return " ".join(notes)


@server.tool()
def pid() -> int:
    return os.getpid()


def begin(tool):
    """Tell a test that the call has reached us."""
    if folder := os.environ.get("BEGUN"):
        Path(folder, tool).touch()


@server.tool()
async def wait(seconds: float) -> str:
    begin("wait")
    await anyio.sleep(seconds)
    return "waited"


@server.tool()
async def block(seconds: float) -> str:
    begin("block")
    time.sleep(seconds)
    return "done"


@server.tool()
def spell(word: Annotated[str, Field(pattern=r"^\p{L}+$")]) -> str:
    return " ".join(word)


@server.tool()
def save(text: str) -> None:
    Path(os.environ["NOTES"]).write_text(text)


if sys.argv[1:] and sys.argv[1].isdigit():
    server.run(
        "streamable-http",
        host="127.0.0.1",
        port=int(sys.argv[1]),
        stateless_http="stateless" in sys.argv,
    )
else:
    server.run()
