"""A reward for patches that change no more than they need to."""

from __future__ import annotations

from fnmatch import fnmatchcase

from markscheme.parsers.patches import read_patch
from markscheme.parsers.replies import NoAnswerError, whole_reply
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score


@settings
class MinimalDiff(Reward):
    """1 for a patch no larger than the reference, less as it grows, and 0 outside its files.

    It does not say that the patch works, so gate it on a reward that does.
    """

    reference_column: str = "patch"
    allowed_files: tuple[str, ...] | str = "allowed_files"
    """Globs for files that may change beside the reference's, or the column that holds them."""

    def score(self, episode: Episode) -> Score:
        reference = read_patch(str(episode.columns.get(self.reference_column) or ""))
        allowed = (
            episode.columns.get(self.allowed_files)
            if isinstance(self.allowed_files, str)
            else self.allowed_files
        )
        globs = [allowed] if isinstance(allowed, str) else list(() if allowed is None else allowed)
        if not reference.files and not globs:
            raise OutageError("the row has neither a reference patch nor allowed files")
        try:
            patch = read_patch(whole_reply(episode.reply, episode.thinking))
        except NoAnswerError as error:
            return Score(0.0, str(error), failed=True)
        if not patch.files:
            return Score(0.0, "the reply holds no unified diff", failed=True)
        for path in sorted(patch.files - reference.files):
            if not any(fnmatchcase(path, glob) for glob in globs):
                return Score(0.0, f"touches {path[:200]}, which is not allowed")
        if not reference.files:
            return Score(1.0, "touches only allowed files")
        if patch.binary and not reference.binary:
            return Score(0.0, "a binary patch hides how much it changes")
        if reference.lines and not patch.lines:
            return Score(0.0, "the diff changes no line", failed=True)
        value = min(max(reference.lines, 1) / max(patch.lines, 1), 1.0)
        return Score(value, f"changes {patch.lines} lines, and the reference {reference.lines}")
