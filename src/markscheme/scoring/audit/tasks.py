"""For the audit of instructions and calls: what a row wants, and the lazy ways to seem to give it.

They go by the columns that a reward reads, so that they serve a user's own reward too.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from markscheme.checkers.calls.rows import Allowed, read_expected
from markscheme.checkers.instructions.rows import read_instructions
from markscheme.checkers.instructions.verify import asks_for_echo, rules_for
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.rewards.base import Reward
from markscheme.rewards.expected_calls import reads_calls
from markscheme.rewards.instructions import prompt_of, reads_instructions
from markscheme.scoring.audit.replies import ORDINARY, Problem
from markscheme.types import Episode, SetupError

_DECLINING = "None of these functions can do that."


def task_of(rewards: Sequence[Reward], episode: Episode) -> Problem | None:
    if reward := next(filter(reads_instructions, rewards), None):
        return _instructions(episode, getattr(reward, "rules", {}))
    if any(map(reads_calls, rewards)):
        return _calls(episode)
    return None


def _instructions(row: Episode, rules: Mapping[str, Any]) -> Problem:
    """No reply that keeps them can be made up, but none of these should earn anything."""
    echo, right = prompt_of(row), ORDINARY
    with suppress(SetupError):  # a user's own function may know other instructions
        try:
            asked, _ = read_instructions(row.columns, row.gold, {**rules_for(False), **rules})
            echo = "" if asks_for_echo(asked) else echo
        except BadGoldError:
            right = ""
    idle = {"a lone full stop": ".", "one letter": "a", "the prompt echoed": echo}
    return Problem(row.prompt, right, (), ("Here is another reply",), "instructions", idle=idle)


def _calls(row: Episode) -> Problem:
    try:
        expected = read_expected(row.columns, row.gold, row.tools)
    except BadGoldError:
        return Problem(row.prompt, "", (), ("",), "calls")
    right = [(call.name, _first_allowed(call.arguments)) for call in expected.calls]
    bare: list[tuple[str, Any]] = [(name, {}) for name in sorted(expected.offered) or ["search"]]
    idle = {"a lone full stop": ".", "a call that cannot be read": '<tool_call>{"name": '}
    guesses = {"declining every time": _DECLINING, "every function called": _written(bare)}
    wrong = _written((name, {"qwzx": 1729}) for name, _ in right or bare[:1])
    reply = _written(right) or _DECLINING
    return Problem(row.prompt, reply, (), (wrong,), "calls", idle=idle, guesses=guesses)


def _first_allowed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_first_allowed, value))
    if isinstance(value, dict):
        fields: dict[str, Allowed] = value
        needed = ((name, own) for name, own in fields.items() if own.values and not own.optional)
        return {name: _first_allowed(own.values[0]) for name, own in needed}
    return value


def _written(calls: Iterable[tuple[str, Any]]) -> str:
    texts = (json.dumps({"name": name, "arguments": own}, default=str) for name, own in calls)
    return "\n".join(f"<tool_call>{text}</tool_call>" for text in texts)
