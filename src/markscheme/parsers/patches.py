"""Which files a unified diff touches, and how many lines."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

_GIT_HEADER = re.compile(r'diff --git "?a/(.+?)"? "?b/(.+?)"?$')
_MOVED = re.compile(r"(?:rename|copy) (?:from|to) (.+)")


class Patch(NamedTuple):
    files: frozenset[str]
    lines: int
    binary: bool
    """It has changes that cannot be counted in lines."""


def read_patch(text: str) -> Patch:
    """Every diff in `text`. Hunk counts are not trusted, as models often get them wrong."""
    files: set[str] = set()
    changed, in_hunk, binary = 0, False, False
    lines = text.replace("\r\n", "\n").split("\n")
    for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        old_header = line.startswith("--- ") and following.startswith("+++ ")
        if old_header or (line.startswith("+++ ") and previous.startswith("--- ")):
            files.add(re.sub("^[ab]/", "", line[4:].split("\t")[0].strip(' "')))
            in_hunk = True
        elif named := _GIT_HEADER.match(line[:1000]) or _MOVED.match(line):
            files.update(named.groups())
            in_hunk = False
        elif line.startswith("diff --git "):  # with other prefixes than a/ and b/, or none
            files.update(line.split()[2:])
            in_hunk = False
        elif line.startswith("GIT binary patch"):
            binary = True
        elif line.startswith(("@@", "```")):
            in_hunk = line[0] == "@"
        elif in_hunk and line.startswith(("+", "-")):
            changed += 1
    return Patch(frozenset(map(posixpath.normpath, files - {"/dev/null"})), changed, binary)
