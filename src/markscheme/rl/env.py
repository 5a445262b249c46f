"""What you write to bring your own environment. It deals in messages, and never in tokens."""

from __future__ import annotations

import inspect
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from markscheme.types import SetupError

if TYPE_CHECKING:
    from markscheme.tools.toolbox import Toolbox

Message: TypeAlias = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Any])

_MARK = "_markscheme_tool"


@dataclass(frozen=True)
class Step:
    """What `Env.step` or a tool returns in order to pay for the turn, or to end the episode."""

    reply: Any = None
    """From `step`, text or messages, and with none the episode ends. From a tool, its result."""
    reward: float = 0
    done: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.reward, str | None) or not math.isfinite(self.reward):
            raise ValueError(f"a step's reward must be a finite number, not {self.reward!r:.40}")


def tool(method: F) -> F:
    """Offer a typed method of an `Env` to the model. Its docstring describes it."""
    if hasattr(Env, method.__name__):
        raise SetupError(f"an Env has its own {method.__name__}, so give the tool another name")
    setattr(method, _MARK, True)
    return method


class Env:
    """One instance plays one episode. Override what you need; any method may be async.

    class Counter(Env):
        def reset(self, row):
            self.count = 0
            return "Count to three."

        @tool
        def add(self, amount: int) -> Step:
            self.count += amount
            return Step(self.count, reward=self.count == 3, done=self.count >= 3)
    """

    if_failed: float = 0.0
    """Set this to your lowest step reward, so that failing avoids no penalty. A failed call gets
    it, and an episode that is cut short or makes `step` raise gets it for each turn it had left."""
    stop: Sequence[str] = ()
    """Strings that end the model's turn."""

    _toolbox: Toolbox

    def reset(self, row: Mapping[str, Any]) -> Any:
        """Set the episode up. Return its opening text or messages, or None for the row's prompt."""

    def step(self, message: Message) -> Any:
        """Answer a turn that calls no tool, with text, messages or a `Step`. With none, it ends."""

    def close(self) -> Any:
        """Called once, after scoring, however the episode ended and even if `reset` raised."""

    def simulate(self, name: str, arguments: dict[str, Any]) -> Any:
        """Override this to give the result of a row's tool that has no function of its name."""
        raise NotImplementedError

    async def call_tool(self, name: str, /, **arguments: Any) -> Any:
        """Use one of the episode's tools yourself, offered or not, to set or to read its state."""
        return await self._toolbox.invoke(await self._toolbox.find(name), arguments)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What is here at the end reaches the rewards by name, and is saved with the rollout."""
        return {}

    @cached_property
    def folder(self) -> Path:
        """The episode's scratch folder, an MCP server's `{folder}`. It is removed after `close`."""
        scratch = tempfile.TemporaryDirectory(prefix="markscheme-", ignore_cleanup_errors=True)
        vars(self)["_scratch"] = scratch
        return Path(scratch.name)


def tool_names(kind: type) -> list[str]:
    """The class's `@tool` methods, in the order of definition. An override of one is a tool too."""
    members = (item for base in reversed(kind.__mro__) for item in vars(base).items())
    marked = (name for name, member in members if _is_marked(member))
    return list(dict.fromkeys(marked))


def _is_marked(member: object) -> bool:
    function = member.__func__ if isinstance(member, staticmethod | classmethod) else member
    return any(inspect.getattr_static(own, _MARK, False) for own in (member, function))
