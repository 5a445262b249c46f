"""Cut prose into sentences, and find the one that closes a response."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markscheme.parsers.replies import NoAnswerError

MATH_SPAN = (
    r"\$\$[^$]{1,600}\$\$|\\\[(?:[^\\]|\\[^\[\]]){1,600}\\\]|\\\((?:[^\\]|\\[^()]){1,600}\\\)"
    # Two prices in a sentence are not a formula between dollar signs.
    r"|(?<!\\)\$(?!\d[\d,.]*\*{0,2} [a-z]{2,}\b)(?:\\.|[^$\\\n]){1,400}\$(?!\d)"
)
_BOUNDARY = re.compile(
    r"(?=[$\\.?!。！？\nieapMDSvs])"  # most characters start none of what follows
    rf"(?:{MATH_SPAN}|\b(?:i\.e|e\.g|[ap]\.m|Mrs?|Ms|Dr|St|vs|approx|sq)\.|\.\.+|\\text\{{[^{{}}]{{0,200}}\}}"
    r"|(?P<stop>(?:[.?]|(?<![\d)n])!)[*_\"]{0,2}(?=\s|$)|[。！？]|\n))"
)
_WINDOW = 1500
_MAX_SENTENCES = 6
_ASIDE = re.compile(
    r"[\W_]*(?:let me know|(?:i )?hope|feel free|(?:please|if you|would you|do you)\b"
    r"|(?:important )?note\b|(?:this|that)(?:(?: is|'s) because| matches| confirms| checks)"
    r"|(?:to |we can |you can )?(?:check|verif))",
    re.IGNORECASE,
)
_CONCLUDES = re.compile(r"(?:Thus|Therefore|Hence)\b(?!.*\b(?:correct|verified|holds)\W*$)")
_UNSETTLED = re.compile(
    r"\?\W*$|^\W*(?:let(?:'s| us| me)?|suppose|assume|consider|wait|hmm|maybe|perhaps|next)\b"
    r"|^\W*(?:first,|(?:we are )?given that [^,]*$|compute\b[^:=]*$)|\bto consider\W*$"
    r"|\b(?:(?:we|i) (?:still |now )?(?:need|have) to|error|mistake|wrong"
    r"|not (?:sure|right|correct)"
    r"|i (?:do not|don't|cannot|can't|could not|couldn't|give up)|unable|contradict\w+"
    r"|doubt|false that)\b",
    re.IGNORECASE,
)
_CUT_OFF = re.compile(
    r"(?:\b(?:the|an|to|of|and|or|but|is|are|by|we|so|then|that|with|for|in|if|as)|[-+=,:(\[{\\^/]"
    r"|\s\$|\\[(\[])$"
)
_HEADING = re.compile(r"[#*\s]*(?:step|case|part)\s*\d+\W*$|#+ ", re.IGNORECASE)


def sentences(text: str) -> list[str]:
    found, start = [], 0
    for match in _BOUNDARY.finditer(text):
        if match["stop"]:
            found.append(text[start : match.end()].strip())
            start = match.end()
    found.append(text[start:].strip())
    return [sentence for sentence in found if sentence.strip(".*-_`")]


def closing_sentences(text: str) -> Iterator[str]:
    """The last sentences, last first, without sign-offs and notes.

    Raises `NoAnswerError` on reaching one that shows the work to be unfinished.
    """
    text = text[-_WINDOW:].rstrip()
    if _CUT_OFF.search(text[-12:]):
        raise NoAnswerError("the response breaks off before it answers")
    seen = 0
    for paragraph in reversed(text.split("\n\n")):
        said = sentences(paragraph)
        if _ASIDE.match(paragraph):  # all of it is an aside, unless it comes back to the result
            said = [sentence for sentence in said[1:][-1:] if _CONCLUDES.match(sentence)]
        for sentence in reversed(said):
            if _ASIDE.match(sentence):
                continue
            seen += 1
            if seen > _MAX_SENTENCES or _HEADING.match(sentence):
                return
            if _UNSETTLED.search(sentence):
                raise NoAnswerError("the response ends with the work unsettled")
            yield sentence
