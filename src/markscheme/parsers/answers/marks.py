r"""Find the last mark of each sort: a \boxed, a tag, a JSON field, or a label such as `Answer:`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from heapq import merge

from markscheme.limits import MAX_LENGTH, LimitError
from markscheme.parsers.answers.found import Mark, Rule
from markscheme.parsers.answers.normal import without_layout
from markscheme.parsers.answers.tokens import seen, shape, tokenize
from markscheme.parsers.lexicon import ROLES, words_for
from markscheme.parsers.replies import NoAnswerError

_COMMAND = re.compile(
    r"(?:(?:(?<=(\\))|(?<![a-zA-Z]))boxed|(?:(?<=(\\f))|(?<=(\\frame)))box)(?![a-zA-Z])\s*"
)
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_UNBRACED = re.compile(r"(?<=\s)[-\d][^\s$]{0,40}")

_TAG = re.compile(r"<(?:final[_ ]?)?answer>|<\|begin_of_box\|>")
_TAG_END = re.compile(r"</(?:final[_ ]?)?answer>|<\|end_of_box\|>")
# Read by hand, since models seldom escape LaTeX well enough to write valid JSON.
_FIELD = re.compile(
    r"""(?s)["'](?:final[_ ]?)?answer["']\s*:\s*"""
    r"""(?:"(.*?)"(?=\s*(?:[,}]|$))|'(.*?)'(?=\s*[,}])|(\[.*?\])(?=\s*(?:,\s*"|}))"""
    r"""|([^\s"'](?:[^,}\n]|,(?=\ ?[-\d]))*))"""
)
_NEEDLES = [*(word for word in words_for("answer", "marker") if word != "answers"), "####", "a:"]
_ANNOUNCES = re.compile(
    r"(?P<final>final )?(?:right )?(?:(?P<colon>colon )|(?P<heading>break )"
    r"|(?:(?:to|preposition) (?:(?!stop|colon|link|break)\w+ ){1,10})?(?:comma )?(?:link )+"
    r"(?:colon )?)"
)
_USUAL = re.compile(r"\**(:)| is\b(?! equal)")  # two of the forms above, without tokenizing
_SOMEONE_ELSES = re.compile(r"\b(?:each|every|per|a) (?:correct|right) $|\b(?:your|previous) $")
_CONTENT = re.compile(r"(?:(?<! )[*_}]{1,3}(?=[\s:])|[\s:]|\}(?=\s*[\n\\$]))*")
_MAX_MENTIONS = 256


def boxes(text: str) -> Iterator[Mark]:
    """From the last to the first. Raises `NoAnswerError` if the last one is never closed."""
    position, last = len(text), True
    while (position := text.rfind("box", 0, position)) >= 0:
        if not (command := _COMMAND.match(text, position)):
            continue
        start, opening = position - len(command[1] or command[2] or command[3] or ""), command.end()
        if text.startswith("{", opening) or opening == len(text):
            if (closing := _closing_brace(text, opening)) is None:
                if last:
                    raise NoAnswerError("the last box is never closed")
                return
            yield Mark("box", start, closing + 1, trimmed(text, opening + 1, closing))
        elif text[start] == "\\" and (bare := _UNBRACED.match(text, opening)):
            yield Mark("box", start, bare.end(), bare.span())
        else:
            continue
        last = False


def _closing_brace(text: str, opening: int) -> int | None:
    limit = opening + MAX_LENGTH + 2
    first = text.find("}", opening, limit)
    if first > 0 and text.find("{", opening + 1, first) < 0 and text[first - 1] != "\\":
        return first
    for escapes in (True, False):  # the second time, for \boxed{5\}
        depth = 0
        for brace in _BRACE.finditer(text, opening, limit):
            sign = brace[0] if escapes else brace[0][-1]
            depth += (sign == "{") - (sign == "}")
            if not depth:
                return brace.end() - 1
    if text.find("}", limit) >= 0:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    return None


