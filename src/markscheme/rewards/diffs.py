"""A reward for patches that change no more than they need to."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from markscheme.parsers.patches import Patch, read_patch
from markscheme.parsers.replies import NoAnswerError, thoughts
from markscheme.parsers.transcripts.rendered import parts_of
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score

_IN_A_DIFF = re.compile(r"[-+!>@*\\\sX]|< |diff |[Ii]ndex")


@settings
class MinimalDiff(Reward):
    """From 0 to 1: the lines that the reference patch changes, over those that the reply's does.

    A patch no larger than the reference gets 1, and one of twice its size 0.5. It gets 0 if it
    changes nothing, is not a unified diff, or touches a file that is neither the reference's nor in
    `allowed_files`. This does not say that the patch works, so gate it with `only_if` on a reward
    that does.
    """

    reference_column: str = "patch"
    allowed_files: tuple[str, ...] | str = "allowed_files"
    """Globs for files that may change beside the reference's, or the column that holds them."""

    @property
    def optional_columns(self) -> tuple[str, ...]:
        if isinstance(self.allowed_files, str):
            return self.reference_column, self.allowed_files
        return (self.reference_column,)

    def score(self, episode: Episode) -> Score:
        reference = read_patch(str(episode.columns.get(self.reference_column) or ""))
        globs = self._globs(episode)
        if not reference.files and not globs:
            where = repr(self.reference_column)
            raise OutageError(f"the row has neither a reference patch in {where} nor allowed files")
        try:
            patch = read_patch(_submitted(episode))
        except NoAnswerError as error:
            return Score(0.0, str(error), failed=True)
        if not patch.files:
            return Score(0.0, "the reply holds no unified diff", failed=True)
        for path in sorted(patch.files - reference.files):
            if not _is_allowed(path, patch, globs):
                return Score(0.0, f"touches {path[:200]}, which is not allowed")
        return _by_size(patch, reference)

    def _globs(self, episode: Episode) -> list[str]:
        if not isinstance(self.allowed_files, str):
            return list(self.allowed_files)
        cell = episode.columns.get(self.allowed_files)
        if cell is None:
            return []
        return [cell] if isinstance(cell, str) else list(cell)


def _submitted(episode: Episode) -> str:
    """The reply without the thinking that opens it.

    A thinking tag anywhere else is only text, or one in a comment could hide part of the patch.
    """
    text, start = _written(episode), 0
    for thought in thoughts(text, episode.thinking):
        opened = thought.opener or (episode.thinking and not start)
        if not opened or text[start : thought.start].strip():
            break
        if not thought.closed:
            raise NoAnswerError("the thinking was never closed")
        inside = text[start : thought.end]
        last_line = inside[inside.rfind("\n") + 1 :]
        if _IN_A_DIFF.match(last_line) and read_patch(inside).files:
            break
        start = thought.end
    return text[start:]


def _written(episode: Episode) -> str:
    """The text to search for the patch.

    Flat text is taken whole, since a call or a chat header in a comment would split it into turns.
    """
    if isinstance(text := episode.response, str) and len(parts_of(text, episode.prompt)) > 1:
        # `patch` reads on past chat headers. Only a prompt that the caller gave is left out,
        # since one that was read from the text may be forged.
        return text if episode.context else text.replace(episode.prompt, "", 1)
    if episode.results_verified:
        return episode.turns[-1].text if episode.turns else ""
    parts = ((turn.text, *(call.result or "" for call in turn.calls)) for turn in episode.turns)
    return "\n".join(map("\n".join, parts))


def _is_allowed(path: str, patch: Patch, globs: list[str]) -> bool:
    readings = {path, path.split("/", 1)[-1]} if path in patch.unprefixed else {path}
    allowed = (any(fnmatchcase(reading, glob) for glob in globs) for reading in readings)
    return ".." not in path.split("/") and all(allowed)


def _by_size(patch: Patch, reference: Patch) -> Score:
    if patch.other_format:
        return Score(0.0, "part of the patch is not a unified diff", failed=True)
    only_spacing = reference.lines and patch.lines and not reference.changes
    if not (patch.changes or only_spacing) or (reference.lines and not patch.lines):
        return Score(0.0, "the diff changes nothing", failed=True)
    if not reference.files:
        return Score(1.0, "touches only allowed files")
    if patch.binary and not reference.binary:
        return Score(0.0, "a binary patch hides how much it changes")
    value = min(max(reference.lines, 1) / max(patch.lines, 1), 1.0)
    return Score(value, f"changes {patch.lines} lines, and the reference {reference.lines}")
