"""The stage that needs SymPy. Everything that can run away does so in a worker process."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from markscheme.checkers.workers.pool import run
from markscheme.limits import PEER_SECONDS, WORKER_SECONDS
from markscheme.parsers.math.tree import Node
from markscheme.types import Verdict

if TYPE_CHECKING:
    import sympy


def closed_form(node: Node) -> Node | None:
    """The expression with its integrals, limits and infinite sums worked out, if SymPy can."""
    result: Node | None = run("closed_form", node, seconds=WORKER_SECONDS)
    return result


def build_sympy(node: Node) -> sympy.Basic:
    return run("to_sympy", node, seconds=WORKER_SECONDS)


def ask_math_verify(response: str, gold: str) -> Verdict:
    if find_spec("math_verify") is None:
        raise ImportError('this checker needs: pip install "markscheme[math-verify]"')
    verdict: Verdict = run("math_verify", response, gold, seconds=PEER_SECONDS)
    return verdict
