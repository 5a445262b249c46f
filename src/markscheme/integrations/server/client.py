"""A rubric that `markscheme serve` holds, used as if it were here."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from markscheme.background import compute
from markscheme.integrations.server import wire
from markscheme.parsers.transcripts.stored import plain
from markscheme.rewards.base import Level, Reward
from markscheme.rewards.groups import places_by, problem_of
from markscheme.rewards.rubric import Rubric
from markscheme.settings import settings
from markscheme.types import Episode, Marks, OutageError, Score, SetupError

_BATCH = 256
_MAX_TIMEOUTS = 10
"""A request may take this many times `timeout`, as long as the server sends heartbeats."""
_TRANSIENT = (OSError, HTTPException)

Group = dict[int, Episode]
"""Episodes that must travel together, by their places in the batch."""


class _TooMuchError(Exception):
    """The batch is too "large" (in size or depth) or too "slow" for a server that is alive."""


@settings
class _Part(Reward):
    """What the server says of one of its rewards."""

    described: dict[str, Any]

    @property
    def level(self) -> Level:
        level: Level = "both" if self.described.get("turns_too") else self.described["level"]
        return level

    @property
    def worst(self) -> float:
        return float(self.described["worst"])

    @property
    def compares(self) -> bool:
        return bool(self.described["compares"])

    def score(self, episode: Episode) -> Score:
        raise SetupError(f"{self.name} is the server's, and is scored only with its whole rubric")


class RemoteRubric(Rubric):
    """A server's rubric. Once it has connected, episodes abstain while the server is down.

    Args:
        url: Where `markscheme serve` listens.
        token_env: The environment variable that holds the token, so that no pickle holds it.
        timeout: Seconds of silence after which the server is taken to be down.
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
        parts = (
            _Part(
                name=name,
                weight=own["weight"],
                described={**own, "compares": described["compares"]},
            )
            for name, own in described["parts"].items()
        )
        super().__init__(*parts, strict=True, **reading)
        self.needs_gold, self.reads = described["needs_gold"], set(described.get("reads", ()))
        self.checks_answer = bool(described.get("checks_answer", self.needs_gold))
        self._max_bytes, self._takes_details = described["max_bytes"], "takes_details" in described

    def __repr__(self) -> str:
        return f"RemoteRubric({self.url!r})"

    def replace(self, *rewards: Any, **options: Any) -> Rubric:
        if rewards or options:
            raise SetupError("a remote rubric is set when its server starts")
        return self

    def _score_remotely(self, batch: Sequence[Episode]) -> list[Marks]:
        if self.compares:  # group here, since the server gets columns such as images only as text
            batch = [replace(episode, group=problem_of(episode)) for episode in batch]
        places = places_by(e.group if self.compares else n for n, e in enumerate(batch))
        groups = [{place: batch[place] for place in own} for own in places.values()]
        marks = self._score_groups(groups) if groups else {}
        for place, episode in enumerate(batch):
            if episode._left_out:  # an earlier server is not told of this, and scores it
                marks[place] = replace(marks[place], outcome=None)
        return [marks[place] for place in sorted(marks)]

    async def own_marks(self, episodes: Sequence[Episode], in_loop: bool) -> list[Marks]:
        score = partial(self._score_remotely, episodes)
        return await compute(score) if in_loop else score()

    def _score_groups(self, groups: list[Group]) -> dict[int, Marks]:
        """Score them in one request, or in several if that is too much for the server."""
        episodes = {place: episode for group in groups for place, episode in group.items()}
        if len(episodes) > _BATCH and len(groups) > 1:
            return self._score_halves(groups)
        try:
            return dict(zip(episodes, self._post(episodes.values()), strict=True))
        except OutageError as error:
            return {n: self._stand_in(own, str(error), False) for n, own in episodes.items()}
        except _TooMuchError as error:
            if len(groups) > 1:
                return self._score_halves(groups)
            reason = f"too {error} for the server"
        # The model may have caused it, so the longest episode fails, and does not abstain.
        longest = max(episodes, key=lambda place: len(episodes[place].text))
        failed = self._stand_in(episodes.pop(longest), reason, failed=True, error=reason)
        return {longest: failed} | (self._score_groups([episodes]) if episodes else {})

    def _score_halves(self, groups: list[Group]) -> dict[int, Marks]:
        half = len(groups) // 2
        return self._score_groups(groups[:half]) | self._score_groups(groups[half:])

    def _post(self, episodes: Iterable[Episode]) -> list[Marks]:
        items = [wire.write_episode(episode, self._takes_details) for episode in episodes]
        try:
            body = json.dumps({"episodes": items}, default=plain).encode()
        except RecursionError:
            raise _TooMuchError("large") from None
        # A server may hang up on a large body while we still send it, which looks like an outage.
        if len(body) > self._max_bytes:
            raise _TooMuchError("large")
        return list(map(wire.read_marks, self._request("/score", body)["results"]))

    def _request(self, route: str, body: bytes | None = None) -> Any:
        headers = {"Content-Type": "application/json", wire.HEARTBEAT: f"{self.timeout / 4:g}"}
        request = Request(self.url + route, body, headers)
        if token := os.environ.get(self.token_env, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        retrying = Retrying(
            retry=retry_if_exception_type(_TRANSIENT),
            stop=stop_after_attempt(self.retries + 1),
            wait=wait_exponential(multiplier=0.25, max=8),
            reraise=True,
        )
        try:
            return retrying(self._ask, request)
        except _TRANSIENT as error:
            raise OutageError(
                f"the reward server at {self.url} is not answering: {error}"
            ) from None

    def _ask(self, request: Request) -> Any:
        deadline, pieces = time.monotonic() + _MAX_TIMEOUTS * self.timeout, []
        try:
            with urlopen(request, timeout=self.timeout) as reply:
                while piece := reply.read1():
                    if piece.isspace() and time.monotonic() > deadline:
                        raise _TooMuchError("slow")
                    pieces.append(piece)
        except HTTPError as error:
            if error.code >= 500 or error.code in (408, 429):
                raise
            raise self._refusal(error.code, _detail(error)) from None
        try:
            content = json.loads(b"".join(pieces))
        except ValueError as error:
            raise HTTPException(error) from None
        if isinstance(content, dict) and content.keys() == {"status", "detail"}:
            raise self._refusal(content["status"], content["detail"])
        return content

    def _refusal(self, status: int, detail: object) -> Exception:
        if status == 413:
            return _TooMuchError("large")
        advice = f"; set {self.token_env}" if status == 401 else ""
        return SetupError(f"{self.url} refused the request: {detail}{advice}")


def _detail(error: HTTPError) -> object:
    try:
        return json.load(error)["detail"]
    except (OSError, HTTPException, ValueError, LookupError, TypeError):
        return error
