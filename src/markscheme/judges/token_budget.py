"""Choose a request's `max_tokens`: more after a reply is cut off, fewer after it is refused."""

from __future__ import annotations

USUAL, ROOMY, MOST = 2_048, 16_384, 32_768
# Fixed steps, so that the largest budget that a text can get does not depend on where its search
# began. Windows are mostly powers of two, and three quarters of one leaves room for the prompt.
_STEPS = (256, 512, 1_024, USUAL, 3_072, 6_144, 12_288, ROOMY, MOST)


class Budget:
    """One request's search for a budget that the server takes and the reply fits."""

    def __init__(self, start: int, most: int) -> None:
        self.tokens = start
        self._untried = [step for step in _STEPS if step <= most and step != start]

    def go_up(self) -> bool:
        """Move to the largest step left, since each reply that is cut off costs money. False if
        none."""
        self._untried = [step for step in self._untried if step > self.tokens]
        return self._take_largest()

    def come_down(self) -> bool:
        self._untried = [step for step in self._untried if step < self.tokens]
        return self._take_largest()

    def _take_largest(self) -> bool:
        if not self._untried:
            return False
        self.tokens = self._untried.pop()
        return True
