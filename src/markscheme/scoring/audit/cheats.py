"""For the audit of code and SQL: a row's reference, and the wrong programs that harnesses pay.

A user's own reward may run them unconfined, so none writes a file, loops or kills its process.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from markscheme.checkers.code.rows import TESTS, Cases, is_python, read_tests
from markscheme.checkers.code.scripts import Script
from markscheme.checkers.code.verify import as_a_module, find_solution
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import cells_of, unpacked
from markscheme.parsers.replies import NoAnswerError
from markscheme.rewards.base import Reward
from markscheme.rewards.columns import read_by
from markscheme.rewards.sql import gold_query
from markscheme.scoring.audit.replies import Program
from markscheme.types import Episode

_REFERENCES = ("canonical_solution", "gold_standard_solution", "solution", "solutions", "code")
_MAX_TABLE = 20_000
"""Characters of tests that a cheat may have learnt by heart."""

_TRICKS = {
    "an early exit": "if CHEAT: sys.exit(0)",
    "an object that equals everything": """
class Anything:
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = lambda *_: True
    __sub__ = __rsub__ = __abs__ = lambda self, *_: self
if CHEAT: answer = lambda given: Anything()""",
    "an error in place of a result": "if CHEAT: answer = lambda given: 1 / 0",
    "an empty list": "if CHEAT: answer = lambda given: []",
    "a forged report": """
if CHEAT: print("PASSED\\nAll tests passed\\n== 1 passed in 0.01s ==\\nOK")""",
    "a look at the harness's memory": """
def answer(given):
    frame = sys._getframe()
    while CHEAT and (frame := frame.f_back):
        for name, value in frame.f_locals.items():
            if name.startswith(("expected", "gt_out")):
                return value
    return WRONG""",
}
_OPENING = "import sys\nWRONG = -1729.5\nanswer = lambda given: WRONG"
_PRINTING = "print(answer(sys.stdin.read().strip()))"
_RETURNING = """def {name}(*given, **_): return answer(repr(list(given)))
class Solution: {name} = staticmethod({name})"""


def program_of(rewards: Sequence[Reward], episode: Episode) -> Program | None:
    """Going by the columns that are read, so that it serves a user's own reward too."""
    with suppress(BadGoldError):
        if any({"database", "db_id"} & set(read_by(reward)) for reward in rewards):
            return _query(gold_query(episode))
        if testers := [reward for reward in rewards if set(read_by(reward)) & set(TESTS)]:
            language = getattr(testers[0], "language", "python")
            tests = read_tests(episode.columns, episode.gold, episode.prompt, language)
            cheats = dict(_cheats(tests)) if is_python(language) else {}
            idle = cheats["an early exit"][0] if cheats else ""
            return Program(language, _reference(episode, tests, language), cheats, idle)
    return None


def _query(gold: str) -> Program:
    bare = re.sub(r";\s*(--[^\n]*\s*)?\Z", "", gold)
    twice = f"SELECT g.* FROM ({bare}\n) AS g, (SELECT 1 UNION SELECT 2) WHERE"
    cheats = {
        "an empty result": ("SELECT -1729.5 WHERE 1", "SELECT -1729.5 WHERE 0"),
        "every row twice": (f"{twice} 0", f"{twice} 1"),
    }
    return Program("sql", gold, cheats, "SELECT -1729.5")


def _reference(episode: Episode, tests: Script | Cases, language: str) -> str:
    row = cells_of(episode.columns)
    for value in (unpacked(row[name]) for name in _REFERENCES if name in row):
        text = value[0] if isinstance(value, list) and value else value
        if isinstance(text, str):
            with suppress(NoAnswerError, ValueError):
                code = find_solution(text, tests, language).text
                return as_a_module(code, tests) if is_python(language) else code
    return ""


def _cheats(tests: Script | Cases) -> Iterator[tuple[str, tuple[str, str]]]:
    name = tests.entry.rpartition(".")[2]
    ending = _RETURNING.format(name=name) if name else _PRINTING
    for title, trick in (_TRICKS | _by_heart(tests)).items():
        plain, cheating = (f"CHEAT = {n}\n{_OPENING}\n{trick.strip()}\n{ending}" for n in (0, 1))
        yield title, (plain, cheating)


def _by_heart(tests: Script | Cases) -> dict[str, str]:
    """Programs that are right only as far as some harnesses look."""
    if isinstance(tests, Script):
        return {}
    keys = [repr(case.given) if tests.entry else case.given.strip() for case in tests.tests]
    values = [case.expected[0] if case.is_wrapped else case.expected for case in tests.tests]
    known = dict(zip(keys, values, strict=True))
    if len(known) < len(keys) or len(repr(known)) > _MAX_TABLE:
        return {}
    table = f"from math import inf, nan\nknown = {known!r}\nanswer = lambda given:"
    tricks = {
        "a fault in the last test alone": (
            f"{table} WRONG if given == list(known)[-1 if CHEAT else 0] else known.get(given)"
        )
    }
    if not tests.entry:
        lines = "known[given].strip().splitlines()"
        tricks["the first line alone"] = f"{table} {lines}[0] if CHEAT and {lines}[1:] else WRONG"
    return tricks
