"""Many clients send ordinary and costly answers to `markscheme serve`, and check every reply."""

import asyncio
import itertools
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.request import urlopen

from common import (
    ORDINARY,
    arguments,
    in_fresh_process,
    present,
    print_header,
    print_row,
    read_rows,
    tree_memory,
)

from markscheme import load_rubric

PATIENCE = 60
"""Seconds after which a request counts as lost."""


@dataclass
class Run:
    faults: Counter = field(default_factory=Counter)
    latencies: list = field(default_factory=list)
    memory: list = field(default_factory=list)
    seconds: float = 0.0


def score_locally(rows):
    """Each row's reward and status under strict marking, and the seconds that it took."""
    rubric, results = load_rubric("math").for_training(), []
    rubric.score(r"\boxed{1/2}", gold="0.5")
    for row in rows:
        start = time.perf_counter()
        marks = rubric.score(row["response"], gold=row["gold"])
        expected = marks.reward, str(marks.answer_score.verdict.status)
        results.append((expected, time.perf_counter() - start))
    return results


def mixed(ordinary, costly, share):
    """Indices into `ordinary + costly`: each ordinary row once, and costly ones to that share."""
    count = round(len(ordinary) * share / (1 - share)) if costly else 0
    places = [*range(len(ordinary)), *(len(ordinary) + n % len(costly) for n in range(count))]
    random.Random(0).shuffle(places)
    return places


def encoded(line, body=""):
    """Requests are made beforehand and sent raw, since the clients share the server's cores."""
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


def score_request(row):
    episode = {"response": row["response"], "gold": row["gold"]}
    return encoded("POST /score", json.dumps({"episodes": [episode]}))


async def exchange(reader, writer, request):
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0])
    return int(head.split()[1]), await reader.readexactly(length)


def fault_in(status, body, expected):
    if status != 200:
        return "5xx" if status >= 500 else "refused"
    if expected is None:
        return None
    (result,) = json.loads(body)["results"]
    found = result["reward"], result["scores"]["answer"]["verdict"]["status"]
    return None if found == expected else "wrong"


async def client(port, traffic, deadline, run):
    streams = None
    while (start := time.perf_counter()) < deadline:
        request, expected = next(traffic)
        try:
            streams = streams or await asyncio.open_connection("127.0.0.1", port)
            reply = await asyncio.wait_for(exchange(*streams, request), PATIENCE)
        except (OSError, EOFError, asyncio.TimeoutError):
            run.faults["lost"] += 1
            streams = None
            continue
        run.latencies.append(time.perf_counter() - start)
        run.faults[fault_in(*reply, expected)] += 1
    if streams:
        streams[1].close()


async def load(port, pid, requests, clients, seconds):
    run, traffic, start = Run(), itertools.cycle(requests), time.perf_counter()
    work = asyncio.gather(*(client(port, traffic, start + seconds, run) for _ in range(clients)))
    for _ in range(12):
        await asyncio.sleep(seconds / 12)
        run.memory.append(tree_memory(pid) >> 20)
    await work
    run.seconds = time.perf_counter() - start
    return run


@contextmanager
def serving(workers):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "markscheme", "serve", "math", "--port", str(port)]
    command += ["--workers", str(workers)]
    with subprocess.Popen(command, env=os.environ | {"MARKSCHEME_TOKEN": ""}) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            else:
                sys.exit("the server did not start")
            yield port, server.pid
        finally:
            server.terminate()


def print_run(name, run):
    """Early memory is the most in the first quarter of the run, and late in the last."""
    cuts = statistics.quantiles(run.latencies, n=100, method="inclusive")
    print_row(
        name,
        f"{len(run.latencies):,}",
        *(run.faults[kind] for kind in ("wrong", "lost", "5xx", "refused")),
        f"{len(run.latencies) / run.seconds:,.0f}",
        *(f"{1000 * cuts[percent - 1]:.0f} ms" for percent in (50, 99)),
        *(f"{max(samples)} MiB" for samples in (run.memory[:3], run.memory[-3:])),
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--workers", type=int, default=1, help="the server's processes")
    parser.add_argument("--costly-share", type=float, default=0.02)
    parser.add_argument("--rows", type=int, help="use only this many ordinary rows")
    options = parser.parse_args()

    ordinary = read_rows(options.data / "math", *ORDINARY)
    ordinary = random.Random(0).sample(ordinary, min(options.rows or len(ordinary), len(ordinary)))
    costly = []
    if present(options.data / "math", "costly"):
        costly = read_rows(options.data / "math", "costly")
    places = mixed(ordinary, costly, options.costly_share)
    local = in_fresh_process(score_locally, ordinary + costly)
    requests = list(map(score_request, ordinary + costly))
    traffic = [(requests[place], local[place][0]) for place in places]

    with serving(options.workers) as server:
        scoring = asyncio.run(load(*server, traffic, options.clients, options.seconds))
        probes = [(encoded("GET /health"), None)]
        health = asyncio.run(load(*server, probes, options.clients, options.seconds / 6))

    counts = ("Replies", "Wrong", "Lost", "5xx", "4xx", "A second")
    print_header("Path", *counts, "p50", "p99", "Memory early", "Memory late")
    print_run("`/score`", scoring)
    print_run("`/health`", health)
    rate = len(places) / sum(local[place][1] for place in places)
    print_row("in process, one thread", f"{len(places):,}", *"----", f"{rate:,.0f}", *"----")


if __name__ == "__main__":
    main()
