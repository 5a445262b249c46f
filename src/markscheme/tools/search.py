"""BM25 search over passages held in memory."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from markscheme.settings import require
from markscheme.types import SetupError

_WORD = re.compile(r"\w+")


class Search:
    """A search tool. Each passage is a string, or a row with `text` and perhaps a `title`."""

    def __init__(self, passages: Iterable[str | Mapping[str, Any]], results: int = 3) -> None:
        self.passages = list(map(_text, passages))
        if not self.passages:
            raise SetupError("there are no passages to search")
        self.results = min(results, len(self.passages))
        self.index = require("bm25s", "train").BM25()
        self.index.index(list(map(_words, self.passages)), show_progress=False)

    def __call__(self, query: str) -> str:
        """Search for passages that match the query."""
        if not (words := [word for word in _words(query) if word in self.index.vocab_dict]):
            return "No results."
        places, scores = self.index.retrieve([words], k=self.results, show_progress=False)
        return "\n".join(
            self.passages[n] for n, score in zip(places[0], scores[0], strict=True) if score
        )


def _text(passage: str | Mapping[str, Any]) -> str:
    if isinstance(passage, str):
        return passage
    if (text := passage.get("text") or passage.get("contents")) is None:
        raise SetupError(f"a passage needs a `text` column; this one has {', '.join(passage)}")
    return f"{passage['title']}: {text}" if passage.get("title") else str(text)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
