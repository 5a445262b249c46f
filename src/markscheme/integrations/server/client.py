"""A rubric that `markscheme serve` holds, used as if it were here."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable
from dataclasses import asdict
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.base import Reward
from markscheme.rewards.rubric import Rubric
from markscheme.types import Episode, Marks, OutageError, Score, SetupError, Status, Verdict

_BATCH = 256


class _TooLargeError(Exception):
    """The server refuses a body of this size."""


class RemoteRubric(Rubric):
    """If the server cannot be reached, every episode abstains. The token is in `token_env`."""

    def __init__(
        self, url: str, token_env: str = "MARKSCHEME_TOKEN", timeout: float = 300, retries: int = 5
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise SetupError("the url must look like http://localhost:8000")
        self.url, self.token_env, self.timeout, self.retries = (
            url.rstrip("/"),
            token_env,
            timeout,
            retries,
        )
        described = self._request("/rubric")
        reading, self._remote_levels = described["reading"], described["levels"]
        if isinstance(reading["tool_format"], dict):
            reading["tool_format"] = ToolTags(**reading["tool_format"])
        super().__init__(
            *(Reward(name=name) for name in self._remote_levels), strict=True, **reading
        )
        self.needs_gold = described["needs_gold"]

    def replace(self, *rewards: Any, **options: Any) -> Rubric:
        if rewards or options:
            raise SetupError("a remote rubric is set when its server starts")
        return self

    def score_batch(self, episodes: Iterable[Episode]) -> list[Marks]:
        read = list(map(self.read, episodes))
        if len(read) > _BATCH and (half := _between_groups(read)):
            return self.score_batch(read[:half]) + self.score_batch(read[half:])
        try:
            return list(
                map(
                    _marks, self._request("/score", {"episodes": list(map(_item, read))})["results"]
                )
            )
        except OutageError as error:
            return [self._throughout(episode, Score(None, str(error))) for episode in read]
        except _TooLargeError:
            if len(read) == 1:  # the model may have caused it, so it must not abstain
                return [
                    self._throughout(read[0], Score(0.0, "too large for the server", failed=True))
                ]
            half = _between_groups(read) or len(read) // 2
            return self.score_batch(read[:half]) + self.score_batch(read[half:])

    def _throughout(self, episode: Episode, score: Score) -> Marks:
        by_turn = {
            n: (score,) * len(episode.turns)
            for n, level in self._remote_levels.items()
            if level == "turn"
        }
        scores = {name: score for name in self._remote_levels if name not in by_turn}
        return Marks(score.value, (score.value,) * len(episode.turns), scores, by_turn)

    def _request(self, route: str, body: object = None) -> Any:
        request = Request(
            self.url + route, None if body is None else json.dumps(body, default=_plain).encode()
        )
        request.add_header("Content-Type", "application/json")
        if token := os.environ.get(self.token_env):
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
                    raise SetupError(
                        f"{self.url} refused the request: {error.read(500).decode()}"
                    ) from None
                failure = str(error)
            except (OSError, HTTPException, ValueError) as error:
                failure = str(error)
        raise OutageError(f"the reward server at {self.url} is not answering: {failure}")


def _between_groups(episodes: list[Episode]) -> int:
    """The place nearest the middle at which one problem ends and the next begins, or 0."""
    keys = [(episode.group, episode.prompt) for episode in episodes]
    places = [n for n in range(1, len(keys)) if keys[n] != keys[n - 1] or keys[n] == (None, "")]
    return min(places, key=lambda place: abs(2 * place - len(keys)), default=0)


def _item(episode: Episode) -> dict[str, Any]:
    names = ("prompt", "gold", "tokens", "thinking", "results_verified")
    item = {name: getattr(episode, name) for name in names} | {"columns": dict(episode.columns)}
    return item | {
        "turns": list(map(asdict, episode.turns)),
        "group": None if episode.group is None else str(episode.group),
    }


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _marks(result: dict[str, Any]) -> Marks:
    def score(fields: dict[str, Any]) -> Score:
        if verdict := fields["verdict"]:
            fields["verdict"] = Verdict(**{**verdict, "status": Status(verdict["status"])})
        return Score(**fields)

    scores = {name: score(fields) for name, fields in result["scores"].items()}
    by_turn = {name: tuple(map(score, each)) for name, each in result["turn_scores"].items()}
    return Marks(result["outcome"], tuple(result["turn_rewards"]), scores, by_turn)
