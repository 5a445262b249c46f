"""Read rows with a label that says whether their response is right, however that is spelt."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from markscheme.parsers.columns import is_blank, plain_name, unpacked
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.reading.columns import Columns, own_columns
from markscheme.scoring.reading.formats.class_labels import ClassName
from markscheme.scoring.reading.golds import Golds
from markscheme.scoring.reading.inputs import Input, needs_of, read_rows
from markscheme.scoring.reading.records import Row, get, with_only
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.scored import KEY
from markscheme.scoring.writing import protect
from markscheme.types import Episode, SetupError

_COLUMNS = ("correct", "is_correct", "label", "grade")
_RIGHT = "true t yes y 1 1.0 correct right pass passed a"
_WRONG = "false f no n 0 0.0 incorrect wrong fail failed b i p partial partially_correct"
_WRONG += " not_attempted no_answer"
_WORDS = dict.fromkeys(_RIGHT.split(), True) | dict.fromkeys(_WRONG.split(), False)
_C_BESIDE = {True: {"i", "p", "n"}, False: {"a", "b"}}
"""Inspect's C is correct, and SimpleQA's is not attempted. The other letters tell which it is."""
_BY_STATUS = {"correct": True, "incorrect": False, "no_answer": False}


class _NoLabelsError(SetupError):
    """Other files may still have some."""


class Labelled(NamedTuple):
    episode: Episode
    row: Row
    """If the file's row holds several samples, this copy has only the one."""
    columns: Columns
    place: str
    sample: int | None
    """Its number among its row's samples, if those are several."""
    label: bool = False
    label_column: str = ""


class LabelledFiles:
    """Each file's labels come from a column, or else from the `score` run that wrote it."""

    def __init__(
        self,
        files: Sequence[Any],
        columns: Columns,
        label: str | None = None,
        golds: Any = None,
        id_column: str | None = None,
    ) -> None:
        self.sources = find_sources(files)
        self.gold_sources = find_sources([] if golds is None else [golds])
        self.columns, self.label, self.id_column = columns, label, id_column

    def protect(self, *outputs: Path | None) -> None:
        paths = [path for path in outputs if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise SetupError(f"{paths[0]} is named for two outputs")
        for path in paths:
            if path.is_dir():
                raise SetupError(f"{path} is a folder; give a file's name")
            protect([*self.sources, *self.gold_sources], path)

    def read(self, rubric: Rubric, say: Callable[[str], object]) -> list[Labelled]:
        found, lacking, golds = list[Labelled](), [], None
        if self.gold_sources:
            golds = Golds(self.gold_sources, self.columns.gold, self.id_column, rubric.sorts_rows)
        for source in self.sources:
            table = Input(source, self.columns, needs_of(rubric), rubric, golds)
            samples = list(_samples(table, rubric, say))
            try:
                column, labels = _labels(samples, self.label)
            except _NoLabelsError as error:
                lacking.append(f"{source.name}: {error}")
                continue
            if rubric.needs_gold and plain_name(table.columns.gold or "") == plain_name(column):
                raise SetupError(f"{source.name}: {column} cannot be the gold and the label too")
            pairs = zip(samples, labels, strict=True)
            found += [
                own._replace(label=x, label_column=column) for own, x in pairs if x is not None
            ]
            right, wrong, blank = map(labels.count, (True, False, None))
            say(f"labels = {column}: {right:,} right, {wrong:,} wrong, {blank:,} left out as blank")
        if not found:
            raise SetupError("\n".join(lacking) or "no row has a label")
        for complaint in lacking:
            say(f"left out {complaint}")
        return found


def _samples(table: Input, rubric: Rubric, say: Callable[[str], object]) -> Iterator[Labelled]:
    for place, (row, episodes, _) in read_rows(table, rubric, say):
        columns = own_columns(row, table.columns) if rubric.sorts_rows else table.columns
        if len(episodes) == 1:
            yield Labelled(episodes[0], row, columns, place, get(row, f"{KEY}.sample"))
            continue
        for number, episode in enumerate(episodes):
            narrowed = with_only(row, str(columns.response).split("."), number)
            yield Labelled(episode, narrowed, columns, place, number)


def _labels(samples: Sequence[Labelled], given: str | None) -> tuple[str, list[bool | None]]:
    for column in [given] if given else (*_COLUMNS, KEY):
        if any(not is_blank(get(sample.row, column)) for sample in samples):
            return column, _of_run(samples) if column == KEY else _of_column(samples, column)
    names = ", ".join(dict.fromkeys(name for sample in samples for name in sample.row))
    wanted = given or "correct or label"
    raise _NoLabelsError(f"no row has a label in {wanted}; name one of {names:.300} with --label")


def _of_run(samples: Sequence[Labelled]) -> list[bool | None]:
    """Take a judged run's verdicts as labels. A row that stayed undecided has none."""
    if not any(get(sample.row, f"{KEY}.by") == "judge" for sample in samples):
        raise _NoLabelsError(
            "no chat model judged any row, so its verdicts are no labels. "
            "Score it with --judge MODEL, or name a column with --label"
        )
    return [_BY_STATUS.get(str(get(sample.row, f"{KEY}.status"))) for sample in samples]


def _of_column(samples: Sequence[Labelled], column: str) -> list[bool | None]:
    words = [_word(sample, column) for sample in samples]
    meanings = [meaning for meaning, beside in _C_BESIDE.items() if not beside.isdisjoint(words)]
    known = _WORDS | ({"c": meanings[0]} if len(meanings) == 1 else {})
    for sample, word in zip(samples, words, strict=True):
        if word and word not in known:
            fault = "is not true or false, 1 or 0, correct or incorrect, C or I, or A or B"
            if word == "c":
                fault = "means correct beside I, and not attempted beside A and B; here, either"
            raise SetupError(f"{sample.place}: the label {word[:40]!r} in {column} {fault}")
    return [known.get(word) for word in words]


def _word(own: Labelled, column: str) -> str:
    """A row of several samples may have a label for each."""
    value = unpacked(get(own.row, column))
    if isinstance(value, list) and own.sample is not None and own.sample < len(value):
        value = value[own.sample]
    elif isinstance(value, list) and len(value) == 1 and own.sample is None:
        (value,) = value
    if isinstance(value, ClassName) and plain_name(value) not in _WORDS:
        value = value.number
    return "" if is_blank(value) else plain_name(str(value))


def questions_of(
    episodes: Sequence[Episode], also: Callable[[Episode], str] = lambda episode: ""
) -> list[str]:
    """A key for each episode's question, which is its group's.

    Groups share a key if their prompts differ only in case or punctuation, and `also` is equal.
    """
    groups: dict[object, str] = {}
    questions = []
    for episode in episodes:
        asked = "".join(filter(str.isalnum, episode.prompt.casefold()))
        key = (asked, also(episode)) if asked else object()
        questions.append(groups.setdefault(key, str(episode.group)))
    return questions
