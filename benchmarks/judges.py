"""The judge client's throughput beside a bare SDK loop, against a scripted server."""

import argparse
import asyncio
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import in_fresh_process, print_header, print_row

from markscheme import Rubric
from markscheme.judges.prompts import YES_NO, Question
from markscheme.rewards import Model, ReferenceJudge

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted import ScriptedServer, verdict

CALLS, CONCURRENCY, DELAY = 3000, 64, 0.1


def clocks():
    return time.perf_counter(), time.process_time()


def since(start):
    """Calls a second, and milliseconds of processor time a call."""
    wall, processor = (now - then for now, then in zip(clocks(), start, strict=True))
    return CALLS / wall, 1000 * processor / CALLS


def serve(urls):
    urls.put(ScriptedServer(lambda _: time.sleep(DELAY) or verdict("yes")).url)
    time.sleep(3600)


def bare_sdk(url):
    import openai

    question = Question("Is it right?", [("reference", "x"), ("answer", "1")], YES_NO)
    request = {"messages": question.messages(), "response_format": question.response_format()}

    async def main():
        client, slots = (
            openai.AsyncOpenAI(base_url=url, api_key="none"),
            asyncio.Semaphore(CONCURRENCY),
        )

        async def one():
            async with slots:
                await client.chat.completions.create(model="judge", **request)

        await one()
        start = clocks()
        await asyncio.gather(*(one() for _ in range(CALLS)))
        return since(start)

    return asyncio.run(main())


def ours(url):
    with tempfile.TemporaryDirectory() as folder:
        model = Model(name="judge", url=url, concurrency=CONCURRENCY, cache=f"{folder}/cache")
        rubric = Rubric(ReferenceJudge(model=model))
        rubric.score("warm up", gold="x")
        start = clocks()
        marks = rubric.score_group(map(str, range(CALLS)), gold="x")
        assert all(each.reward == 1 for each in marks)
        return since(start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(urls,), daemon=True).start()
    url = urls.get()
    # In turns, so that a change in the machine's load falls on both.
    runs = {bare_sdk: [], ours: []}
    for _ in range(rounds):
        for client, results in runs.items():
            results.append(in_fresh_process(client, url))
    peer, own = ([median(column) for column in zip(*each, strict=True)] for each in runs.values())
    print_header(f"Median of {rounds}", "Bare SDK", "Ours, with the cache on", "Ratio")
    print_row("Calls a second", f"{peer[0]:.0f}", f"{own[0]:.0f}", f"{own[0] / peer[0]:.0%}")
    print_row("Processor ms a call", f"{peer[1]:.2f}", f"{own[1]:.2f}", f"{own[1] / peer[1]:.0%}")
