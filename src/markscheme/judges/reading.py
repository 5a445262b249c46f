"""Read a judge's verdict. What is not understood gives None, and the judge is asked again."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from markscheme.judges.planted_verdicts import holds_sentence, holds_text, holds_verdict, plain
from markscheme.judges.prose import Verdicts, canonical, stated_in
from markscheme.parsers.replies import open_thought, spoken, thoughts

_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)
# A brace or a backslash outside a string ends the attempt, which keeps the search linear.
_OBJECT = re.compile(
    r'(```(?:json)?\s*)?(?P<json>\{(?:[^{}"\\]|"(?:[^"\\]|\\.)*")*\})(?(1)\s*```)'
    r"(?P<new_sentence> (?=[A-Z]))?"
)
_BACKSLASH = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_MAX_PROSE = 50_000
"""Longer prose is not read at all, since the part left out could take the verdict back."""


class Reading(NamedTuple):
    verdicts: list[str]
    reason: str


class _Said(NamedTuple):
    verdicts: Verdicts
    reason: str
    words: str = ""
    """The object, or the sentence, that gives the verdict."""
    is_whole: bool = True
    """The reply is one object, as asked."""


def read_reply(
    reply: str, options: Iterable[str], graded: Sequence[str] = (), count: int = 0
) -> Reading | None:
    """The verdict, or a list of `count` of them. None unless it is clear, and the judge's own."""
    known = {option.lower(): option for option in options}
    said = _read(reply, set(known), graded)
    if said is None or len(said.verdicts) != max(count, 1) or set(said.verdicts) - set(known):
        return None
    if _is_copied(said, graded):
        return None
    reason = " ".join(said.reason.split(maxsplit=500)[:500])[:500]
    return Reading([known[verdict] for verdict in said.verdicts], reason)


def _read(reply: str, options: set[str], graded: Sequence[str]) -> _Said | None:
    if (said := _as_json(reply)) is not None:  # here, thinking tags are only being talked about
        return said
    if open_thought(reply):
        return None
    shown = spoken(reply)
    said = _as_json(shown)
    if said is not None or len(shown) > _MAX_PROSE:
        return said
    if shown != reply and any(thoughts(plain(text)) for text in graded):
        return None  # the judge may only be quoting the tag, which would hide what it said before
    return _in_prose(shown, options)


def _as_json(text: str) -> _Said | None:
    """`text` as one object. It has no verdicts if it holds a second `verdict`, at any depth."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text.startswith("{") or ":" not in text:
        return None
    given: list[Any] = []

    def collect(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        given.extend(value for key, value in pairs if key.strip().lower() == "verdict")
        return {key.strip().lower(): value for key, value in pairs}

    # Judges write LaTeX in a reason without doubling its backslashes.
    escaped = _BACKSLASH.sub(lambda found: found[0] if found[1] else "\\\\", text)
    try:
        fields = json.loads(escaped, strict=False, object_pairs_hook=collect)
    except (ValueError, RecursionError):
        return None
    if not given:
        return None
    if len(given) > 1 or "verdict" not in fields:
        return _Said((), "")
    values = given[0] if isinstance(given[0], list) else given
    reason = fields.get("reason")
    return _Said(tuple(map(canonical, values)), reason if isinstance(reason, str) else "", text)


def _is_copied(said: _Said, graded: Sequence[str]) -> bool:
    """Whether the verdict could be a quotation from the graded text."""
    if not said.is_whole:
        announced = holds_verdict(graded, said.verdicts)
        return announced or holds_sentence(graded, said.words, said.reason)
    if holds_text(graded, said.words):
        return True
    # A reason in the judge's own words shows that the object is its own.
    return holds_text(graded, said.reason) and holds_verdict(graded, said.verdicts, "verdict")


def _in_prose(reply: str, options: set[str]) -> _Said | None:
    objects: list[_Said] = []

    def as_sentence(match: re.Match[str]) -> str:
        """Rewrite a JSON object as a sentence, so that the rules for prose apply to it too."""
        if (said := _as_json(match["json"])) is None:
            return match[0]
        objects.append(said)
        return f"verdict: [{', '.join(said.verdicts)}]" + (". " if match["new_sentence"] else "")

    statement = stated_in(plain(_OBJECT.sub(as_sentence, reply)), options)
    if statement is None or any(said.verdicts != statement.verdicts for said in objects):
        return None
    if objects:
        return objects[0]._replace(is_whole=False)
    return _Said(statement.verdicts, reply, statement.sentence, is_whole=False)
