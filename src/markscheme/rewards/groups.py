"""Group episodes by their problem or by any other key, and score them a group at a time."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from markscheme.background import each_of
from markscheme.types import Episode

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


def problem_of(episode: Episode) -> Hashable:
    """A key that the episodes of one problem share: their `group`, or else a hash of the input.

    Images count as input, since one wording may go with many images.
    """
    if episode.group is not None:
        return episode.group
    given: list[Any] = [episode.prompt, repr(episode.gold), episode.context, episode.tools]
    given += [episode.columns.get(name) for name in ("image", "images")]
    return hashlib.sha256(json.dumps(given, default=_content).encode()).hexdigest()


def _content(value: Any) -> str:
    """Hash an image by its bytes. Its repr holds an address, which differs between copies."""
    if hasattr(value, "tobytes") and getattr(value, "dtype", None) != "O":
        return hashlib.sha256(value.tobytes()).hexdigest()
    return repr(value)


def places_by(keys: Iterable[K]) -> dict[K, list[int]]:
    """The indices at which each key occurs."""
    places: dict[K, list[int]] = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places


async def in_sets(
    episodes: Sequence[Episode],
    key: Callable[[Episode], K],
    work: Callable[[K, list[Episode]], Awaitable[list[T]]],
    in_loop: bool,
) -> list[T]:
    """Run `work` on each set of episodes that share a key, and give the results in order."""
    places = places_by(map(key, episodes))
    started = (work(own, [episodes[n] for n in each]) for own, each in places.items())
    done = await each_of(started, in_loop)
    results: dict[int, T] = {}
    for each, own in zip(places.values(), done, strict=True):
        results.update(zip(each, own, strict=True))
    return [results[place] for place in range(len(episodes))]
