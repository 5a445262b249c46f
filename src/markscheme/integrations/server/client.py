"""A rubric that `markscheme serve` holds, used as if it were here."""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from markscheme.integrations.server import wire
from markscheme.rewards.base import Reward
from markscheme.rewards.rubric import Rubric
from markscheme.types import Episode, Marks, OutageError, Score, SetupError, total

_BATCH = 256

Group = dict[int, Episode]
"""Episodes that must travel together, by their places in the batch."""


class _TooLargeError(Exception):
    """The server refuses a body of this size or depth."""


class RemoteRubric(Rubric):
    """Once connected, episodes abstain while the server cannot be reached.

    Args:
        url: Where `markscheme serve` listens.
        token_env: The environment variable that holds the token, which so stays out of pickles.
        timeout: Seconds to wait for each reply.
        retries: Further tries when the server is full, failing or silent.
    """

    def __init__(
        self, url: str, token_env: str = "MARKSCHEME_TOKEN", timeout: float = 300, retries: int = 5
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise SetupError("the url must look like http://localhost:8000")
        self.url, self.token_env = url.rstrip("/"), token_env
        self.timeout, self.retries = timeout, max(retries, 0)
        described = self._request("/rubric")
        if not (isinstance(described, dict) and "parts" in described):
            raise SetupError(f"{self.url} is not a markscheme server")
        reading = wire.read_reading(described["reading"])
        self._parts, self._max_bytes = described["parts"], described["max_bytes"]
        super().__init__(*(Reward(name=name) for name in self._parts), strict=True, **reading)
        self.needs_gold, self.compares = described["needs_gold"], described["compares"]

    def __repr__(self) -> str:
        return f"RemoteRubric({self.url!r})"

    def replace(self, *rewards: Any, **options: Any) -> Rubric:
        if rewards or options:
            raise SetupError("a remote rubric is set when its server starts")
        return self

    def score_batch(self, episodes: Iterable[Episode]) -> list[Marks]:
        groups: dict[Hashable, Group] = defaultdict(dict)
        for place, episode in enumerate(map(self.read, episodes)):
            groups[_problem(episode) if self.compares else place][place] = episode
        marks = self._score_groups(list(groups.values())) if groups else {}
        return [marks[place] for place in sorted(marks)]

    def _score_groups(self, groups: list[Group]) -> dict[int, Marks]:
        episodes = {place: episode for group in groups for place, episode in group.items()}
        if len(episodes) > _BATCH and len(groups) > 1:
            return self._score_halves(groups)
        try:
            return dict(zip(episodes, self._post(episodes.values()), strict=True))
        except OutageError as error:
            return {place: self._stand_in(own, str(error)) for place, own in episodes.items()}
        except _TooLargeError:
            if len(groups) > 1:
                return self._score_halves(groups)
        # The model may have caused it, so the longest episode fails, and does not abstain.
        longest = max(episodes, key=lambda place: len(episodes[place].text))
        failed = self._stand_in(episodes.pop(longest), "too large for the server", failed=True)
        return {longest: failed} | (self._score_groups([episodes]) if episodes else {})

    def _score_halves(self, groups: list[Group]) -> dict[int, Marks]:
        half = len(groups) // 2
        return self._score_groups(groups[:half]) | self._score_groups(groups[half:])

    def _stand_in(self, episode: Episode, reason: str, failed: bool = False) -> Marks:
        """Marks in which every part has failed with its worst value, or else abstains."""
        scores, turn_scores = {}, {}
        weighted: dict[str, list[float | None]] = {"episode": [], "turn": []}
        for name, part in self._parts.items():
            score = Score(part["worst"] if failed else None, reason, failed)
            if part["level"] == "turn":
                turn_scores[name] = (score,) * len(episode.turns)
            else:
                scores[name] = score
            if part["weight"]:
                weighted[part["level"]].append(part["weight"] * part["worst"] if failed else None)
        turn_rewards = (total(*weighted["turn"]),) * len(episode.turns)
        return Marks(total(*weighted["episode"]), turn_rewards, scores, turn_scores)

    def _post(self, episodes: Iterable[Episode]) -> list[Marks]:
        items = list(map(wire.write_episode, episodes))
        try:
            body = json.dumps({"episodes": items}, default=wire.plain).encode()
        except RecursionError:
            raise _TooLargeError from None
        # A server may hang up on a large body while we still send it, which looks like an outage.
        if len(body) > self._max_bytes:
            raise _TooLargeError
        return list(map(wire.read_marks, self._request("/score", body)["results"]))

    def _request(self, route: str, body: bytes | None = None) -> Any:
        request = Request(self.url + route, body, {"Content-Type": "application/json"})
        if token := os.environ.get(self.token_env, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        for attempt in range(self.retries + 1):
            time.sleep(min(0.25 * (2**attempt - 1), 8))
            try:
                with urlopen(request, timeout=self.timeout) as reply:
                    return json.load(reply)
            except HTTPError as error:
                if error.code == 413:
                    raise _TooLargeError from None
                if error.code < 500 and error.code not in (408, 429):
                    raise SetupError(self._refusal(error)) from None
                failure = str(error)
            except (OSError, HTTPException, ValueError) as error:
                failure = str(error)
        raise OutageError(f"the reward server at {self.url} is not answering: {failure}")

    def _refusal(self, error: HTTPError) -> str:
        try:
            detail = json.load(error)["detail"]
        except (OSError, HTTPException, ValueError, LookupError, TypeError):
            detail = error
        advice = f"; set {self.token_env}" if error.code == 401 else ""
        return f"{self.url} refused the request: {detail}{advice}"


def _problem(episode: Episode) -> Hashable:
    """What the episodes that a judge compares have in common."""
    return (episode.prompt, repr(episode.gold)) if episode.group is None else episode.group
