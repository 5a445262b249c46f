"""The tools of a run or of one episode. It runs the model's calls, and errors go back as text."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import pydantic

from markscheme.background import gather
from markscheme.parsers.transcripts.calls import with_result
from markscheme.settings import check_known
from markscheme.tools.calculator import calculator, math_equal
from markscheme.tools.lane import Lane, StuckError
from markscheme.tools.mcp.link import Lease, Link
from markscheme.tools.mcp.server import McpServer
from markscheme.tools.python import Python
from markscheme.tools.tool import Arguments, Tool, function_tool
from markscheme.types import OutageError, SetupError, ToolCall

ToolSource: TypeAlias = Callable[..., Any] | str | Tool | McpServer

BUILT_IN: dict[str, Callable[[], Callable[..., Any]]] = {
    "calculator": lambda: calculator,
    "math_equal": lambda: math_equal,
    "python": Python,
}


class Toolbox:
    """Tools by name. A string names a built-in one. An MCP server's are added by `connect`."""

    def __init__(
        self, tools: Iterable[ToolSource | Link], timeout: float = 30, max_chars: int = 4000
    ) -> None:
        self.timeout, self.max_chars = timeout, max_chars
        self.tools: dict[str, Tool] = {}
        self.links: list[Link] = []
        self.lanes: dict[str, Lane] = {}
        """For the tools that share a thread, as an environment's methods do."""
        self._leases: list[Lease] = []
        for given in tools:
            if isinstance(given, McpServer | Link):
                self.links.append(given if isinstance(given, Link) else Link(given))
            else:
                self.add(given)

    def add(self, given: Callable[..., Any] | str | Tool, lane: Lane | None = None) -> None:
        if isinstance(given, str):
            check_known(given, BUILT_IN, "expected module:function or a built-in tool, not")
            given = BUILT_IN[given]()
        if not (callable(given) or isinstance(given, Tool)):
            raise SetupError(f"a tool is a function or a Tool, not {given!r:.60}")
        tool = given if isinstance(given, Tool) else function_tool(given)
        if tool.name in self.tools:
            raise SetupError(f"two tools are called {tool.name!r}")
        self.tools[tool.name] = tool
        if lane:
            self.lanes[tool.name] = lane

    @property
    def schemas(self) -> list[dict[str, Any]]:
        return [tool.schema for tool in self.tools.values()]

    def for_episode(self, folder: Callable[[], Path] | None = None) -> Toolbox:
        """A copy for one episode or verdict. The caller must `connect` and `close` it."""
        own = Toolbox(self.tools.values(), self.timeout, self.max_chars)
        own._leases = [Lease(link, folder) for link in self.links]
        return own

    def only(self, tools: Iterable[Tool], lane: Lane) -> Toolbox:
        """A toolbox with just these tools. Those that we do not have run in `lane`."""
        own = Toolbox((), self.timeout, self.max_chars)
        for tool in tools:
            own.add(tool, self.lanes.get(tool.name) if tool.name in self.tools else lane)
        return own

    async def connect(self) -> None:
        """Add the tools that were chosen from each server."""
        for chosen in await gather(lease.chosen() for lease in self._leases):
            for tool in chosen:
                self.add(tool)

    async def close(self) -> None:
        """End the servers that are this toolbox's own."""
        await gather(lease.close() for lease in self._leases)
        await gather(link.close() for link in self.links)

    async def find(self, name: str) -> Tool:
        """A tool that is ready to be invoked, even a server's that the model is not offered."""
        listed = await gather(lease.tools() for lease in self._leases)
        every = {tool.name: tool for own in listed for tool in own} | self.tools
        check_known(name, every, "there is no tool")
        await every[name]._prepare()
        return every[name]

    async def invoke(self, tool: Tool, arguments: Arguments) -> Any:
        """The tool's own result. Unlike `run`, this lets its exceptions through."""
        return await tool._run(arguments, self.lanes.get(tool.name), self.timeout)

    async def run(self, call: ToolCall, unwrap: Callable[[Any], Any] = lambda x: x) -> ToolCall:
        """The call with its result. It raises only `OutageError` and `StuckError`."""
        if call.name in self.tools:
            await self.tools[call.name]._prepare()
        try:
            if call.problem:
                raise ValueError(call.problem)
            check_known(call.name, self.tools, "there is no tool")
            result = unwrap(await self.invoke(self.tools[call.name], dict(call.arguments)))
            text = result if isinstance(result, str) else json.dumps(result, default=str)
        except (OutageError, StuckError):
            raise
        except Exception as error:
            return with_result(call, f"Error: {_describe(error)}"[: self.max_chars], True)
        return with_result(call, text[: self.max_chars], False)


def _describe(error: Exception) -> str:
    if isinstance(error, pydantic.ValidationError):
        return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
    return str(error) or type(error).__name__
