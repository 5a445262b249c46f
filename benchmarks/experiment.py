"""What the two credit experiments share: tune each arm alike, repeat it on new seeds, and draw it.

Every run is an ordinary run of the trainer in a folder of its own, so a repeated command goes on
where it stopped. No problem is drawn twice in a run, so its training batches are its test too.
"""

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import fmean, stdev

import torch
from common import print_header, print_row
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from transformers.utils.logging import disable_progress_bar

from markscheme import rl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from tiny import save_tiny_model

TUNING_SEEDS = (100, 101)
REPORTED_SEEDS = (0, 1, 2, 3, 4)
WINDOW = 5
"""Steps that are averaged for one figure, as a batch is small."""


@dataclass(frozen=True)
class Experiment:
    config: Callable[[int, str], rl.Config]
    """From a seed and an arm. All arms have the same warm-up."""
    arms: tuple[str, ...]
    rates: tuple[float, ...]
    words: str
    """The vocabulary of the model that is made for each seed."""
    out: Path
    jobs: int
    model: str = ""
    """A pretrained one, in its place."""

    def tuned_rates(self):
        """For each arm, the rate with the best mean accuracy over all steps."""
        runs = self.run(product(self.arms, self.rates, TUNING_SEEDS))
        print_header("Mean accuracy while tuning", *(f"{rate:g}" for rate in self.rates))
        best = {}
        for arm in self.arms:
            means = {
                rate: fmean(m["accuracy"] for seed in TUNING_SEEDS for m in runs[arm, rate, seed])
                for rate in self.rates
            }
            best[arm] = max(means, key=means.get)
            print_row(arm, *(f"{mean:.0%}" for mean in means.values()))
        return best

    def repeated(self, rates, seeds=REPORTED_SEEDS):
        """For each arm and seed, the metrics of each step."""
        runs = self.run((arm, rate, seed) for arm, rate in rates.items() for seed in seeds)
        return {arm: [runs[arm, rate, seed] for seed in seeds] for arm, rate in rates.items()}

    def run(self, plans):
        plans, threads = list(plans), max(os.cpu_count() // self.jobs, 1)
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(self.jobs, spawn, _set_up, [threads]) as pool:
            list(pool.map(self._warm_up, {seed for *_, seed in plans}))
            return dict(zip(plans, pool.map(self._train, plans), strict=True))

    def _warm_up(self, seed):
        """A run needs a step, so it takes one that is too small to move a weight."""
        folder, config = self.out / f"seed-{seed}", self.config(seed, self.arms[0])
        model = self.model or save_tiny_model(folder / "model", self.words, width=64, seed=seed)
        learning = replace(config.learning, steps=1, learning_rate=1e-20)
        rl.train(replace(config, model=model, learning=learning), folder / "warm")

    def _train(self, plan):
        arm, rate, seed = plan
        folder, config = self.out / f"seed-{seed}", self.config(seed, arm)
        out = folder / f"{arm.replace(',', '').replace(' ', '-')}-{rate:g}"
        learning = replace(config.learning, learning_rate=rate)
        rl.train(replace(config, model=str(folder / "warm"), warm_up=None, learning=learning), out)
        print(f"finished {out}", file=sys.stderr)
        return list(map(json.loads, (out / "metrics.jsonl").read_text().splitlines()))[1:]


def _set_up(threads):
    torch.set_num_threads(threads)
    disable_progress_bar()


def arguments(description, name):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("runs", name), help="runs and the plot")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at a time")
    return parser


def transcript(*texts):
    """A row for the warm-up, in which the user and the model take turns."""
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": x} for n, x in enumerate(texts)]}


def smoothed(steps, metric):
    """At each step, the mean of it and those just before."""
    values = [step[metric] for step in steps]
    return [fmean(values[max(end - WINDOW, 0) : end]) for end in range(1, len(values) + 1)]


def mean_and_error(values):
    return fmean(values), stdev(values) / len(values) ** 0.5 if len(values) > 1 else 0.0


def share(values):
    mean, error = mean_and_error(values)
    return f"{mean:.0%} ± {100 * error:.0f}" if len(values) > 1 else f"{mean:.0%}"


def draw(runs, titles, path):
    """A panel for each metric in `titles`: each arm's mean, in a band of one standard error."""
    figure = Figure((3.6 * len(titles) + 2.4, 3.2), layout="constrained")
    panels = figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
    for panel, (metric, title) in zip(panels, titles.items(), strict=True):
        for arm, seeds in runs.items():
            by_step = zip(*(smoothed(steps, metric) for steps in seeds), strict=True)
            points = [mean_and_error(values) for values in by_step]
            steps = range(1, len(points) + 1)
            panel.plot(steps, [mean for mean, _ in points], label=arm)
            low, high = [m - e for m, e in points], [m + e for m, e in points]
            panel.fill_between(steps, low, high, alpha=0.2)
        panel.set(title=title, xlabel="step", ylim=(-0.02, 1.02))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    figure.savefig(path, dpi=110)
    print(f"\nThe curves are in {path}")
