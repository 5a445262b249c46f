"""Which formats a text may be written in, when the user has not said."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from markscheme.parsers.transcripts.events import Event, Returned, Told, Wrote
from markscheme.parsers.transcripts.formats import FORMATS, Span, ToolFormat, ToolTags
from markscheme.parsers.transcripts.native import NATIVE_FORMATS
from markscheme.parsers.transcripts.needles import Needles, any_of
from markscheme.types import ToolCall

_RESULT = ("<result>", "</result>")
"""How our own trainer answers a call that is written in a tag of the tool's name."""

# Text can hold a format's call only if it holds one of its hints. Families read more shapes
# than the named format with the same opener does, so they come last and take its place.
_BY_HINT: dict[str, ToolFormat] = {
    hint: named
    for named in FORMATS.values()
    for hint in (named.call[:1] if isinstance(named, ToolTags) else named.hints)
}
_BY_HINT |= {hint: native for native in NATIVE_FORMATS for hint in native.hints}
_HINTS = Needles(_BY_HINT)
_QUOTED = re.compile(r"""[{\[,:]\s*"(?:[^"\\\n]|\\.)*"(?=\s*[,:}\]])|(?<!`)`[^`\n]+`(?!`)""")
_LAST_TAG = re.compile(r"</([\w-]+)>\s*$")
_SEARCH_RESULT = re.compile(r"</search>(?:\s|<\|\w+\|>|user)*<result>")
_BLANK_TAGS = str.maketrans("<[", "  ")


@dataclass(frozen=True)
class _OwnTags:
    """Each tool has a tag of its own name, and all reply in `_RESULT`."""

    opener: re.Pattern[str]

    def find_call(self, text: str, start: int) -> Span | None:
        match = self.opener.search(text, start)
        return match and _own_tags(match[0]).find_call(text, match.start())

    def find_result(self, text: str, start: int) -> Span | None:
        return ToolTags(_RESULT, _RESULT).find_result(text, start)

    def read_calls(self, span: Span) -> list[ToolCall]:
        return _own_tags(span.opener).read_calls(span)


def _own_tags(opener: str) -> ToolTags:
    name = opener[1:-1]
    return ToolTags((opener, f"</{name}>"), _RESULT, name)


def formats_in_text(text: str) -> list[ToolFormat]:
    return _candidates([text], text, _searches(text))


def formats_in(events: list[Event], flat: bool = False) -> list[ToolFormat]:
    """With `flat`, results may also stand within what seems to be the model's own text."""
    written = [event.text for event in events if isinstance(event, Wrote)]
    results = [event.text for event in events if isinstance(event, Told | Returned)]
    tools = set()
    for call, reply in pairwise(events):
        if isinstance(call, Wrote) and isinstance(reply, Told):
            if reply.text.startswith(_RESULT[0]) and (tag := _LAST_TAG.search(call.text)):
                tools.add(tag[1])
    if flat:
        results += written
        tools.update(*map(_searches, written))
    return _candidates(written, "\n".join(results), tools)


def _searches(text: str) -> list[str]:
    """`<result>` is also a tag for answers, so in flat text it only answers a search."""
    return ["search"] if "<" in text and _SEARCH_RESULT.search(text) else []


def _candidates(texts: list[str], results: str, tools: Collection[str]) -> list[ToolFormat]:
    """The formats in which there seems to be a call, by where the first is.

    Args:
        results: Where a result would be. A code fence is a call only if that holds an output.
        tools: The names of the tags that were answered in `_RESULT`.
    """
    own = [_OwnTags(re.compile(any_of(f"<{name}>" for name in tools)))] if tools else []
    found: list[ToolFormat] = []
    for text in texts:
        hinted = [_BY_HINT[hint] for hint in sorted(_HINTS.found_in(text))]
        if own or hinted:
            # A tag in a JSON string or in inline code is only being talked about.
            plain = _QUOTED.sub(lambda quoted: quoted[0].translate(_BLANK_TAGS), text)
            starts = {f: span.start for f in (*own, *hinted) if (span := f.find_call(plain, 0))}
            found += sorted(starts, key=starts.__getitem__)
    return [f for f in dict.fromkeys(found) if f is not FORMATS["tora"] or "```output" in results]
