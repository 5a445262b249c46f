"""Which files a patch touches, and how much of them it changes.

`patch` skips any text around a diff, takes one at any indentation, needs only one of the header
lines, and knows three formats beside the unified one. Whatever it would act on is seen here.
"""

from __future__ import annotations

import math
import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

_INDENT = " \tX"
_LINE = 160
"""Characters that count as one line, so that joining lines does not make a patch smaller."""
_HEADER = re.compile(r"(?:- )*(---|\+\+\+|\*\*\*|Index:)(?:\s|(?<=:))\s*(\S.*)")
_GIT_HEADER = re.compile(r'diff --git "?(a/.+?)"? "?(b/.+?)"?$')
_MOVED = re.compile(r"(?:rename|copy) (?:from|to|old|new) (.+)")
_MODE = re.compile(r"(?:new|new file|deleted file) mode \d")
_COUNTS = re.compile(r"@@ -\d+(?:,(\d{1,9}))? ?\+\d+(?:,(\d{1,9}))?( @@)?")
_OTHER_HUNK = re.compile(
    r"\*\*\* \d+(?:,\d+)?(?: \*|\s*$)|\*{8,}"  # of a context diff
    r"|[\d,]*(?:[acdi][\d,]*|s/\.//)\s*$"  # of a normal or an ed diff
)
_TIMESTAMP = re.compile(r" +(?:\d{4}-\d\d-\d\d|[A-Z][a-z]{2} [A-Z][a-z]{2} +\d|\()[^/]{0,60}$")


class Patch(NamedTuple):
    files: frozenset[str]
    unprefixed: frozenset[str]
    """The files named without a/ or b/, of which `git apply` would drop the first folder."""
    lines: int
    binary: bool
    """It has changes that cannot be counted in lines."""
    other_format: bool
    """It has a context, normal or ed diff, whose lines are not counted."""
    changes: bool
    """It leaves something different, beyond blank lines and trailing space."""


@dataclass
class _Hunk:
    file: str
    indent: int = 0
    remaining: tuple[int, int] = (0, 0)
    """The old and new lines that are still to come, by the counts in its header."""
    sound: bool = False
    """It directly follows its file's header or a sound hunk. `patch` may skip any other hunk."""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, line: str) -> None:
        rest = line.lstrip(_INDENT)
        if self.indent:
            line = line[: len(line) - len(rest)].expandtabs()[self.indent :] + rest
        sign, text = line[:1], line[1:].rstrip()
        if sign == "\\":
            self.sound = False
            return
        old, new = self.remaining
        self.remaining = (old if sign == "+" else old - 1, new if sign == "-" else new - 1)
        if sign in ("+", "-"):
            self.size += max(math.ceil(len(line) / _LINE), 1)
        if text and sign != "+":
            self.old.append(text)
        if text and sign != "-":
            self.new.append(text)


