"""Run a solution on each kind of test. Only inputs go in, and the comparing is done outside.

Each runner yields an `Outcome` for each test, and so runs no further than its caller reads.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Generator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from markscheme.checkers.code import contest, solution, tester
from markscheme.checkers.code.plain import decode, encode
from markscheme.checkers.code.rows import Case, Cases
from markscheme.checkers.code.scripts import MAX_LITERAL, Script
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.sandbox import programs
from markscheme.sandbox.box import Sandbox, start

if TYPE_CHECKING:
    from markscheme.sandbox.process import Process

_UNREADABLE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)
_BUILD_SECONDS = 30
"""The least processor time that a compiler is given."""


class Outcome(NamedTuple):
    test: int
    fault: str = ""
    """Why it failed. Empty if it passed."""
    is_final: bool = False
    """No further test can be run."""


Outcomes = Generator[Outcome, None, None]
Compare = Callable[[Case, Any], str]
"""How an output differs from what a case expects. Empty if it does not."""


class Command(NamedTuple):
    """How a language other than Python is run."""

    file: str
    build: tuple[str, ...]
    run: tuple[str, ...]


def run_on_input(
    box: Sandbox, code: str, cases: Cases, compare: Compare, command: Command | None
) -> Outcomes:
    """Run the program once for each case, on standard input, and compare what it prints."""
    job: tuple[Any, ...] = contest.run, code
    if command:
        roomy = replace(
            box, seconds=max(box.seconds, _BUILD_SECONDS), wall_seconds=None, processes=64
        )
        source = code.encode(errors="replace")
        with start(
            roomy, programs.build, command.build, command.file, source, stdin=b""
        ) as builder:
            built = builder.wait()
        if built.fault:
            yield Outcome(0, f"the build {built.fault}", is_final=True)
            return
        job = programs.run_built, command.run, built.output
    for number, case in enumerate(cases.tests):
        given = case.given.encode(errors="replace")
        own = _with_room_for(box, len(case.expected))
        with start(own, *job, stdin=given, imports=_imports(code)) as program:
            ending = program.wait()
        if ending.fault:
            yield Outcome(number, f"it {ending.fault}", ending.past_limit)
        else:
            yield Outcome(number, compare(case, ending.output.decode(errors="replace")))


def call_on_json(box: Sandbox, code: str, cases: Cases, compare: Compare) -> Outcomes:
    """Call a function on each case's arguments, and compare its results as JSON."""
    requests = [["json", cases.entry, *case.given] for case in cases.tests]
    size = max(len(json.dumps(case.expected)) for case in cases.tests)
    box = _with_room_for(box, size)
    with start(box, contest.serve, code, tasks=len(requests), imports=_imports(code)) as program:
        yield from _calls(program, requests, size, lambda n, value: compare(cases.tests[n], value))


def call_on_literals(box: Sandbox, code: str, script: Script) -> Outcomes:
    """Call a function as each `assert f(...) == value` would, and compare in this process."""

    def compare(number: int, data: Any) -> str:
        expected = script.literals[number].expected
        try:
            value = decode(data, _opaque)
            return "" if value == expected else f"it returned {value!r:.120}"
        except _UNREADABLE:
            return "its reply is not data"

    given = (encode([own.arguments, {}], lambda _: {}) for own in script.literals)
    requests = [["call", script.entry, *own] for own in given]
    with _serving(box, code, script) as program:
        yield from _calls(program, requests, MAX_LITERAL, compare)


class _Opaque(NamedTuple):
    """A result that is not plain data. It equals nothing, unless it is a one-item NumPy array."""

    items: Any

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(self.items, list)
            and len(self.items) == 1
            and other in (self.items, *self.items)
        )

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "an object" if self.items is None else f"array({self.items})"


def _opaque(kind: str, content: Any) -> _Opaque:
    return _Opaque(content if kind == "array" else None)


