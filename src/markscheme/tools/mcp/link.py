"""Share sessions with an MCP server among episodes, and restart the server when it dies."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markscheme.background import Slots, in_background, usable_cores
from markscheme.settings import check_known, require
from markscheme.tools.lane import Lane
from markscheme.tools.mcp.server import McpServer, needs_folder, secrets, title
from markscheme.tools.tool import Arguments, Tool
from markscheme.types import OutageError, SetupError

if TYPE_CHECKING:
    from markscheme.tools.mcp.connection import Connection

_RECONNECT_SECONDS = 10
"""How long a URL that has worked is tried again, since we cannot restart its server."""
_STARTING = Slots(2 * usable_cores())
"""Bounds how many commands start at once. More would make each other miss their time limit."""


class Link:
    """A run's connections to one server: one that is shared, or one for each episode."""

    def __init__(self, server: McpServer) -> None:
        require("mcp", "mcp")
        secrets(server)  # so that a missing variable is reported now
        self.server = server
        self.listed: list[Any] | None = None
        """Its tools, once it has started. They stay the same for the whole run."""
        self._open: set[Connection] = set()
        self._shared: asyncio.Task[Connection] | None = None

    async def connection(self, folder: str) -> Connection:
        """A connection that has just answered. Callers that find it dead share one restart."""
        if self.server.per_episode:
            return await self._start(folder)
        if (known := self._shared) is not None and known.done():
            if not known.exception():
                if await known.result().answers():
                    return known.result()
                await self.end(known.result())
            if self._shared is known:
                self._shared = None
        self._shared = self._shared or asyncio.create_task(self._start(folder))
        return await asyncio.shield(self._shared)

    async def _start(self, folder: str) -> Connection:
        wait = min(_RECONNECT_SECONDS, self.server.start_timeout) if self.server.url else 0
        deadline = time.monotonic() + wait
        while True:
            try:
                return await self._start_once(folder)
            except OutageError as error:
                if self.listed is None:
                    raise SetupError(str(error)) from None
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.5)

    async def _start_once(self, folder: str) -> Connection:
        from markscheme.tools.mcp.connection import Connection

        async with _STARTING.one() if self.server.command else nullcontext():
            self._open.add(connection := Connection(self.server, folder))
            try:
                await connection.started()
            except BaseException:
                await self.end(connection)
                raise
        if self.listed is None:
            self.listed = connection.listed
        return connection

    async def end(self, connection: Connection) -> None:
        await connection.close()
        self._open.discard(connection)

    async def close(self) -> None:
        await in_background(self._close())

    async def _close(self) -> None:
        starting, self._shared = self._shared, None
        if starting:
            starting.cancel()
        await asyncio.gather(*map(self.end, list(self._open)))


def lasting_link(server: McpServer) -> Link:
    """A link that lasts as long as the process, since a judge is not told when a run ends."""
    return _link(server, os.getpid())


@cache
def _link(server: McpServer, process: int) -> Link:
    return Link(server)


class Lease:
    """One episode's use of a server.

    It keeps the session of its first call. A restarted server has lost what the episode did, so
    going on with it would blame the model for that.
    """

    def __init__(self, link: Link, folder: Callable[[], Path] | None) -> None:
        if needs_folder(link.server) and folder is None:
            raise SetupError(f"{title(link.server)}: only an environment has a folder to give")
        self.link = link
        self._folder = folder if needs_folder(link.server) else None
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()

    async def tools(self) -> list[Tool]:
        if self.link.listed is None:
            await self.connect()
            if not self.link.server.per_episode:
                # The episode has no state there yet, so any session will do.
                self._connection = None
        return [
            _ServedTool(
                t.name, t.description or "", t.input_schema, partial(self._call, t.name), self
            )
            for t in self.link.listed or ()
        ]

    async def chosen(self) -> list[Tool]:
        tools, names = {tool.name: tool for tool in await self.tools()}, self.link.server.tools
        for name in names or ():
            check_known(name, tools, f"{title(self.link.server)} has no tool")
        return [tools[name] for name in (tools if names is None else names)]

    async def connect(self) -> None:
        async with self._connecting:
            if self._connection is None:
                folder = str(self._folder()) if self._folder else ""
                self._connection = await in_background(self.link.connection(folder))

    async def _call(self, name: str, arguments: Arguments, seconds: float) -> str:
        assert self._connection is not None
        return await in_background(self._connection.call(name, arguments, seconds))

    async def close(self) -> None:
        if self._connection and self.link.server.per_episode:
            await in_background(self.link.end(self._connection))


@dataclass(frozen=True)
class _ServedTool(Tool):
    """A server's tool. The connection applies the time limit, so that queueing does not count."""

    lease: Lease

    def __post_init__(self) -> None:
        pass

    async def _prepare(self) -> None:
        await self.lease.connect()

    async def _run(self, arguments: Arguments, lane: Lane | None, seconds: float) -> Any:
        from referencing.exceptions import Unresolvable

        with suppress(SetupError, Unresolvable):  # what we cannot check, the server will
            arguments = self._checked(arguments)
        return await self.call(arguments, seconds)
