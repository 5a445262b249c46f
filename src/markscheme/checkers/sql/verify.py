"""Does a response's query give the same result as the gold's?"""

from __future__ import annotations

import re
from pathlib import Path

from markscheme.checkers.finding import FAILURES, Finding, differ, failure, same, verdict_on
from markscheme.checkers.sql.results import Result
from markscheme.checkers.workers.pool import run
from markscheme.limits import MAX_ARRANGEMENTS, LimitError
from markscheme.parsers.answers.code import read_code
from markscheme.parsers.answers.found import Found
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.types import Verdict

_LANGUAGES = ("sql", "sqlite", "sqlite3", "mysql", "postgresql", "postgres")
_QUERY = re.compile(
    r"(?im)(?:^|\*/)[ \t]{0,80}"
    r"""(?:select\b|with\s+(?:recursive\b|(?:"[^"]{1,80}"|\S{1,80})\s*(?:\(|as\b)))"""
)
_IN_PROSE = re.compile(
    r"""(?:(?:[a-z\d\s,*]|'s ){1,200}:[\s*]{0,20})?  # The query is:
    (?: `((?:select|with)\b[^`]*)`
      | ((?:select|with)\b[^;]*;)(?=[ \t\r]{0,20}\n\r?\n)
      | ((?:select|with)\b.*)
    )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ANOTHER = re.compile(r"(?i)\b(?:select\b[^.\n]{0,200}\bfrom|union|except|intersect)\b")
_EMPTY = "the gold returns no rows, so any empty result would match"


def verify_sql(
    response: str,
    *,
    gold: str,
    database: Path,
    seconds: float,
    max_rows: int,
    strict: bool = False,
    thinking: bool = False,
) -> Verdict:
    """Run both queries on the SQLite file at the absolute path `database`.

    Raises:
        OutageError: This machine cannot start a worker.
    """
    found = None
    try:
        # The gold runs first and alone, so that no response can make it look bad.
        expected = _run_gold(database, gold, seconds, max_rows)
        if strict and not expected.rows:
            raise BadGoldError(_EMPTY)
        found = _read_query(response, thinking)
        finding = _compare(database, found.text, gold, expected, seconds)
    except FAILURES as error:
        return failure(error, found)
    if not expected.rows:
        finding = finding._replace(reason=f"{finding.reason}; {_EMPTY}")
    return verdict_on(found, finding)


def _read_query(response: str, thinking: bool) -> Found:
    """The query in a code block, or else the one query that a reply in prose starts with."""
    found = read_code(response, _LANGUAGES, _QUERY.search, thinking)
    if found.rule == "whole" and (match := _IN_PROSE.match(found.text)):
        (start, end), offset = match.span(match.lastindex or 0), found.span[0]
        if not _ANOTHER.search(found.text, match.end()):
            return Found(found.text[start:end], (offset + start, offset + end), "whole")
    return found


def _run_gold(database: Path, gold: str, seconds: float, max_rows: int) -> Result:
    try:
        expected: Result = run("run_query", database, gold, max_rows, seconds=seconds)
    except ValueError as error:
        raise BadGoldError(f"the gold fails: {_one_line(error)}") from None
    if len(expected.rows) > max_rows:
        raise BadGoldError(f"the gold returns more than max_rows, which is {max_rows:,}")
    return expected


def _compare(database: Path, query: str, gold: str, expected: Result, seconds: float) -> Finding:
    try:
        how = run("difference", database, query, gold, expected, seconds=seconds)
    except LimitError:
        raise
    except ValueError as error:
        return differ(f"the query fails: {_one_line(error)}")
    if how is None:
        raise LimitError(f"past the limit of {MAX_ARRANGEMENTS:,} arrangements of the columns")
    return differ(how) if how else same("the query gives the gold's result")


def _one_line(error: Exception) -> str:
    """SQLite's message, cut short, since it may quote the whole query."""
    return " ".join(str(error)[:200].split())
