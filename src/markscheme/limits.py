"""The bounds on the work that one answer can cause.

All but the worker's count steps and not seconds, so a verdict does not depend on the load.
"""

MAX_LENGTH = 4_000
"""Characters in an answer. The response around it may be of any length."""

MAX_STRICT_LENGTH = 200
"""Characters in an answer under strict marking, beyond twice the gold's length."""

MAX_CODE = 200_000
"""Characters in a program or a query."""

MAX_BOXES = 64
"""Different boxes that stand together as one answer."""

MAX_CALLS = 64
"""Function calls that are compared with those expected."""

MAX_NESTING = 32
"""Brackets, fractions, roots and powers inside one another."""

MAX_BITS = 200_000
"""Size of an exact number: about 60,000 digits, which holds 10000!."""

MAX_PRECISION = 16_384
"""Bits of working precision for an irrational value."""

MAX_TERMS = 10_000
"""Terms in a finite sum or product."""

MAX_STEPS = 200_000
"""Arithmetic steps in one comparison; a step on a large number counts as many."""

MAX_ARRANGEMENTS = 10_000
"""Steps in the search for the order in which a query's columns match the gold's."""

MAX_WORKER_TASKS = 3
"""Different expressions that one comparison may send to SymPy."""

WORKER_SECONDS = 1.0
"""Processor time for one SymPy task."""

PEER_SECONDS = 5.0
"""Processor time for one math-verify task, which is that library's own default."""

WORKER_BYTES = 1 << 30
"""Memory for a worker process."""


class LimitError(ValueError):
    """The input is past one of the limits. The message names which."""


def limited(answer: str) -> str:
    """The answer unchanged, or a `LimitError` if it is longer than `MAX_LENGTH`."""
    if len(answer) > MAX_LENGTH:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    return answer
