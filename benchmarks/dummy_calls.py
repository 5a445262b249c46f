"""What each reward teaches where memory often suffices, and a real query is hard and can fail.

Seven people in ten live in their family's town, which a warm-up teaches. For the rest, only the
directory knows. It needs all three of a person's names, and raises an error for a name that it
lacks. The query "help" always runs, and tells nothing. The warm-up calls the tool half of the time.
Half of those calls ask for help, and the others get each name right three times in five.
"""

import random
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from common import print_header, print_row
from experiment import Experiment, arguments, draw, share, smoothed, transcript

from markscheme import Rubric, rl
from markscheme import rewards as r

NAMES = [
    ["Anna", "Boris", "Clara", "David", "Elena", "Felix", "Greta", "Hugo", "Irene", "Jonas"],
    ["Kim", "Lee", "Max", "Noel", "Pat", "Ray", "Sam", "Val", "Robin", "Morgan"],
    ["Adler", "Brown", "Costa", "Diaz", "Evans", "Green", "Jones", "Klein", "Lopez", "Meyer"],
]
TOWNS = ["Athens", "Berlin", "Cairo", "Dublin", "Lima", "Madrid", "Oslo", "Rome", "Seoul", "Tokyo"]
USUAL = dict(zip(NAMES[2], TOWNS, strict=True))
HELP, UNKNOWN = "Give a name", "no such name"
RATES = (2.5e-4, 5e-4, 1e-3, 2e-3)
PAY = {
    "outcome alone": [],
    "any call": [r.CallRan(weight=0.5)],
    "useful result": [r.ResultUseful(weight=0.5)],
}


def home(name):
    luck, usual = random.Random(name), USUAL[name.split()[-1]]
    return usual if luck.random() < 0.7 else luck.choice([x for x in TOWNS if x != usual])


HOMES = {name: home(name) for name in map(" ".join, product(*NAMES))}


def search(query: str) -> str:
    """Find where a person lives."""
    if query == "help":
        return HELP
    if query not in HOMES:
        raise LookupError(UNKNOWN)
    return HOMES[query]


def dummy(episode):
    """A call that has none of the person's names."""
    asked = set(episode.prompt.split())
    queries = (str(call.arguments.get("query")) for turn in episode.turns for call in turn.calls)
    return any(asked.isdisjoint(query.split()) for query in queries)


def useful(episode):
    """A call that has just the person's names."""
    queries = (str(call.arguments.get("query")) for turn in episode.turns for call in turn.calls)
    return any(query.split() == episode.prompt.split()[1:] for query in queries)


def problem(name):
    return {"prompt": f"Find {name}", "gold": HOMES[name]}


def demonstration(name, rng):
    """The towns that it finds are made up, so that the model learns to read a result."""
    said, answer = [problem(name)["prompt"]], USUAL[name.split()[-1]]
    if rng.random() < 0.5:
        query = " ".join(own if rng.random() < 0.6 else "someone" for own in name.split())
        query = rng.choice([query, "help"])
        result = HELP if query == "help" else f"Error: {UNKNOWN}"
        if query == name:
            answer = result = rng.choice(TOWNS)
        said += [f"<search>{query}</search>", f"<result>{result}</result>"]
    return transcript(*said, f"<answer>{answer}</answer>")


def config(seed, arm):
    rng = random.Random(seed)
    people = rng.sample(list(HOMES), len(HOMES))
    shown, unseen = people[:500], people[500:]
    watched = [r.Function(own, weight=0) for own in (dummy, useful)]
    return rl.Config(
        model="",
        data=rl.Data(train=list(map(problem, unseen))),
        rubric=Rubric(r.TextAnswer(), *PAY[arm], *watched),
        seed=seed,
        environment=rl.Environment(
            system="Answer", tools=[search], tool_format="tags", max_turns=2, max_tokens=8
        ),
        warm_up=rl.WarmUp(
            data=[demonstration(rng.choice(shown), rng) for _ in range(8000)],
            steps=600,
            batch_size=24,
            learning_rate=2e-3,
        ),
        learning=rl.Learning(steps=60, problems=6, samples=8),
        compute=rl.Compute(micro_batch_tokens=256),
        logging=rl.Logging(checkpoint_every=1000),
    )


def pretrained(seed, arm):
    """A real model needs a shorter and gentler warm-up, and more tokens for the tags."""
    tiny = config(seed, arm)
    return replace(
        tiny,
        environment=replace(tiny.environment, max_tokens=14),
        warm_up=replace(tiny.warm_up, steps=80, batch_size=16, learning_rate=1e-4),
        learning=replace(tiny.learning, steps=30, problems=4),
    )


if __name__ == "__main__":
    parser = arguments(__doc__, "dummy_calls")
    parser.add_argument("--model", help="a pretrained one, run once and with no tuning")
    args = parser.parse_args()
    if args.model:
        out = args.out / Path(args.model).name
        experiment = Experiment(pretrained, tuple(PAY), (), "", out, 1, args.model)
        rates = dict.fromkeys(PAY, 2e-5)
        runs = experiment.repeated(rates, seeds=[0])
    else:
        words = " ".join(["Find Answer Error: someone help", HELP, UNKNOWN, *chain(*NAMES), *TOWNS])
        experiment = Experiment(config, tuple(PAY), RATES, words, args.out, args.jobs)
        rates = experiment.tuned_rates()
        runs = experiment.repeated(rates)
    titles = {
        "reward/dummy": "Dummy calls",
        "reward/useful": "Useful calls",
        "accuracy": "Accuracy",
    }
    print_header("Paid for", "Rate", *titles.values())
    for arm, seeds in runs.items():
        ends = (share([smoothed(steps, name)[-1] for steps in seeds]) for name in titles)
        print_row(arm, f"{rates[arm]:g}", *ends)
    draw(runs, titles, experiment.out / "dummy_calls.png")