class _Reader:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.moved: set[str] = set()
        self.pending: dict[str, str] = {}
        """Lines that name a file if a hunk follows, and are prose or a hunk's own lines if not."""
        self.hunks: list[_Hunk] = []
        self.hunk: _Hunk | None = None
        self.file = ""
        self.binary = self.other_format = self.mode = False

    def read(self, previous: str, line: str, following: str) -> None:
        text = line.lstrip(_INDENT)
        indent = len(line[: len(line) - len(text)].expandtabs())
        header = _HEADER.match(text)
        if header and (_is_pair(line, following) or _is_pair(previous, line)):
            self._note(header)
            self._name(header[2])
            self.hunk = self._open(indent, sound=True) if header[1] == "+++" else None
        elif line.startswith("```"):
            self.hunk = None
        elif text.startswith("@@") and not self._is_context(indent):
            self._take_pending()
            last, counts = self.hunk, _COUNTS.match(text)
            follows = last and last.sound and (last.remaining, last.indent) == ((0, 0), indent)
            self.hunk = self._open(indent, sound=bool(follows and counts and counts[3]))
            if counts:
                self.hunk.remaining = int(counts[1] or 1), int(counts[2] or 1)
        elif self._read_git(text):
            self.hunk = None
        else:
            self._read_other(line, text, header)

    def _is_context(self, indent: int) -> bool:
        """Whether a line that starts with `@@` is an unchanged line of the open hunk."""
        hunk = self.hunk
        return bool(hunk and indent > hunk.indent and min(hunk.remaining) > 0 and not self.pending)

    def _read_other(self, line: str, text: str, header: re.Match[str] | None) -> None:
        promised = bool(self.hunk and max(self.hunk.remaining) > 0)
        if not promised and self.pending and _OTHER_HUNK.match(text):
            self.other_format = True
            self._take_pending()
        elif header:
            self._note(header)
        if self.hunk:
            self.hunk.add(line)
            if promised and self.hunk.sound and self.hunk.remaining == (0, 0):
                # What looked like a header was a line of the hunk: a removed SQL comment has ---.
                self.pending.clear()

    def _note(self, header: re.Match[str]) -> None:
        """As in `patch`, a later name replaces an earlier one, and +++ stands in for ***."""
        if not header[2].lstrip('"').startswith("/dev/null"):
            self.pending[header[1].replace("***", "+++")] = header[2]

    def _read_git(self, text: str) -> bool:
        if len(text) < 1000 and (named := _GIT_HEADER.match(text)):
            self.names.update(named.groups())
        elif text.startswith("diff --git "):  # with other prefixes than a/ and b/, or none
            self.names.update(text.split()[2:])
        elif not self.hunk and (moved := _MOVED.match(text)):
            self.moved.add(moved[1].strip(' "'))
        elif not self.hunk and _MODE.match(text):
            self.mode = True
        elif text.startswith("GIT binary patch"):
            self.binary = True
        else:
            return False
        return True

    def _open(self, indent: int, sound: bool) -> _Hunk:
        self.hunks.append(_Hunk(self.file, indent, sound=sound))
        return self.hunks[-1]

    def _take_pending(self) -> None:
        for header in self.pending.values():
            self._name(header)
        self.pending.clear()

    def _name(self, header: str) -> None:
        self.names.update(names := _names(header))
        self.file = _path(names[0])


def read_patch(text: str) -> Patch:
    """Every diff in `text`. A hunk may run past its counts, as models often get them wrong."""
    reader, lines = _Reader(), text.replace("\r\n", "\n").split("\n")
    for three in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        reader.read(*three)
    names, hunks = reader.names - {"/dev/null"}, reader.hunks
    before = Counter((hunk.file, *hunk.old) for hunk in hunks)
    after = Counter((hunk.file, *hunk.new) for hunk in hunks)
    return Patch(
        files=frozenset(map(_path, names)) | reader.moved,
        unprefixed=frozenset(_path(name) for name in names if not name.startswith(("a/", "b/"))),
        lines=sum(hunk.size for hunk in hunks),
        binary=reader.binary,
        other_format=reader.other_format,
        changes=before != after or reader.binary or reader.mode or len(reader.moved) > 1,
    )


def _is_pair(first: str, second: str) -> bool:
    return first.lstrip(_INDENT).startswith("--- ") and second.lstrip(_INDENT).startswith("+++ ")


def _names(header: str) -> list[str]:
    """The files that a header may name.

    With no tab to end the name, git reads to the end of the line, and `patch` to the first space.
    """
    name, tab, _ = header.partition("\t")
    if tab or name.startswith('"') or not name:
        return [name.strip(' "')]
    return [_TIMESTAMP.sub("", " ".join(name.split())), *name.split()[:1]]


def _path(name: str) -> str:
    name = re.sub("^[ab]/", "", name)
    return name if ".." in name.split("/") else posixpath.normpath(name)
