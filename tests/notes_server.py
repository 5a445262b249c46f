"""An MCP server for the tests. With a port, it serves HTTP on loopback; else stdio."""

import os
import sys
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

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


@server.tool()
async def wait(seconds: float) -> str:
    await anyio.sleep(seconds)
    return "waited"


@server.tool()
def save(text: str) -> None:
    Path(os.environ["NOTES"]).write_text(text)


if len(sys.argv) > 1:
    server.run(
        "streamable-http",
        host="127.0.0.1",
        port=int(sys.argv[1]),
        stateless_http="stateless" in sys.argv,
    )
else:
    server.run()
