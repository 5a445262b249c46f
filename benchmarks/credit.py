"""Which credit assignment, and which reward, teaches a tiny model when and what to search.

A prompt asks for the city of one of four topics. A third give it away; for the rest, only a search
on that topic finds it. A warm-up teaches the format, with choices that are mostly random.
"""

import argparse
import json
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import torch
from common import print_header, print_row

from markscheme import Rubric, ToolTags, rl
from markscheme import rewards as r

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from tiny import save_tiny_model

TOPICS = ["birth", "school", "work", "home"]
CITIES = ["oslo", "rome", "lima", "cairo", "seoul", "tokyo", "perth", "quito"]
WORDS = " ".join(["", *TOPICS, *CITIES, "where hint hello nothing go"])

OUTCOME = [r.TextAnswer(), r.CallCost(cost=0.1)]
RUNS = {
    ("useful result", method): [*OUTCOME, r.ResultUseful(weight=0.3)]
    for method in ("outcome", "merged", "mt_grpo", "return_to_go")
}
RUNS["outcome only", "return_to_go"] = OUTCOME
RUNS["any call", "return_to_go"] = [*OUTCOME, r.CallRan(weight=0.3)]


class Archive:
    """Each problem has facts of its own, so that no answer can be learned by heart."""

    tool_format = ToolTags(("<search>", "</search>"), ("<result>", "</result>"), "search")
    stop = ("</search>",)

    def reset(self, row):
        self.facts = row["facts"]
        return [{"role": "system", "content": "go"}, {"role": "user", "content": row["prompt"]}]

    async def step(self, message):
        if call := self.tool_format.find_call(message["content"], 0):
            return f"<result> {self.facts.get(call.body, 'nothing')}</result>"
        return None


def search(query: str) -> str:
    """Only its name matters: the warm-up writes calls in its tags."""
    return " nothing"


def problem(rng):
    facts = dict(zip(TOPICS, rng.sample(CITIES, len(TOPICS)), strict=True))
    topic, hinted = rng.choice(TOPICS), rng.random() < 1 / 3
    prompt = f" where {topic}" + f" hint {facts[topic]}" * hinted
    return {
        "prompt": prompt,
        "gold": facts[topic],
        "facts": facts,
        "needs": None if hinted else topic,
    }


def transcript(rng):
    row = problem(rng)
    said, seen = [row["prompt"]], [] if row["needs"] else [row["gold"]]
    if rng.random() < 0.5:
        query = rng.choice([*TOPICS, "hello", *[row["prompt"].split()[1]] * 2])
        seen += [row["facts"][query]] if query in TOPICS else []
        said += [
            f"<search> {query}</search>",
            f"<result> {row['facts'].get(query, 'nothing')}</result>",
        ]
    said.append(f"<answer> {rng.choice(seen if seen and rng.random() < 0.7 else CITIES)}</answer>")
    roles = ["user", "assistant"] * 2
    return {
        "messages": [
            {"role": role, "content": text} for role, text in zip(roles, said, strict=False)
        ]
    }


def measure(out, step):
    """Accuracy, tool use, and calls that are not a needed search on the right topic."""
    rows = list(map(json.loads, (out / f"eval/step-{step:06}.jsonl").read_text().splitlines()))
    calls = [row["messages"][0].get("tool_calls") for row in rows]
    pairs = zip(rows, calls, strict=True)
    dummies = [bool(made) and (f'"{row["needs"]}"' not in str(made)) for row, made in pairs]
    return (
        fmean(row["markscheme"]["status"] == "correct" for row in rows),
        fmean(map(bool, calls)),
        fmean(dummies),
    )


def one_seed(seed, steps, folder):
    rng = random.Random(seed)
    config = rl.Config(
        model=save_tiny_model(folder / "model", WORDS, width=64, seed=seed),
        data=rl.Data(
            train=[problem(rng) for _ in range(2000)], eval=[problem(rng) for _ in range(200)]
        ),
        rubric=Rubric(*OUTCOME),
        seed=seed,
        environment=rl.Environment(
            system="go", tools=[search], tool_format="tags", max_turns=2, max_tokens=5
        ),
        sampling=rl.Sampling(batch_size=256),
        learning=rl.Learning(steps=1, learning_rate=1e-12),
        compute=rl.Compute(micro_batch_tokens=256),
        logging=rl.Logging(eval_every=steps // 2, checkpoint_every=steps),
    )
    warm_up = rl.WarmUp(
        data=[transcript(rng) for _ in range(6000)], steps=600, batch_size=24, learning_rate=2e-3
    )
    start = rl.train(replace(config, warm_up=warm_up), folder / "warm")
    results = {}
    for (reward, method), parts in RUNS.items():
        out = folder / f"{reward}-{method}"
        learning = rl.Learning(
            steps=steps, problems=8, samples=6, learning_rate=5e-4, credit=method
        )
        changes = {"model": str(start), "rubric": Rubric(*parts), "learning": learning}
        archive = rl.Environment(custom=Archive, max_turns=2, max_tokens=5)
        rl.train(replace(config, environment=archive, **changes), out)
        results.setdefault(("none", "before training"), (measure(out, 0)[0], *measure(out, 0)))
        results[reward, method] = (measure(out, steps // 2)[0], *measure(out, steps))
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=60)
    args = parser.parse_args()
    torch.set_num_threads(1)
    seeds = []
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            seeds.append(one_seed(seed, args.steps, Path(folder)))
        print(f"seed {seed}: {seeds[-1]}", file=sys.stderr)
    print_header("Reward", "Credit", "Accuracy, halfway", "Accuracy", "Tool use", "Dummy calls")
    for run in seeds[0]:
        columns = zip(*(results[run] for results in seeds), strict=True)
        print_row(
            *run, *(f"{fmean(x):.0%} ± {100 * stdev(x) / len(x) ** 0.5:.0f}" for x in columns)
        )
