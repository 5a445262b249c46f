"""Signs in a run's episodes that it cannot learn. Some stop it, and others get a warning."""

from __future__ import annotations

import logging
from collections import Counter, deque
from collections.abc import Sequence

from markscheme.rewards.tally import ENOUGH, Tally
from markscheme.rl.batches import Group, is_flat
from markscheme.rl.episodes.rollout import Rollout
from markscheme.rl.episodes.stats import total_failure
from markscheme.types import Marks, SetupError

_RECENT_GROUPS = 16
_NEARLY_ALL = 0.9
_WIDE_GAP = 0.2


class Health:
    def __init__(self, steps: int, warns: bool) -> None:
        self._steps, self._warns = steps, warns
        self._marks: list[Marks] = []
        self._groups: deque[Group] = deque()
        self._was_working, self._failed_in_a_row = False, 0
        self._warned: set[str] = set()

    def check(self, groups: Sequence[Group], trained_on: bool) -> None:
        """Take in one batch. `trained_on` is false for an evaluation's."""
        rollouts = [rollout for group in groups for rollout in group]
        # One failed batch after a good one is let pass: a server that died may be back by the next.
        broken = total_failure(rollouts)
        self._failed_in_a_row = self._failed_in_a_row + len(rollouts) if broken else 0
        is_down = all(rollout.stop == "outage" for rollout in rollouts)
        if (is_down or self._failed_in_a_row >= ENOUGH) and not self._was_working:
            raise SetupError(broken)
        self._was_working = not broken
        if not (broken or any(rollout.episode.turns for rollout in rollouts)):
            raise SetupError("no prompt fits in environment.max_length")
        if broken or not trained_on:
            return
        # Only recent episodes are tallied, so that an outage that starts late is noticed too.
        self._marks = [*self._marks[-ENOUGH:], *(rollout.marks for rollout in rollouts)]
        Tally(self._marks).check(min(ENOUGH, len(rollouts) * self._steps), abstentions=True)
        self._groups = deque([*self._groups, *groups], max(_RECENT_GROUPS, len(groups)))
        if len(self._groups) >= min(_RECENT_GROUPS, len(groups) * self._steps):
            self._warn()

    def check_gap(self, metrics: dict[str, float]) -> None:
        if metrics.get("sampler_gap", 0) > _WIDE_GAP and not metrics.get("staleness"):
            self._once(
                "gap",
                f"the sampler's log-probabilities are {metrics['sampler_gap']:.2f} from the "
                "trainer's, far more than rounding explains. See that a server of your own holds "
                "this very model, or try the other sampling.engine",
            )

    def _warn(self) -> None:
        rollouts = [rollout for group in self._groups for rollout in group]
        flat = sum(map(is_flat, self._groups))
        cut = Counter(rollout.stop for rollout in rollouts if rollout.stop.startswith("max_"))
        if cut.total() >= _NEARLY_ALL * len(rollouts):
            limit = cut.most_common(1)[0][0]
            self._once(
                "cut",
                f"{cut.total()} of the last {len(rollouts)} episodes were cut short. "
                f"Raise environment.{limit}, or ask for less in the prompt",
            )
        if flat >= _NEARLY_ALL * len(self._groups):
            self._once(
                "flat",
                f"{flat} of the last {len(self._groups)} groups were flat: their episodes earned "
                f"the same, and teach nothing. {_remedy(rollouts)}",
            )

    def _once(self, kind: str, message: str) -> None:
        if self._warns and kind not in self._warned:
            self._warned.add(kind)
            logging.getLogger("markscheme.rl").warning(message)


def _remedy(rollouts: Sequence[Rollout]) -> str:
    rewards = [rollout.marks.reward or 0.0 for rollout in rollouts]
    more = "more learning.samples or learning.refills"
    if sum(reward > 0 for reward in rewards) <= (1 - _NEARLY_ALL) * len(rewards):
        return (
            "Hardly any was paid: read some rollouts to see that the prompt asks for the form that "
            f"the rubric reads, then try easier problems, a warm_up, or {more}"
        )
    return f"Try problems that the model solves only sometimes, a higher temperature, or {more}"
