"""One episode's environment and tools. It calls the user's code, within time limits."""

from __future__ import annotations

import asyncio
import inspect
import traceback
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from markscheme.parsers.transcripts.messages import unwrapped
from markscheme.rl.config import Environment
from markscheme.rl.env import Env, Message, Step, tool_names
from markscheme.rl.episodes.offer import Offer, tools_for
from markscheme.tools.lane import Lane, LateError, StuckError
from markscheme.tools.toolbox import Toolbox
from markscheme.types import OutageError, SetupError, ToolCall

_USUAL_TIMEOUT = 600


class EnvError(Exception):
    """The environment raised. The message is one line, and then the traceback."""


class Instance:
    """Wraps a user's environment, so that the episode loop need not know what kind it is.

    Args:
        make: An `Env`'s class, or anything else that gives an object with `reset` and `step`.
        expected: For a row that expects certain calls, its functions. They are never run.
    """

    offer: Offer
    """What the model is offered, once `open` has run."""

    def __init__(
        self,
        make: Callable[[], Any],
        settings: Environment,
        toolbox: Toolbox,
        expected: list[dict[str, Any]] | None,
        warn: Callable[[str, str], None],
    ) -> None:
        self.make, self.settings, self.expected = make, settings, expected
        self.warn = warn
        self.env: Any = None
        # This becomes `env` itself if that is an Env. For any other class it supplies the defaults.
        self._helper = Env()
        self._toolbox = toolbox.for_episode(lambda: self._helper.folder)
        self._offered = Toolbox(())
        self._lane = Lane()
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_user_env(self) -> bool:
        """True for the user's subclass of `Env`; false for a plain class and for our default."""
        return isinstance(self.env, Env) and self.settings.custom is not None

    @property
    def if_failed(self) -> float:
        return float(getattr(self.env, "if_failed", 0))

    @property
    def has_tools(self) -> bool:
        """Whether we hold tools for the model. A plain class may offer some that it runs itself."""
        return bool(self._offered.tools)

    async def open(self, row: Mapping[str, Any]) -> list[Message]:
        """Construct and reset the environment, and give the messages that open the episode."""
        await self._guarded("constructor", self._construct, inline=not _has_own_thread(self.make))
        vars(self._helper)["_toolbox"] = self._toolbox
        for name in tool_names(type(self.env)):
            self._toolbox.add(getattr(self.env, name), self._lane)
        # A group's episodes share their row, so each gets a copy that it may change.
        given = await self._method("reset", _copied(row) if self.is_user_env else row)
        if not (prompt := _messages(given, "reset") or _prompt(row)):
            raise SetupError("the environment's reset must return the prompt")
        await self._toolbox.connect()
        self.offer = self._offer(row)
        stop = getattr(self.env, "stop", ())
        self.offer.stop += [stop] if isinstance(stop, str) else stop
        return self.offer.opening(prompt)

    def _construct(self) -> None:
        self.env = self.make()
        if isinstance(self.env, Env):
            self._helper = self.env
            self._lane.serve(self.env)
            # `columns = {...}` in the class body would be shared by every episode.
            if isinstance(shared := getattr(type(self.env), "columns", None), dict):
                vars(self.env).setdefault("columns", _copied(shared))

    def _offer(self, row: Mapping[str, Any]) -> Offer:
        tagged = self.settings.tool_format == "tags"
        if self.expected is not None:
            return Offer(self.settings, [] if tagged else self.expected, tagged=False)
        if not isinstance(self.env, Env):
            own = getattr(self.env, "tools", None) or []
            if not self._toolbox.tools:
                return Offer(self.settings, own, tagged=False)
            if own:
                raise SetupError("a class with its own `tools` takes no others. Subclass rl.Env")
        # Only the user's class can answer a call to a tool that has no function. Without a class
        # such a call ends the episode, so that tool is offered only where there is no other.
        simulated = None
        if self.settings.custom or not (self._toolbox.tools or tagged):
            simulated = self._simulated
        tools = tools_for(row, self._toolbox.tools, simulated, self.warn)
        self._offered = self._toolbox.only(tools, self._lane)
        return Offer(self.settings, self._offered.schemas, tagged)

    def _simulated(self, name: str) -> Callable[..., Any]:
        return lambda **arguments: self._helper.simulate(name, arguments)

    def can_run(self, calls: tuple[ToolCall, ...]) -> bool:
        """Whether we run these calls. If not, the whole turn goes to the environment's `step`."""
        if not (calls and self.has_tools):
            return False
        if type(self._helper).simulate is not Env.simulate:
            return True
        without_function = self._offered.tools.keys() - self._toolbox.tools.keys()
        return not any(call.name in without_function for call in calls)

    async def run(self, call: ToolCall) -> tuple[ToolCall, Step | None]:
        """The call with its result filled in, and the `Step` if the tool returned one."""
        step: Step | None = None

        def unwrap(result: Any) -> Any:
            nonlocal step
            if not isinstance(result, Step):
                return result
            step = result
            return "" if step.reply is None else step.reply

        try:
            return await self._offered.run(call, unwrap), step
        except StuckError as error:
            raise EnvError(f"the tool {call.name} could not be stopped: {error}") from None

    async def step(self, message: Message) -> tuple[list[Message], Step | None]:
        """The environment's replies to `message`, and its `Step` if it returned one.

        A reply must come from the user or a tool. Any other would merge or add turns, and so give
        one turn the credit of another.
        """
        given = await self._method("step", dict(message))
        step = given if isinstance(given, Step) else None
        replies = _messages(step.reply if step else given, "step")
        roles = {reply["role"] for reply in replies} - {"system"}
        are_text = all(isinstance(reply.get("content"), str) for reply in replies)
        if replies and not (are_text and roles and roles <= {"user", "tool"}):
            raise SetupError(
                f"an environment's step must reply in text, as the user or a tool: {replies!r:.200}"
            )
        return replies, step

    async def columns(self) -> dict[str, Any]:
        """The environment's `columns`. A property is user code, so it runs as the methods do."""
        is_plain = not isinstance(getattr(type(self.env), "columns", None), property)
        columns: dict[str, Any] = await self._guarded(
            "columns", lambda: dict(getattr(self.env, "columns", {})), inline=is_plain
        )
        return _copied(columns) if self.is_user_env else columns  # `close` may empty them

    def close(self) -> asyncio.Task[None]:
        """Start closing, unless that has begun. Shield the task, so that nothing cancels it."""
        self._closing = self._closing or asyncio.create_task(self._close())
        return self._closing

    async def _close(self) -> None:
        async with AsyncExitStack() as stack:
            stack.callback(self._remove_folder)
            stack.callback(self._lane.close)
            stack.push_async_callback(self._toolbox.close)
            await self._lane.idle()
            if callable(getattr(self.env, "close", None)):
                await self._method("close")

    def _remove_folder(self) -> None:
        if scratch := vars(self._helper).get("_scratch"):
            scratch.cleanup()

    async def _method(self, name: str, *arguments: Any) -> Any:
        if getattr(type(self.env), name, None) is getattr(Env, name):  # not overridden
            return None
        if not callable(method := getattr(self.env, name, None)):
            raise SetupError(f"the environment has no {name}. Make it a subclass of rl.Env")
        return await self._guarded(name, partial(method, *arguments))

    async def _guarded(self, name: str, work: Callable[[], Any], inline: bool = False) -> Any:
        """Run user code, with a time limit unless `inline`. Its exceptions become `EnvError`."""
        seconds = self.settings.step_timeout
        if seconds is None and (self.env is None or isinstance(self.env, Env)):
            seconds = _USUAL_TIMEOUT
        try:
            return work() if inline else await self._lane.call(work, seconds)
        except (OutageError, SetupError):
            raise
        except LateError as error:
            raise EnvError(f"the environment's {name} gave {error}") from None
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            line = (
                f"the environment's {name} raised {error!r:.300} at {frame.filename}:{frame.lineno}"
            )
            raise EnvError("\n".join([line, *_user_frames(error)])) from None


