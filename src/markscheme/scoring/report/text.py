"""Cut text into the pieces that the page draws.

The page is given pieces and no offsets, because JavaScript counts characters differently from
Python. A piece is a string or one of these lists:

    ["formula", n]            the nth of `Cutter.formulas`
    ["mark", kind, text]      the answer, or the evidence that was paid for
    ["fold", length, pieces]  shown on request
    ["gone", length]          not in the page
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from markscheme.scoring.report.formulas import Formula, Tree, delimited, is_bare_formula, typeset

Pieces: TypeAlias = list[Any]

_PAGE_CHARS, _PAGE_FORMULAS = 20_000_000, 30_000
"""What one page holds, so that a browser opens it in about a second."""
_LEAST_CHARS, _MAX_FORMULAS = 300, 400
"""Bounds on one text's share of the page."""
_HEAD, _TAIL, _AROUND_MARK = 700, 1200, 250
"""The characters that are not folded away: at a text's start, at its end and beside a mark."""
_SHORTEST_FOLD = 400
_REST_OF_WORD = re.compile(r"\S{0,40}(?=\s)")


class Mark(NamedTuple):
    start: int
    end: int
    kind: str


@dataclass(frozen=True)
class Text:
    """Text that waits to be cut, until it is known how much of it the page has room for."""

    text: str
    marks: Sequence[Mark] = ()
    math: bool = False
    """Its formulas are typeset."""
    bare: bool = False
    """It may be one formula with no delimiters."""

    @cached_property
    def formulas(self) -> list[Formula]:
        """Of a great many, only the first and the last."""
        if self.bare and is_bare_formula(self.text):
            return [(0, len(self.text), self.text)]
        if not self.math:
            return []
        return _both_ends(list(delimited(self.text)), _MAX_FORMULAS // 2)


class _Atom(NamedTuple):
    """A mark or a formula, which no cut may split."""

    start: int
    end: int
    piece: list[Any]


def _texts_in(value: Any) -> Iterator[Text]:
    if isinstance(value, Text):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


class Cutter:
    """Shares a page out among every `Text` in `content`, a nest of lists and dictionaries."""

    def __init__(self, content: Any) -> None:
        texts = list(_texts_in(content))
        chars = _fair_share([len(each.text) for each in texts], _PAGE_CHARS)
        formulas = _fair_share([len(each.formulas) for each in texts], _PAGE_FORMULAS)
        self._max_chars = max(chars, _LEAST_CHARS)
        self._formulas_at_each_end = max(formulas // 2, 1)
        self.formulas: list[tuple[str, Tree]] = []
        """Each one's source and tree, stored once however often it is written."""
        self.shortened = 0
        """How many texts lost a part."""
        self._indexes: dict[str, int | None] = {}

    def cut_all(self, value: Any) -> Any:
        """`value`, with pieces in place of each `Text` in it."""
        if isinstance(value, Text):
            return self.cut(value)
        if isinstance(value, dict):
            return {key: self.cut_all(item) for key, item in value.items()}
        return list(map(self.cut_all, value)) if isinstance(value, list) else value

    def cut(self, given: Text) -> Pieces:
        text, atoms = given.text, self._atoms(given)
        head, tail = min(_HEAD, self._max_chars // 3), min(_TAIL, 2 * self._max_chars // 3)
        shown = [(0, head), (len(text) - tail, len(text))]
        shown += [(mark.start - _AROUND_MARK, mark.end + _AROUND_MARK) for mark in given.marks]
        folds = list(_gaps(text, shown, atoms))
        # The folds share, first come first served, the room that the text in view leaves.
        room = self._max_chars - len(text) + sum(end - start for start, end in folds)
        pieces, position, is_whole = [], 0, True
        for start, end in folds:
            kept = min(end, _boundary(text, start + room, atoms)) if room > 0 else start
            room -= kept - start
            inner = _pieces(text, start, kept, atoms)
            if kept < end:
                inner.append(["gone", end - kept])
                is_whole = False
            pieces += _pieces(text, position, start, atoms)
            pieces += [["fold", kept - start, inner]] if kept > start else inner
            position = end
        if not is_whole:
            self.shortened += 1
        return pieces + _pieces(text, position, len(text), atoms)

    def _atoms(self, given: Text) -> list[_Atom]:
        """A formula that holds a mark stays as source, where the mark can be exact."""
        text = given.text
        atoms: list[_Atom] = []
        for mark in sorted(given.marks):
            start = max(mark.start, atoms[-1].end) if atoms else mark.start
            if start < mark.end:
                atoms.append(_Atom(start, mark.end, ["mark", mark.kind, text[start : mark.end]]))
        for start, end, latex in _both_ends(given.formulas, self._formulas_at_each_end):
            if not any(mark.start < end and start < mark.end for mark in given.marks):
                if (index := self._formula_index(text[start:end], latex)) is not None:
                    atoms.append(_Atom(start, end, ["formula", index]))
        return sorted(atoms)

    def _formula_index(self, source: str, latex: str) -> int | None:
        """Its place in `formulas`, or None if it cannot be typeset."""
        if source not in self._indexes:
            self._indexes[source] = None
            if tree := typeset(latex):
                self._indexes[source] = len(self.formulas)
                self.formulas.append((source, tree))
        return self._indexes[source]


def _both_ends(formulas: list[Formula], count: int) -> list[Formula]:
    return formulas if len(formulas) <= 2 * count else formulas[:count] + formulas[-count:]


def _fair_share(needs: list[int], room: int) -> int:
    """The highest cap on each need at which all fit in the room: 4, for 2, 5 and 9 in 10."""
    left = room
    for done, need in enumerate(sorted(needs)):
        if need > (share := left // (len(needs) - done)):
            return share
        left -= need
    return room


def _gaps(text: str, shown: list[tuple[int, int]], atoms: list[_Atom]) -> Iterator[tuple[int, int]]:
    """What lies between the stretches that are shown, where that is worth folding."""
    reached = 0
    for start, end in sorted(shown):
        if start - reached >= _SHORTEST_FOLD:
            first, last = _boundary(text, reached, atoms), _boundary(text, start, atoms)
            if first < last:
                yield first, last
        reached = max(reached, end)


def _boundary(text: str, place: int, atoms: list[_Atom]) -> int:
    """The next place at which a cut splits no atom, nor a word: half a number would mislead."""
    if word := _REST_OF_WORD.match(text, place):
        place = word.end()
    return next((atom.end for atom in atoms if atom.start < place < atom.end), place)


def _pieces(text: str, start: int, end: int, atoms: list[_Atom]) -> Pieces:
    pieces: Pieces = []
    for atom in atoms:
        if start <= atom.start and atom.end <= end:
            pieces += [text[start : atom.start], atom.piece]
            start = atom.end
    return [piece for piece in (*pieces, text[start:end]) if piece]
