"""What the benchmarks share: the data folder, fresh processes and Markdown tables."""

import argparse
import gzip
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ORDINARY = ("qwen_groups", "math500_15_models", "gsm8k_long_reasoning")


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="see docs/benchmarks.md")
    return parser


def read_rows(folder, *names):
    rows = []
    for name in names:
        (path,) = folder.glob(f"{name}.jsonl*")
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            rows += map(json.loads, lines)
    for row in rows:
        if repeat := row.get("repeat"):
            row["response"] = repeat["prefix"] + repeat["unit"] * repeat["times"] + repeat["suffix"]
    return rows


def in_fresh_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def best_time(work):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