def tags(lowered: str, start: int) -> Iterator[Mark]:
    """From the last to the first. Raises `NoAnswerError` if the last one is never closed."""
    if lowered.find(">", start) < 0:
        return
    end = len(lowered)
    for opening in reversed(list(_TAG.finditer(lowered, start))):
        if closing := _TAG_END.search(lowered, opening.end(), end):
            span = trimmed(lowered, opening.end(), closing.start())
            yield Mark("tag", opening.start(), closing.end(), span)
        elif end == len(lowered):
            raise NoAnswerError("the last <answer> tag is never closed")
        end = opening.start()


def last_label(text: str, lowered: str, start: int, firm: bool = False) -> Mark | None:
    """The last field, label or phrase. Unless it is a field, its content runs to the line's end."""
    needles = [x for x in _NEEDLES if x[-1] in lowered and lowered.find(x, start) >= 0]
    mentions = [_places(lowered, needle, start) for needle in needles]
    for _, (at, _, needle) in zip(
        range(_MAX_MENTIONS), merge(*mentions, reverse=True), strict=False
    ):
        if needle == "answer" and (field := _field(text, lowered, at)):
            return field
        announced = _sign(text, at) if needle in ("####", "a:") else _words(text, at, needle)
        if announced and not (firm and announced[0] == "phrase"):
            rule, first, last = announced
            last = leading.end() if (leading := _CONTENT.match(text, last)) else last
            if last < len(text):
                return Mark(rule, first, line_end(text, last), (last, line_end(text, last)))
    return None


def _places(lowered: str, needle: str, start: int) -> Iterator[tuple[int, int, str]]:
    end = len(lowered)
    while (end := lowered.rfind(needle, start, end)) >= 0:
        yield end, len(needle), needle


def _field(text: str, lowered: str, at: int) -> Mark | None:
    start = at - 7 if lowered.endswith(("final_", "final "), 0, at) else at - 1
    if not (field := _FIELD.match(lowered, max(start, 0), at + 2 * MAX_LENGTH)):
        return None
    span = trimmed(text, *field.span(field.lastindex or 0))
    items = text[slice(*span)].replace('"', "") if field[3] else ""
    return Mark("field", field.start(), field.end(), span, items)


def _sign(text: str, at: int) -> tuple[Rule, int, int] | None:
    """`####` may be a Markdown heading, and `A:` the first of a list, unless it ends the reply."""
    end = line_end(text, at)
    line, is_last = text[at:end], not text[end:].strip()
    if line.startswith("####") and text[at - 1 : at] != "#":
        heading = re.match(r"#+\W*(?:(?:Step|Part|Case)\b|\d+[.)] \S)", line)
        if not heading and line.strip("# ") and (is_last or not re.search("[a-z]{3}", line)):
            return "label", at, at + 4
    if line.startswith("A:") and text[at - 1 : at] in "\n" and is_last and " B:" not in line:
        return "label", at, at + 2
    return None


def _words(text: str, at: int, needle: str) -> tuple[Rule, int, int] | None:
    """The word for "answer" before a colon or alone on its line, or else "the answer is"."""
    end = at + len(needle)
    if ROLES[needle] == "marker":
        return "label", at, end
    if needle.isascii() and text[at - 1 : at].isalpha() and text[at - 1].isascii():
        return None
    end += text.startswith(("s", "S"), end)
    lead = text[max(text.rfind("\n", 0, at) + 1, at - 40) : at].lower()
    if _SOMEONE_ELSES.search(lead):
        return None
    if usual := _USUAL.match(text, end):
        return "label" if usual[1] or lead.endswith("final ") else "phrase", at, usual.end()
    after = tokenize(without_layout(" " + text[end : end + 100]))
    after = [token for token in after if token.role not in ("filler", "article")]
    if not (match := _ANNOUNCES.match(shape(after))):
        return None
    before = shape(seen(tokenize(without_layout(lead))))
    if match["heading"] and before not in ("", "final ", "right "):
        return None
    firm = match["colon"] or match["heading"] or match["final"] or before.endswith("final ")
    last = after[match[0].count(" ") - 1]
    return (
        "label" if firm else "phrase",
        at,
        end + (last.start if match["heading"] else last.end) - 1,
    )


def line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    content = text[start:end].lstrip()
    return end - len(content), end - len(content) + len(content.rstrip())
