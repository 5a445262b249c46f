"""Which credit assignment learns a chain of look-ups soonest.

A clue can be looked up in one of six books. The right book gives the next clue, and after eight of
them the town to answer with. Any other gives the same clue again, and an episode has eleven turns.
Each clue found earns an eighth, and the right answer 1. The warm-up knows the book for 15% of its
calls and guesses the rest, so at first about one episode in a thousand succeeds.
"""

import math
import random
from itertools import cycle
from statistics import fmean, median

from common import print_header, print_row
from experiment import Experiment, arguments, draw, share, smoothed, transcript

from markscheme import Rubric, rl
from markscheme import rewards as r

HOPS, TRIES, STEPS = 8, 10, 80
BOOKS = ["atlas", "census", "diary", "ledger", "manual", "register"]
CLUES = ["apple", "bell", "coin", "drum", "egg", "flag", "gate", "harp"]
TOWNS = ["Athens", "Berlin", "Cairo", "Dublin", "Lima", "Madrid", "Oslo", "Rome", "Seoul", "Tokyo"]
BOOK_OF = dict(zip(CLUES, cycle(BOOKS)))
RATES = (5e-4, 1e-3, 2e-3, 4e-3)
CREDIT = {
    "outcome": {"credit": "outcome"},
    "merged": {"credit": "merged"},
    "merged, normalized": {"credit": "merged", "normalize": True},
    "mt_grpo": {"credit": "mt_grpo"},
    "mt_grpo, discount 0.5": {"credit": "mt_grpo", "discount": 0.5},
    "return_to_go": {"credit": "return_to_go"},
    "return_to_go, discount 0.5": {"credit": "return_to_go", "discount": 0.5},
}


class Library(rl.Env):
    def reset(self, row):
        self.trail = [*row["clues"], row["gold"]]

    @rl.tool
    def search(self, book: str) -> rl.Step:
        """Look the latest clue up."""
        is_found = BOOK_OF.get(self.trail[0]) == book
        if is_found:
            self.trail.pop(0)
        return rl.Step(self.trail[0], reward=is_found / HOPS)


def problem(rng):
    clues = rng.sample(CLUES, HOPS)
    return {"prompt": clues[0], "clues": clues, "gold": rng.choice(TOWNS)}


def demonstration(rng):
    """It joins the chain anywhere, or few would ever show an answer."""
    row, library = problem(rng), Library()
    library.reset({**row, "clues": row["clues"][rng.randrange(HOPS) :]})
    said = [library.trail[0]]
    for _ in range(TRIES):
        book = BOOK_OF[library.trail[0]] if rng.random() < 0.15 else rng.choice(BOOKS)
        said += [f"<search>{book}</search>", f"<result>{library.search(book).reply}</result>"]
        if len(library.trail) == 1:
            return transcript(*said, f"<answer>{row['gold']}</answer>")
    return transcript(*said[:-1])


def config(seed, arm):
    rng = random.Random(seed)
    return rl.Config(
        model="",
        data=rl.Data(train=[problem(rng) for _ in range(1000)]),
        rubric=Rubric(r.TextAnswer()),
        seed=seed,
        environment=rl.Environment(
            custom=Library, system="Answer", tool_format="tags", max_turns=TRIES + 1, max_tokens=4
        ),
        warm_up=rl.WarmUp(
            data=[demonstration(rng) for _ in range(3000)],
            steps=400,
            batch_size=16,
            learning_rate=2e-3,
        ),
        learning=rl.Learning(steps=STEPS, problems=3, samples=8, **CREDIT[arm]),
        compute=rl.Compute(micro_batch_tokens=256),
        logging=rl.Logging(checkpoint_every=1000, save_rollouts=False),
    )


def steps_to_90(steps):
    reached = (n for n, accuracy in enumerate(smoothed(steps, "accuracy"), 1) if accuracy >= 0.9)
    return next(reached, math.inf)


def shown(steps):
    return f"{steps:g}" if steps <= STEPS else f">{STEPS}"


if __name__ == "__main__":
    args = arguments(__doc__, "chain").parse_args()
    words = " ".join(["Answer", *BOOKS, *CLUES, *TOWNS])
    experiment = Experiment(config, tuple(CREDIT), RATES, words, args.out, args.jobs)
    rates = experiment.tuned_rates()
    runs = experiment.repeated(rates)
    print_header("Credit", "Rate", "Steps to 90%", "By seed", "Mean accuracy", "At the end")
    for arm, seeds in runs.items():
        needed = list(map(steps_to_90, seeds))
        print_row(
            arm,
            f"{rates[arm]:g}",
            shown(median(needed)),
            ", ".join(map(shown, needed)),
            share([fmean(step["accuracy"] for step in steps) for steps in seeds]),
            share([smoothed(steps, "accuracy")[-1] for steps in seeds]),
        )
    draw(runs, {"accuracy": "Accuracy"}, args.out / "chain.png")
