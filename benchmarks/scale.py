"""The whole `markscheme score` command on large files, beside a math-verify loop.

The files go in the temporary folder (TMPDIR), which needs about 8 kB for each row.
"""

import json
import logging
import multiprocessing
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

from common import ORDINARY, arguments, print_header, print_row, read_rows, tree_memory
from math_checkers import math_verify

ENDING = 300
"""The characters at the end of a response, in which its answer is changed along with the gold."""
NUMBER_START = re.compile(r"(?<![\w.^,!])(?<![\^_]\{)(?<!\^\{-)(?=\d)")
"""Not an exponent, an index, or the later digits of a number."""


def distinct(row, serial):
    """A copy of the row that no cache has seen.

    The serial goes before each number in both the gold and the answer, so most verdicts hold.
    """
    body, ending = row["response"][:-ENDING], row["response"][-ENDING:]
    return {
        "id": serial,
        "question": f"{serial}. {row.get('question')}",
        "gold": NUMBER_START.sub(str(serial), str(row["gold"])),
        "response": f"Attempt {serial}.\n{body}{NUMBER_START.sub(str(serial), ending)}",
    }


def traffic(ordinary, count):
    return (distinct(row, n) for n, row in enumerate(islice(cycle(ordinary), count), 1))


def run_command(source, workers):
    """Seconds from start to exit, peak bytes, and the summary."""
    out = source.with_name("scored.jsonl")
    command = [sys.executable, "-m", "markscheme", "score", source, "--out", out, "--json"]
    command += ["--workers", str(workers)]
    peak, start = 0, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        output = None
        while output is None:
            peak = max(peak, tree_memory(running.pid))
            with suppress(subprocess.TimeoutExpired):
                output = running.communicate(timeout=0.25)
    seconds = time.perf_counter() - start
    if running.returncode:
        sys.exit(output[1].decode())
    out.unlink()
    return seconds, peak, json.loads(output[0])


def peer_loop(rows):
    logging.disable()
    check = math_verify()
    check(r"\boxed{\frac{1}{2}}", "0.5")  # a sample must not bear the cost of starting up
    start = time.perf_counter()
    for row in rows:
        check(row["response"], row["gold"])
    return time.perf_counter() - start


def peer_rate(rows, workers):
    """Rows a second, with that many loops at once. It is spared reading and writing files."""
    shares = [rows[n::workers] for n in range(workers)]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        seconds = pool.map(peer_loop, shares)
        return sum(len(share) / taken for share, taken in zip(shares, seconds, strict=True))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="the last run has ten times this")
    parser.add_argument("--sample", type=int, default=4000, help="rows for math-verify")
    args = parser.parse_args()
    ordinary = read_rows(args.data / "math", *ORDINARY)
    random.Random(0).shuffle(ordinary)
    places = random.Random(0).sample(range(args.rows), min(args.sample, args.rows))
    sample = [distinct(ordinary[n % len(ordinary)], n + 1) for n in places]
    peer = {workers: peer_rate(sample, workers) for workers in (1, 2)}
    columns = ("Seconds", "Rows a second", "Peak MB", "Accuracy", "math-verify, rows a second")
    print_header("Rows", "Workers", *columns, "Speed")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "rows.jsonl"
        for count, worker_counts in ((args.rows, (1, 2)), (10 * args.rows, (2,))):
            with source.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(row) + "\n" for row in traffic(ordinary, count))
            for workers in worker_counts:
                seconds, peak, summary = run_command(source, workers)
                rate = summary["rows"] / seconds
                print_row(
                    f"{summary['rows']:,}",
                    workers,
                    f"{seconds:.1f}",
                    f"{rate:,.0f}",
                    f"{peak / 1e6:.0f}",
                    f"{summary['accuracy']:.1%}",
                    f"{peer[workers]:,.0f}",
                    f"{rate / peer[workers]:.1f}x",
                )


if __name__ == "__main__":
    main()
