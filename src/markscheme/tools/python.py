"""A tool that runs the model's Python in the sandbox."""

from __future__ import annotations

from dataclasses import field

from markscheme.sandbox.box import Sandbox, in_force, start
from markscheme.sandbox.programs import run_python
from markscheme.settings import settings

_KEPT_ERRORS = 1000
"""Characters from the end of a traceback."""


@settings
class Python:
    """Run a Python program, and get what it prints. Each call starts afresh, with no network."""

    sandbox: Sandbox = field(default_factory=lambda: Sandbox(seconds=5, wall_seconds=25))

    def __post_init__(self) -> None:
        in_force(self.sandbox)  # checked now, since a call's error reaches only the model

    def __call__(self, code: str) -> str:
        imports = tuple(name for name in ("numpy", "sympy") if name in code)
        with start(self.sandbox, run_python, code, {}, True, stdin=b"", imports=imports) as program:
            ending = program.wait()
        output, errors = (own.decode(errors="replace") for own in (ending.output, ending.errors))
        if ending.fault:  # the cause comes first, since a long result is cut at its end
            parts = [f"the program {ending.fault}", errors[-_KEPT_ERRORS:], output]
            raise RuntimeError("\n".join(filter(None, map(str.strip, parts))))
        return (output + errors).rstrip() or "(no output)"
