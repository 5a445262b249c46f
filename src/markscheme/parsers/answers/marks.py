r"""Find the last mark of each sort: a \boxed, a tag, a JSON field, or a label such as `Answer:`."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from markscheme.lazy import regex
from markscheme.limits import MAX_LENGTH, LimitError
from markscheme.parsers.answers.found import Mark, Rule, Span
from markscheme.parsers.lexicon import ROLES, words_for
from markscheme.parsers.replies import NoAnswerError

_COMMAND = regex(
    r"(?:(?:(?<=(\\))|(?<![a-zA-Z]))boxed|(?:(?<=(\\f))|(?<=(\\frame)))box)(?![a-zA-Z])\s*"
)
_BRACE = regex(r"\\[\\{}]|[{}]")
_UNBRACED = regex(r"(?<=\s)[-\d][^\s$]{0,40}")

_TAG = regex(r"<(?:final[_ ]?)?answer>|<\|begin_of_box\|>")
_TAG_END = regex(r"</(?:final[_ ]?)?answer>|<\|end_of_box\|>")
# Read by hand, since models seldom escape LaTeX well enough to write valid JSON.
_FIELD = regex(
    r"""(?s)["'](?:final[_ ]?)?answer["']\s*:\s*"""
    r"""(?:"(.*?)"(?=\s*(?:[,}]|$))|'(.*?)'(?=\s*[,}])|(\[.*?\])(?=\s*(?:,\s*"|}))"""
    r"""|([^\s"'](?:[^,}\n]|,(?=\ ?[-\d]))*))"""
)
_FINAL, _RIGHT = "|".join(words_for("final")), "|".join(words_for("right"))
_LINK = "|".join(map(re.escape, words_for("link")))
_MENTIONS = (*words_for("marker"), *words_for("answer"), "####", "a:")
_ANNOUNCES = regex(
    rf"""(?x)(?:\ (?P<final>{_FINAL})|\ (?:{_RIGHT}))?[*_}}\ \t]{{0,6}}
        (?: (?P<colon>:) | (?P<heading>(?=\r?\n))
          | (?:(?:to|for)\ [^.:\n]{{1,60}}?\ )?(?:,\ )?(?:(?:would|should|must|will)\ )?
            (?:{_LINK})(?![a-zà-ÿа-я]) )"""
)
_HEADING = regex(rf"[#*_ \d.]*(?:\\text\w*\{{)?(?:the )?(?:(?:{_FINAL}|{_RIGHT}) ?)?")
_SOMEONE_ELSES = regex(r"\b(?:each|every|per|a) (?:correct|right) $|\b(?:your|previous) $|[a-z]$")
_PADDING = regex(r"(?:(?<! )[*_}]{1,3}(?=[\s:])|[ \t\r\n:]|(?<=\n)>(?= )|\}(?=\s*[\n\\$]))*")
_MAX_MENTIONS = 256


def boxes(text: str) -> Iterator[Mark]:
    """The boxes, last first. Raises `NoAnswerError` if the last one is never closed."""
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
    for escapes in (True, False):  # the second time, for \boxed{5\}
        depth = 0
        for brace in _BRACE.finditer(text, opening, limit):
            sign = brace[0] if escapes else brace[0][-1]
            if sign == "{":
                depth += 1
            elif sign == "}":
                depth -= 1
            if not depth:
                return brace.end() - 1
    if text.find("}", limit) >= 0:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    return None


def tags(lowered: str, start: int) -> Iterator[Mark]:
    """The answer tags, last first. Raises `NoAnswerError` if the last one is never closed."""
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


def last_label(text: str, lowered: str, start: int, phrases: bool = True) -> Mark | None:
    """The last field, label or phrase. Unless it is a field, its content runs to the line's end."""
    # A pattern of only the words that occur is searched far faster than one of them all.
    present = "|".join(filter(lowered[start:].__contains__, _MENTIONS))
    if not present:
        return None
    for mention in reversed(deque(re.compile(present).finditer(lowered, start), _MAX_MENTIONS)):
        if mention[0] == "answer" and (field := _field(text, lowered, mention.start())):
            return field
        is_sign = mention[0] in ("####", "a:")
        rule, end = _sign(text, mention) if is_sign else _words(lowered, mention)
        if padding := _PADDING.match(text, end):
            end = padding.end()
        if rule and (phrases or rule != "phrase") and end < len(text):
            content = end, line_end(text, end)
            return Mark(rule, mention.start(), content[1], content)
    return None


def _field(text: str, lowered: str, at: int) -> Mark | None:
    start = at - 7 if lowered.endswith(("final_", "final "), 0, at) else at - 1
    if not (field := _FIELD.match(lowered, max(start, 0), at + 2 * MAX_LENGTH)):
        return None
    span = trimmed(text, *field.span(field.lastindex or 0))
    items = text[slice(*span)].replace('"', "") if field[3] else ""
    return Mark("field", field.start(), field.end(), span, items)


def _sign(text: str, mention: re.Match[str]) -> tuple[Rule | None, int]:
    """The rule of a `####` or an `A:`, and where it ends.

    The rule is None for a Markdown heading, and for an `A:` that starts a list or is not on the
    last line.
    """
    at, end = mention.start(), line_end(text, mention.start())
    line, is_last = text[at:end], not text[end:].strip()
    if line.startswith("#"):
        is_heading = re.match(r"#{5}|#+\W*(?:$|(?:Step|Part|Case)\b|\d+[.)] \S)", line)
        is_label = not is_heading and (is_last or not re.search("[a-z]{3}", line))
    else:
        is_label = line[0] == "A" and text[at - 1 : at] in "\n" and is_last and " B:" not in line
    return "label" if is_label else None, mention.end()


def _words(lowered: str, mention: re.Match[str]) -> tuple[Rule | None, int]:
    """The rule of a word for "answer", and where its announcement ends.

    It is a label before a colon, alone on its line or beside "final". It is a phrase in "the answer
    is". Anywhere else the rule is None.
    """
    at, end = mention.span()
    if ROLES[mention[0]] == "marker":
        return "label", end
    lead = lowered[max(lowered.rfind("\n", 0, at) + 1, at - 40) : at]
    if _SOMEONE_ELSES.search(lead):
        return None, end
    match = _ANNOUNCES.match(lowered, end)
    if not match or (match["heading"] is not None and not _HEADING.fullmatch(lead)):
        return None, end
    is_final = match["final"] or ROLES.get("".join(lead.strip("* ").split()[-1:])) == "final"
    return "label" if is_final or match.lastgroup else "phrase", match.end()


def line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def trimmed(text: str, start: int, end: int) -> Span:
    content = text[start:end].lstrip(" \r\n")  # a tab or form feed may be a damaged \text or \frac
    return end - len(content), end - len(content) + len(content.rstrip())
