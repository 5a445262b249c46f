"""One session with an MCP server, through the official SDK. It lives on the shared loop."""

from __future__ import annotations

import asyncio
import atexit
import json
import os
import sys
import tempfile
from contextlib import AsyncExitStack, nullcontext, suppress
from pathlib import Path
from shutil import which
from typing import IO, Any

import anyio
import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from markscheme.background import gather, ignore_exception, wait_for
from markscheme.tools.lane import LateError, StuckError
from markscheme.tools.mcp.server import FOLDER, McpServer, secrets, title
from markscheme.types import OutageError

_UNAVAILABLE = (401, 403, 429, 502, 503, 504)
"""The SDK would report these statuses as it does a tool's own error."""
_Call = asyncio.Task[str]
_QUOTED_LOG = 500
_open: set[Connection] = set()


class Connection:
    """A session. The SDK must be entered and left in one task, so `_hold` runs as its own."""

    def __init__(self, server: McpServer, folder: str) -> None:
        self.server, self._folder = server, folder
        self._secrets = secrets(server)
        self.listed: list[mcp.types.Tool] = []
        self._client: mcp.Client | None = None
        self._cause, self._has_session = "it was closed", False
        self._calls: set[_Call] = set()
        self._is_blocked = False
        # Calls to a command are sent one at a time. Over a network, that would be too slow.
        self._sending = asyncio.Lock() if server.command else nullcontext()
        self._settled = asyncio.Event()  # set once it has started, or has failed to
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + server.start_timeout)
        self._holder = asyncio.create_task(self._hold())
        _open.add(self)

    async def started(self) -> None:
        await self._settled.wait()
        if self._client is None or self._is_blocked:
            raise OutageError(f"{title(self.server)} cannot be used: {self._cause}")

    async def answers(self) -> bool:
        """Whether the server is alive, which the SDK learns only by asking it something."""
        await self._settled.wait()
        with anyio.move_on_after(self.server.start_timeout):
            return await self._probe()
        return bool(self._calls)  # it is only busy, and those calls have their own limit

    async def _probe(self) -> bool:
        if self._client is None:
            return False
        try:
            await self._client.list_tools()
        except Exception:
            return False
        return True

    async def call(self, name: str, arguments: dict[str, Any], seconds: float) -> str:
        # Raise now for arguments that cannot be sent, or the model could break the session.
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
        async with self._sending:
            if self._calls:  # waiting behind other calls must not count against this one's limit
                with anyio.move_on_after(3 * seconds):
                    await self._probe()
            await self.started()
            self._calls.add(call := asyncio.create_task(self._call(name, arguments)))
        call.add_done_callback(self._calls.discard)
        call.add_done_callback(ignore_exception)
        try:
            await asyncio.wait([call], timeout=seconds)
            if not call.done():
                await self._overdue(call, seconds)
            if self._is_blocked:  # any call that it had taken may be the cause
                raise StuckError(f"no result within {seconds:g} s, and its server is blocked")
            return call.result()
        finally:
            call.cancel()

    async def _overdue(self, call: _Call, seconds: float) -> None:
        """Find out why a call is past its limit.

        If the server answers a probe, the call alone is late. If neither the probe nor any other
        call ends in that time again, the server is blocked, and is closed.
        """
        probe = asyncio.create_task(self._probe())
        try:
            while not (call.done() or probe.done()):
                moved, _ = await asyncio.wait(
                    [probe, *self._calls], timeout=seconds, return_when=asyncio.FIRST_COMPLETED
                )
                if not moved:
                    self._is_blocked, self._cause = True, "a call blocked it"
                    await self.close()
                    return
            if call.done() or self._is_blocked:
                return
            if probe.result():
                raise LateError(f"no result within {seconds:g} s")
            raise OutageError(f"{title(self.server)} was lost")
        finally:
            probe.cancel()

    async def _call(self, name: str, arguments: dict[str, Any]) -> str:
        await self.started()
        assert self._client is not None
        try:
            result = await self._client.call_tool(name, arguments)
        except Exception as error:
            is_lost = isinstance(error, mcp.ConnectionClosedError | mcp.SessionNotFoundError)
            if is_lost or not await self._probe():
                raise OutageError(f"{title(self.server)} was lost: {_cause(error)}") from None
            raise
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise RuntimeError(text or "the tool failed")
        return text

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._holder)

    async def _hold(self) -> None:
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            try:
                with self._scope:
                    if self.server.url:
                        # Try the older protocol first: a lost session there reveals a restart.
                        with suppress(Exception):
                            await self._serve(log, "legacy")
                    if not self._settled.is_set():
                        await self._serve(log, "auto")
                if not self._settled.is_set():
                    self._cause = f"no reply within {self.server.start_timeout:g} s"
            except Exception as error:
                self._cause = _cause(error)
            finally:
                if not self._settled.is_set():
                    log.seek(0)
                    self._cause = f"{self._cause}\n{log.read()[-_QUOTED_LOG:]}".strip()
                self._client = None
                self._settled.set()
                _open.discard(self)

    async def _serve(self, log: IO[str], mode: str) -> None:
        async with AsyncExitStack() as stack:
            transport = await self._http(stack) if self.server.url else self._stdio(log)
            client = mcp.Client(transport, mode=mode, cache=None, validate_tool_results=False)
            await stack.enter_async_context(client)
            if self.server.url and self.server.per_episode and not self._has_session:
                raise ValueError("it keeps no sessions, so per_episode cannot keep episodes apart")
            page = await client.list_tools()
            self.listed = list(page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                self.listed += page.tools
            self._client, self._scope.deadline = client, float("inf")
            self._settled.set()
            await anyio.sleep_forever()

    async def _http(self, stack: AsyncExitStack) -> Any:
        client = httpx2.AsyncClient(
            headers=self._secrets,
            timeout=httpx2.Timeout(self.server.start_timeout, read=None),  # a call has our limit
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"response": [self._observe]},
        )
        return streamable_http_client(
            self.server.url,
            http_client=await stack.enter_async_context(client),
            max_sse_event_size=None,  # or asking for a long result would be a way to abstain
            keep_open_on_network_error=True,
        )

    async def _observe(self, response: httpx2.Response) -> None:
        self._has_session |= "mcp-session-id" in response.headers
        if response.status_code in _UNAVAILABLE:
            raise httpx2.NetworkError(f"HTTP {response.status_code}")

    def _stdio(self, log: Any) -> Any:
        program, *arguments = (part.replace(FOLDER, self._folder) for part in self.server.command)
        if Path(program).name == program:  # look in our virtual environment, activated or not
            program = which(program, path=Path(sys.executable).parent) or program
        parameters = mcp.StdioServerParameters(
            command=program,
            args=arguments,
            env={
                name: value.replace(FOLDER, self._folder) for name, value in self._secrets.items()
            },
            cwd=self.server.cwd.replace(FOLDER, self._folder) or None,
        )
        return mcp.stdio_client(parameters, log)


def _text(block: Any) -> str:
    """A block of a result as text. An image, a sound or a binary file is only named."""
    inner = getattr(block, "resource", block)
    if text := getattr(inner, "text", None) or getattr(inner, "uri", None):
        return str(text)
    return "" if block.type == "text" else f"[{block.type}]"


def _cause(error: BaseException) -> str:
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    if isinstance(error.__cause__, httpx2.RequestError):
        error = error.__cause__
    return str(error) or type(error).__name__


@atexit.register
def _close_all() -> None:
    """Nothing else closes a judge's connections."""
    if _open:
        wait_for(gather(connection.close() for connection in list(_open)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)