def _calls(
    program: Process, requests: list[list[Any]], size: int, compare: Callable[[int, Any], str]
) -> Outcomes:
    """Send all the requests, and compare each reply.

    Replies are parsed in the user's process, so one far longer than the expected `size` fails.
    """
    program.send("\n".join([*map(json.dumps, requests), "\n"]).encode())
    program.settle()
    for number in range(len(requests)):
        line = program.line()
        program.restart_clocks()
        # The last result stands only if the program has kept to its limits up to then.
        if line is None or (number == len(requests) - 1 and program.stop().past_limit):
            yield _ended(program, number)
            return
        if len(line) > 32 * max(size, MAX_LITERAL):
            yield Outcome(number, "it returned far too much")
        elif "value" in (reply := _reply(line)):
            yield Outcome(number, compare(number, reply["value"]))
        else:
            yield Outcome(number, _raised(reply))


def _reply(line: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(line)
    except _UNREADABLE:
        return {}
    return reply if isinstance(reply, dict) else {}


def _raised(reply: dict[str, Any]) -> str:
    match reply:
        case {"raised": [[_, str(kind)], *_], "message": str(message)}:
            return f"it raised {kind:.60}: {message:.160}".removesuffix(": ")
    return "its reply is not data"


def _ended(program: Process, test: int) -> Outcome:
    return Outcome(test, f"it {program.stop().fault or 'exited with no result'}", is_final=True)


def run_script(box: Sandbox, code: str, script: Script) -> Outcomes:
    """Run the tests in one sandbox and the solution in another, and pass messages between them.

    The solution starts at the tests' first request. A failure before then is the row's fault.
    """
    roomy = replace(box, seconds=box.seconds + 10, wall_seconds=None)
    if box.wall_seconds:
        roomy = replace(roomy, wall_seconds=box.wall_seconds + 50)
    job: tuple[Any, ...] = script.code, script.given, script.entry, script.records
    job += script.namesakes, script.looks_at_arguments
    imports = ("numpy",) if script.uses_numpy else ()
    waiting = list(range(len(script.tests)))
    program: Process | None = None
    last_reply = b""
    tests = start(roomy, tester.run_tests, *job, tasks=len(waiting), imports=imports)
    with tests, ExitStack() as stack:
        while (line := tests.line()) and not line.startswith(b"."):
            if line.startswith(b"?"):
                if program is None:
                    program = stack.enter_context(_serving(box, code, script))
                program.send(line[1:] + b"\n")
                if (reply := program.line()) is None:
                    yield _ended(program, min(waiting, default=0))
                    return
                last_reply = reply
                tests.send(reply + b"\n")
                continue
            number, fault = json.loads(line[1:])
            if fault and not program:
                raise BadGoldError(f"test {number + 1} fails with no solution: {fault}")
            if fault:
                yield Outcome(number, fault + _last_result(last_reply))
            elif program and number in waiting:
                yield Outcome(number)
            if number in waiting:  # code that calls `check` in a loop gets no more time by it
                waiting.remove(number)
                tests.restart_clocks()
                if program:
                    program.restart_clocks()
        fault = "" if line else f"the tests {tests.stop().fault or 'exited early'}"
        if not program:
            raise BadGoldError(fault or "the tests never call the solution")
        if program.stop().past_limit:
            yield _ended(program, min(waiting, default=len(script.tests) - 1))
        elif fault or waiting:
            yield Outcome(min(waiting, default=0), fault or "it was never run", is_final=True)


def _last_result(line: bytes) -> str:
    reply = _reply(line) if len(line) < MAX_LITERAL else {}
    try:
        value = decode(reply["value"], lambda kind, content: _Opaque(None))
    except _UNREADABLE:
        return ""
    return f"; its last result was {value!r:.120}"


def _serving(box: Sandbox, code: str, script: Script) -> Process:
    job = solution.serve, code, script.given, script.records, script.looks_at_arguments
    return start(box, *job, tasks=len(script.tests), imports=_imports(code))


def _imports(code: str) -> tuple[str, ...]:
    """NumPy takes thirty times as long to import as a check does, so the parent preloads it."""
    return ("numpy",) if "numpy" in code else ()


def _with_room_for(box: Sandbox, expected: int) -> Sandbox:
    """Raise the limit on output, if a right output of `expected` bytes would come near it."""
    needed = 2 * expected / 2**20
    return replace(box, output_mb=needed) if needed > box.output_mb else box
