"""The reward for a program that passes its tests."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from markscheme.checkers.code.rows import COLUMNS, is_python, read_tests
from markscheme.checkers.code.runs import Command
from markscheme.checkers.code.verify import Marking, verify_code
from markscheme.checkers.finding import failure
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.rewards.answers import by_rules
from markscheme.rewards.base import Reward, Scores
from markscheme.sandbox.box import Sandbox, in_force, with_toolchain
from markscheme.settings import settings
from markscheme.types import Episode, Score, SetupError


@settings
class CodeAnswer(Reward):
    """1 if the program in the reply passes all of the row's tests, and otherwise 0.

    The program runs in `sandbox`. The tests may be asserts, a `check` function, or inputs with
    their outputs. With `partial_credit` it pays the share of the tests that pass. For a language
    other than Python, give `language`, `file`, `build` and `run`.

        Rubric(CodeAnswer()).score(reply, test_list=["assert add(1, 2) == 3"])
    """

    partial_credit: bool = False
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 1e-6
    """How far a real number in an output may be from the expected one."""
    checker: Callable[..., Any] | None = None
    """`checker(input, expected, output, row)` says whether an output is right, where several are.
    If it returns None, the output is compared as usual."""
    sandbox: Sandbox = field(default_factory=Sandbox)
    workers: Annotated[int, Field(ge=1)] | None = None
    """Solutions at a time. By default, one for each core."""
    language: str = "python"
    file: str = "main"
    """For another language: the name to save the code under, and the commands to use on it."""
    build: tuple[str, ...] = ()
    run: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.run and (self.build or not is_python(self.language)):
            raise ValueError(f'{self.language} needs a command, such as run = ["./main"]')
        if "/" in self.file or not self.file.strip("."):
            raise ValueError("file must be a name, with no folder")
        super().__post_init__()

    def default_name(self) -> str:
        return "answer"

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (*COLUMNS, "gold")

    @property
    def checks_answer(self) -> bool:
        return True

    @property
    def waits(self) -> bool:
        return True

    def check_setup(self) -> str:
        """Look for the compiler now, since without it every solution would score 0."""
        program, *_ = self.build or self.run or [""]
        if program and not self.sandbox.wrapper and not shutil.which(program):
            raise SetupError(f"{self.name}: there is no program {program!r}")
        return in_force(self.sandbox)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        return await self._score_on_cores(episodes, self.workers)

    def score(self, episode: Episode) -> Score:
        marking = self._marking
        if checker := self.checker:
            marking = marking._replace(accepts=lambda *given: checker(*given, episode.columns))
        try:
            tests = read_tests(episode.columns, episode.gold, episode.prompt, self.language)
            verdict, share = verify_code(episode.reply, tests, marking, episode.thinking)
        except BadGoldError as error:
            return by_rules(failure(error, None))
        return by_rules(verdict, share if self.partial_credit else None)

    @cached_property
    def _marking(self) -> Marking:
        self.check_setup()
        box, command = self.sandbox, None
        if self.run:
            command = Command(self.file, self.build, self.run)
            box = with_toolchain(box, (self.build or self.run)[0])
        return Marking(box, self.language, command, self.tolerance, self.partial_credit, None)
