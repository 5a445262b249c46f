"""Whether a tool's result is evidence for this gold, rather than for any gold.

It is when it states the gold and singles it out: alone, or beside words of the question, and not
as one entry among many or as the tool's own bookkeeping.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import TypeAlias

from markscheme.checkers.text.aliases import forms_of
from markscheme.checkers.text.matching import find_date, find_whole
from markscheme.checkers.text.spelling import spelled
from markscheme.checkers.text.words import FUNCTION_WORDS, Match, Word, split_words
from markscheme.lazy import regex

Found: TypeAlias = tuple[int, int] | str
"""Where the gold stands in a result, or else why the result is no evidence for it."""

MAX_READ = 40_000
"""Characters of results in one turn. Some sixty passages fit, and more hold a gold by chance."""
ABSENT = "the gold is not in the result"
_MAX_MENTIONS = 64
_BRIEF = 60
"""A result of up to this many words is taken to be about one thing."""
_NEAR = {"number": 25, "words": 80}
"""Words on each side of the gold, among which one must be the question's."""
_AROUND = 40
"""Words on each side of the gold that show whether it stands in a list."""
_MANY = 8
"""Candidates, with little else between them, that make a list."""
_MAX_NUMBERS = 200
"""Distinct numbers in a result. With more, it could hold a numeric gold by chance."""
_STEM = 5

_EMPTY_WORDS = FUNCTION_WORDS | spelled(
    "a an the what which who whom whose when where why how many much do does did has have had "
    "not but all any there can will would i you we"
)
_RECORD = r"(?:doc(?:ument)?|passage|result|source|page|hit|match|item|row|record|chunk|snippet)"
_BOOKKEEPING = regex(
    rf"""(?xim) \b(?:did\ you\ mean|(?:no|showing)\ results?\ (?:found\ )?for)\b.{{0,200}}
      | \b(?:doc(?:ument)?|passage|source|chunk|snippet):\ ?\d+
      | ^[^\w\n]{{0,4}}(?:\#\d+\ |\d+\ {_RECORD}e?s?\b)
      | \b(?:{_RECORD}|line|rank|top|ref)[\ _\#]{{1,2}}\d+(?:\ ?(?:of|/)\ ?\d+)?
      | \b{_RECORD}e?s\ \d+\ ?(?:-|to)\ ?\d+(?:\ of\ \d+)?
      | (?<![\w,.])(?:\d[\d,]{{0,15}}|no|zero|one)\ (?:(?:search|matching|relevant|more)\ )?
          (?:(?:result|doc(?:ument)?|passage|row)s?\b|{_RECORD}e?s?\ (?:found|returned))
      | \b(?:found|returned|retrieved|showing)\ \d+\ {_RECORD}
      | \b(?:took|(?:ran|done|finished|completed|executed)\ in)\ [\d.]+\ ?(?:m?s|sec\w*)\b
      | \([\d.]+\ ?(?:m?s|seconds)\) | \b(?:exit(?:ed\ with)?|return|status)\ (?:code|status)\W+\d+
      | \bhttp[/\d.]*\ \d{{3}}\b | \b200\ ok\b
      | \[\^?\d{{1,3}}\] | ^[\ \t*\#]{{0,8}}\(?\d{{1,3}}[.):]\ (?=\S) | https?://\S+
      | \b(?:{_RECORD}s?|title|text|content|url|query|output|stdout|stderr)["']?:
      | \bdoc(?=\ ?\d)"""
)
_FIELD = regex(
    r"""(?xi)(?<![a-z])(id|index|idx|rank|position|score|relevance|similarity|page|offset|limit|k
        |status|(?:exit|return|status)_?code|took|elapsed|latency|(?:time|duration)_m?s|version
        |results|hits|matches|(?:result|hit)s?_count|count|total)["']?\ ?[:=]\ ?["']?[-\w.]+"""
)
_LISTS_RESULTS = regex(r"""(?i)(?:results|hits|matches|documents|docs|items)["']?: ?\[""")


