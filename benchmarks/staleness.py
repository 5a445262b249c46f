"""Steps a minute with and without sampling ahead, when a reward waits as long as a step trains."""

import argparse
import asyncio
import tempfile
import time
from statistics import fmean

from common import in_fresh_process, print_header, print_row
from train_step import PROMPTS, SAMPLES, noise, prompts


def run(model, rows, steps, staleness, wait):
    """Each step's metrics, and the time at which it ended."""
    from markscheme import rl

    async def slow(response):
        await asyncio.sleep(wait)
        return noise(response)

    config = rl.Config(
        model=model,
        data=rl.Data(train=rows),
        rubric=slow,
        environment=rl.Environment(max_tokens=16),
        learning=rl.Learning(
            steps=steps + 1, problems=PROMPTS, samples=SAMPLES, max_staleness=staleness
        ),
    )
    logged = []
    with tempfile.TemporaryDirectory() as out:
        rl.train(config, out, lambda _, metrics: logged.append(metrics | {"end": time.time()}))
    return logged[1:-1]  # the last has nothing to sample ahead, and saves a checkpoint


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=8, help="the first two are not timed")
    args = parser.parse_args()
    rows = prompts(args.model, 60, args.steps + 1)
    wait = fmean(own["time/learn"] for own in in_fresh_process(run, args.model, rows, 2, 0, 0))
    print_header("max_staleness", "The reward waits", "Steps a minute", "Speed")
    rates = []
    for staleness in (0, 1):
        _, *logged = in_fresh_process(run, args.model, rows, args.steps, staleness, wait)
        rates.append(60 * (len(logged) - 1) / (logged[-1]["end"] - logged[0]["end"]))
        print_row(staleness, f"{wait:.1f} s", f"{rates[-1]:.2f}", f"{rates[-1] / rates[0]:.2f}x")
