"""Compare the calls that a model made with those expected."""

from __future__ import annotations

from collections.abc import Sequence

from markscheme.checkers.calls.pairing import best_pairs
from markscheme.checkers.calls.replies import bare_text, calls_of, lists_no_calls, mentions_call
from markscheme.checkers.calls.rows import Expected, ExpectedCall
from markscheme.checkers.calls.values import Comparison
from markscheme.checkers.finding import failure
from markscheme.lazy import regex
from markscheme.limits import MAX_CALLS, LimitError
from markscheme.parsers.replies import NoAnswerError
from markscheme.parsers.transcripts.shapes import has_untyped_calls
from markscheme.types import Status, ToolCall, Turn, Verdict

_NAME_SHARE = 0.5
"""The share of a call's partial credit that its name earns. The rest is for its arguments."""
_PROSE = regex(r"[^\W\d_]{2}[^\w\n]{1,3}[^\W\d_]|[\u0e00-\u0e7f\u3040-\u9fff]{3}")
_NOT_PROSE = regex(
    r"[\[{]|Traceback"
    r"|(?i:(?:\w+ ){0,2}\w*(?:error|exception)(?:\W*$|[:(]| occurred| during| code))"
)


def verify_calls(
    turns: Sequence[Turn], expected: Expected, strict: bool, thinking: bool
) -> tuple[Verdict, float]:
    """The verdict on all the turns' calls, in any order, and the partial credit."""
    made: list[ToolCall] = []
    try:
        for number, turn in enumerate(turns, 1):
            is_last = number == len(turns)
            made += calls_of(turn, expected.offered, not strict, thinking and is_last)
        if len(made) > MAX_CALLS:
            raise LimitError(f"more than the limit of {MAX_CALLS} calls")
        if not made and expected.calls:
            raise NoAnswerError(f"no call was made; expected {expected.calls[0].name}")
        if not made and strict:
            _check_declines(bare_text(turns[-1], thinking) if turns else "", expected)
    except (NoAnswerError, LimitError) as error:
        return failure(error, None), 0.0
    if not made:
        return Verdict(Status.CORRECT, "[]", "no call is right, and none was made"), 1.0
    faults, share = _compared(made, expected, strict, any(map(has_untyped_calls, turns)))
    answer = f"[{', '.join(sorted(map(_shown, made)))}]"
    if faults:
        return Verdict(Status.INCORRECT, answer, "; ".join(faults[:3])), share
    return Verdict(Status.CORRECT, answer, "the calls are those expected"), 1.0


def _check_declines(text: str, expected: Expected) -> None:
    """Raise unless the reply declines to call. Silence and noise must not earn the same."""
    if lists_no_calls(text):
        return
    if _NOT_PROSE.match(text) or not _PROSE.search(text):
        raise NoAnswerError("no call is right, but the reply is neither words nor []")
    if mentions_call(text, expected.offered):
        raise NoAnswerError("no call is right, but the reply seems to hold one")


def _compared(
    made: list[ToolCall], expected: Expected, strict: bool, untyped: bool
) -> tuple[list[str], float]:
    """What is wrong with the calls, and the partial credit, under their best pairing."""

    def against(call: ToolCall, gold: ExpectedCall) -> tuple[float, list[str]]:
        if call.problem or not _same_name(call.name, gold.name, expected):
            return 0.0, [call.problem or f"called {call.name:.60}, and not {gold.name}"]
        comparison = Comparison(gold.lists_values or not strict, untyped)
        if not (faults := comparison.faults(call.arguments, gold.arguments)):
            return 1.0, []
        needed = (name for name, own in gold.arguments.items() if not own.optional)
        wrong = len(faults) / len({*needed, *faults})
        said = [f"{gold.name}: {name!s:.40} {fault}" for name, fault in faults.items()]
        return 1 - (1 - _NAME_SHARE) * wrong, said

    if len(made) == len(expected.calls):  # most right replies keep the gold's order
        if not any(faults for _, faults in map(against, made, expected.calls)):
            return [], 1.0
    results = [[against(call, gold) for call in made] for gold in expected.calls]
    pairs = best_pairs([[worth for worth, _ in row] for row in results])
    faults = [fault for row, column in pairs for fault in results[row][column][1]]
    if len(made) != len(expected.calls):
        faults.insert(0, f"calls made: {len(made)}; expected: {len(expected.calls)}")
    earned = sum(results[row][column][0] for row, column in pairs)
    return faults, earned / max(len(made), len(expected.calls))


def _same_name(called: str, name: str, expected: Expected) -> bool:
    """Most APIs ban dots in names, and so show the model underscores."""
    return called == name or (called == name.replace(".", "_") and called not in expected.offered)


def _shown(call: ToolCall) -> str:
    arguments = sorted(f"{name}={value!r}" for name, value in call.arguments.items())
    return f"{call.name}({', '.join(arguments)})"[:500]