def topic_of(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    words = (word for word in split_words(text) if not word.is_number or len(word.text) > 3)
    return {word.text[:_STEM] for word in words if word.text not in _EMPTY_WORDS}


def find_mention(result: str, gold: Sequence[str]) -> Found:
    """Any mention of the gold, whether or not it is singled out."""
    said = split_words(result)
    first = next(_mentions(said, _aliases(gold)), None)
    return ABSENT if first is None else _span(first, said)


def find_evidence(result: str, gold: Sequence[str], topic: set[str], query: str = "") -> Found:
    """The first mention that singles the gold out. `topic` is the prompt's."""
    said, aliases = split_words(result), _aliases(gold)
    if not (mentions := list(islice(_mentions(said, aliases), _MAX_MENTIONS))):
        return ABSENT
    spans, numbering = _bookkeeping(result, topic), _numbering(said)
    stated = [m for m in mentions if not _is_bookkeeping(m, said, spans, numbering)]
    if not stated:
        return "the gold is only in the tool's own labels"
    numbers = {word.text for word in said if word.is_number}
    is_number = all(_is_one_number(m, said) for m in stated)
    if _is_list(said, 4 * _MANY) or (is_number and len(numbers) > _MAX_NUMBERS):
        return "the result is a long list"
    brief = len(said) <= _BRIEF + len(aliases[0])
    sought = topic | topic_of(query)
    reasons = []
    for match in stated:
        # With no prompt, nothing could tie a name to the question, so any length counts as brief.
        is_untied_name = not topic and not said[match.start].is_number
        if not (reason := _not_singled_out(match, said, sought, brief or is_untied_name)):
            return _span(match, said)
        reasons.append(reason)
    return reasons[0]


def _aliases(gold: Sequence[str]) -> list[Sequence[Word]]:
    return [form.words for alias in gold for form in forms_of(alias, False)]


def _mentions(said: list[Word], aliases: list[Sequence[Word]]) -> Iterator[Match]:
    finders = (find_whole, find_date)
    return (match for alias in aliases for find in finders for match in find(alias, said))


def _span(match: Match, said: list[Word]) -> tuple[int, int]:
    return said[match.start].start, said[match.end - 1].end


def _not_singled_out(match: Match, said: list[Word], topic: set[str], brief: bool) -> str:
    """Why this mention does not single the gold out, or "" if it does."""
    is_number = _is_one_number(match, said)
    kind = "number" if is_number else "words"
    around = _beside(match, said, _AROUND)
    if _is_list(around, _MANY) or _items_with(match, said) > 2 * _MANY:
        return "the gold is one entry of a list"
    if any(word.text[:_STEM] in topic for word in _beside(match, said, _NEAR[kind])):
        return ""
    if brief and not _is_list(around, 3):
        word = said[match.start]
        rivals = {other.text for other in around if other.is_number} - {word.text}
        if not is_number or len(rivals) <= 2 or ":" in word.gap:  # a record's field has a name
            return ""
    return "nothing near the gold ties it to the question"


def _is_one_number(match: Match, said: list[Word]) -> bool:
    return match.end - match.start == 1 and said[match.start].is_number


def _beside(match: Match, said: list[Word], reach: int) -> list[Word]:
    return said[max(match.start - reach, 0) : match.start] + said[match.end : match.end + reach]


def _is_list(words: Sequence[Word], many: int) -> bool:
    """Whether the words are mostly names and numbers. Prose has many other words between them."""
    values = {word.text for word in words if word.capital or word.is_number}
    return len(values) > max(many, 4 * len({word.text for word in words} - values))


def _items_with(match: Match, said: list[Word]) -> int:
    """How many short items stand in a row with the gold, whatever their case or script."""
    window = range(max(match.start - 2 * _AROUND, 0), min(match.end + 2 * _AROUND, len(said)))
    cuts = [n for n in window if not set(said[n].gap).isdisjoint(",;|\n，；")]
    run = 0
    for start, end in pairwise([window.start, *cuts, window.stop]):
        if said[end - 1].end - said[start].start <= 20 and end - start <= 5:
            run += 1
        elif start >= match.end:
            break
        elif end <= match.start:
            run = 0
    return run


def _bookkeeping(result: str, topic: set[str]) -> list[tuple[int, int]]:
    """The sorted spans of labels, counts and statuses, except fields that were asked about."""
    spans = [match.span() for match in _BOOKKEEPING.finditer(result)]
    data = set() if _LISTS_RESULTS.search(result) else {"count", "total"}
    for field in _FIELD.finditer(result):
        if (name := field[1].lower()) not in data and name[:_STEM] not in topic:
            spans.append(field.span())
    return sorted(spans)


def _numbering(said: list[Word]) -> set[int]:
    """The places of numbers that count 1, 2, 3 under one label, whatever that label is."""
    series: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, word in enumerate(said):
        if word.text.isdecimal() and len(word.text) < 4:
            opens = not place or "\n" in word.gap
            label = "" if opens else said[place - 1].text
            series["" if label.isdecimal() else label][int(word.text)].append(place)
    places: set[int] = set()
    for counted in series.values():
        end = next(n for n in range(1, len(counted) + 2) if n not in counted)
        if end > 3:
            places.update(place for n in range(end) for place in counted[n])
    return places


def _is_bookkeeping(
    match: Match, said: list[Word], spans: list[tuple[int, int]], numbering: set[int]
) -> bool:
    if match.end - match.start == 1 and match.start in numbering:
        return True
    start, end = _span(match, said)
    at = bisect_right(spans, start, key=lambda span: span[0])
    # A gold that is itself a label or an address fills its span.
    holders = (span for span in spans[max(at - 2, 0) : at] if end <= span[1])
    return any(span != (start, end) or match.end - match.start == 1 for span in holders)
