"""A game: walk to a treasure. Each move is paid for whether it leads closer."""

import itertools
import random

from markscheme import rl

MOVES = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
PLACES = [(x, y) for x, y in itertools.product(range(-3, 4), repeat=2) if 2 <= abs(x) + abs(y) <= 3]
ROWS = [{"x": x, "y": y} for x, y in random.Random(0).sample(PLACES, len(PLACES))]
HELD_OUT, TRAIN = ROWS[:6], ROWS[6:]


class Treasure(rl.Env):
    if_failed = -0.25  # or running past max_tokens would be a cheap way out

    def reset(self, row):
        self.x, self.y = row["x"], row["y"]
        return self.hint()

    def step(self, message):
        before = abs(self.x) + abs(self.y)
        east, north = MOVES.get(message["content"].strip(" .\n").lower(), (0, 0))
        self.x, self.y = self.x + east, self.y + north
        left = abs(self.x) + abs(self.y)
        if left == 0:
            return rl.Step("You found it.", reward=1, done=True)
        return rl.Step(self.hint(), reward=0.25 if left < before else -0.25)

    def hint(self):
        ways = [(self.y, "north"), (-self.y, "south"), (self.x, "east"), (-self.x, "west")]
        return f"You are {', '.join(f'{n} {way}' for n, way in ways if n > 0)} of it."
