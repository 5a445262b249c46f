"""Slow functions side by side, credit for large groups, and how soon Ctrl-C stops a judged run."""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import repeat

from common import print_header, print_row

from markscheme import Rubric
from markscheme.rewards import Function
from markscheme.rl import turn_advantages

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted import ScriptedServer, verdict


def seconds(work, times=3):
    return min(repeat(work, number=1, repeat=times))


def overlap():
    def sleeps():
        time.sleep(0.3)
        return 1

    in_turn, at_once = (
        seconds(partial(Rubric(Function(sleeps, concurrency=n)).score_group, "a" * 16), 1)
        for n in (None, 16)
    )
    print_header("16 calls of 0.3 s, in turn", "With concurrency=16", "Ratio")
    print_row(f"{in_turn:.2f} s", f"{at_once:.2f} s", f"{in_turn / at_once:.1f}x")


def credit():
    rng = random.Random(0)
    print_header("Method", "A group of 2,560", "Ten times that", "Ratio")
    for method in ("return_to_go", "mt_grpo", "merged"):
        times = []
        for size in (2_560, 25_600):
            turns = [[rng.random() for _ in range(rng.randint(1, 4))] for _ in range(size)]
            outcomes = [rng.random() for _ in turns]
            times.append(seconds(partial(turn_advantages, turns, outcomes, method, True)))
        print_row(method, *(f"{1000 * x:.0f} ms" for x in times), f"{times[1] / times[0]:.1f}x")


def interrupt():
    server = ScriptedServer(lambda _: time.sleep(5) or verdict("yes"))
    rows = ({"response": f"<answer>Place {n}</answer>", "gold": "Oslo"} for n in range(2_000))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        command = [sys.executable, "-m", "markscheme", "score", "rows.jsonl", "--out", "out.jsonl"]
        command += ["--judge", "judge", "--judge-url", server.url]
        environment = {**os.environ, "MARKSCHEME_CACHE": f"{folder}/cache"}
        with subprocess.Popen(command, cwd=folder, env=environment) as process:
            while len(server.requests) < 53 and process.poll() is None:
                time.sleep(0.01)
            time.sleep(1)
            before, start = len(server.requests), time.perf_counter()
            process.send_signal(signal.SIGINT)
        taken = time.perf_counter() - start
    print_header("Ctrl-C with a judge that takes 5 s", "Calls after it")
    print_row(f"{taken:.2f} s", len(server.requests) - before)


if __name__ == "__main__":
    overlap()
    credit()
    interrupt()