def _copied(value: Any) -> Any:
    """Copy nested lists, dicts and sets, but share any other object, such as a connection."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return type(value)(map(_copied, value)) if type(value) in (list, set, tuple) else value


def _user_frames(error: Exception) -> list[str]:
    """The traceback from where our code called the user's."""
    frames = traceback.format_tb(error.__traceback__)
    ours = [n for n, frame in enumerate(frames) if inspect.getfile(Lane) in frame]
    return [frame.rstrip() for frame in frames[max(ours, default=0) + 1 :]]


def _has_own_thread(make: Any) -> bool:
    """A sync `Env` is built in the thread that runs its methods. An async one may need the loop."""
    kind = class_of(make)
    is_env = kind is not None and issubclass(kind, Env) and kind is not Env
    return is_env and not inspect.iscoroutinefunction(getattr(kind, "reset", None))


def class_of(make: Any) -> type | None:
    inner = make.func if isinstance(make, partial) else make
    return inner if isinstance(inner, type) else None


def _prompt(row: Mapping[str, Any]) -> list[Message]:
    if isinstance(prompt := row.get("prompt") or [], str):
        return [{"role": "user", "content": prompt}]
    return list(map(dict, unwrapped(prompt)))  # BFCL has a list of turns, each a list of messages


def _messages(given: Any, name: str) -> list[Message]:
    """What the method `name` returned, as a list of messages."""
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if not given:
        return []
    messages = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(message, dict) and "role" in message for message in messages):
        raise SetupError(
            f"the environment's {name} must return text or messages with roles: {given!r:.200}"
        )
    return messages
