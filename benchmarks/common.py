"""What the benchmarks share: the data folder, processes, timing and Markdown tables."""

import argparse
import gzip
import json
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

ORDINARY = ("qwen_groups", "math500_15_models", "gsm8k_long_reasoning")


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="a folder that fetch.py filled")
    return parser


def find_set(folder, name):
    return min(folder.glob(f"{name}.jsonl*"), default=None)


def present(folder, *names):
    """The names of the sets that are in the folder. Prints a line for each of the others."""
    found = []
    for name in names:
        if find_set(folder, name):
            found.append(name)
        else:
            print(f"Skipped {folder / name}: no such set; see fetch.py", file=sys.stderr)
    return found


def read_rows(folder, *names):
    """The rows of the sets that are present. Exits if none is: ask `present` to avoid that."""
    found = present(folder, *names)
    if not found:
        sys.exit("Nothing to measure.")
    rows = []
    for name in found:
        path = find_set(folder, name)
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8") as lines:
            rows += map(json.loads, lines)
    for row in rows:  # a very long response is stored as a recipe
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


def tree_memory(pid):
    """Resident bytes of a process and its descendants. A shared page counts once for each."""
    import psutil  # fetch.py imports this module, and needs only the standard library

    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
