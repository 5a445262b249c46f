"""Made-up people and the cities that they live in, which only a search can reveal."""

import itertools
import random

FIRST = "Anna Boris Clara David Elena Felix Greta Hugo Irene Jonas Karen Leo Maria Nina Oscar Paul"
LAST = (
    "Adler Brown Costa Diaz Evans Fischer Green Hansen Ito Jones Klein Lopez Meyer Novak Olsen Park"
)
CITIES = "Athens Berlin Cairo Dublin Geneva Lima Madrid Oslo Prague Rome Seoul Tokyo Vienna Warsaw"

rng = random.Random(0)
names = [" ".join(pair) for pair in itertools.product(FIRST.split(), LAST.split())]
HOMES = {name: rng.choice(CITIES.split()) for name in rng.sample(names, len(names))}
ROWS = [{"prompt": f"Where does {name} live?", "gold": city} for name, city in HOMES.items()]
HELD_OUT, TRAIN = ROWS[:96], ROWS[96:]


def search(query: str) -> str:
    """Find out where a person lives."""
    for name, city in HOMES.items():
        if name.lower() in query.lower():
            return f"{name} lives in {city}."
    return "Nobody found."
