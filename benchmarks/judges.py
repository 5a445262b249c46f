"""The reply reader on recorded replies, and the client's throughput beside a bare SDK loop."""

import asyncio
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

from common import arguments, in_fresh_process, print_header, print_row, read_rows

from markscheme import Rubric
from markscheme.judges.prompts import A_OR_B, YES_NO, Question, scale
from markscheme.judges.reading import read_reply
from markscheme.rewards import Model, ReferenceJudge

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted import ScriptedServer, verdict

CALLS, CONCURRENCY, DELAY = 3000, 64, 0.1
SWAPPED = {"A": "B", "B": "A"}


def read(reply, options):
    reading = read_reply(reply or "", options)
    return reading and reading.verdicts[0]


def recorded(folder):
    pairwise = read_rows(folder, "outputs_llmbar_pairwise")
    for row in pairwise:
        row["ours"] = read(row["raw"], A_OR_B), SWAPPED.get(read(row["raw_swapped"], A_OR_B))
    keys = ("upstream_winner", "upstream_winner_swapped")
    ratings = [
        r[key] for r in read_rows(folder, "outputs_llmbar_rating") for key in ("raw_a", "raw_b")
    ]
    sets = {
        "pairwise": [
            (ours, r[key]) for r in pairwise for ours, key in zip(r["ours"], keys, strict=True)
        ],
        "yes or no": [
            (read(r["raw"], YES_NO), r["upstream_verdict"].lower())
            for r in read_rows(folder, "outputs_nq301_yesno")
        ],
        "rating": [(read(raw, scale(10)), raw) for raw in ratings],
    }
    print_header("Recorded replies", "Readable upstream", "Read the same")
    for name, pairs in sets.items():
        agreed = [ours == upstream for ours, upstream in pairs if upstream]
        print_row(name, len(agreed), f"{sum(agreed) / len(agreed):.2%}")
    labels = {row["id"]: row["label"] for row in read_rows(folder, "pairs_llmbar")}
    plain = [r for r in pairwise if (r["judge"], r["prompt_style"]) == ("GPT-4", "Vanilla")]
    right = sum(r["ours"].count(labels[r["item_id"]]) for r in plain) / 2
    steady = sum(r["ours"][0] == r["ours"][1] for r in plain)
    print_header("GPT-4 on LLMBar", "Accuracy", "Swap consistency")
    print_row(f"{len(plain)} pairs", f"{right / len(plain):.1%}", f"{steady / len(plain):.1%}")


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
        start = time.perf_counter()
        await asyncio.gather(*(one() for _ in range(CALLS)))
        return CALLS / (time.perf_counter() - start)

    return asyncio.run(main())


def ours(url):
    with tempfile.TemporaryDirectory() as folder:
        model = Model(name="judge", url=url, concurrency=CONCURRENCY, cache=f"{folder}/cache")
        rubric = Rubric(ReferenceJudge(model=model))
        rubric.score("warm up", gold="x")
        start = time.perf_counter()
        marks = rubric.score_group(map(str, range(CALLS)), gold="x")
        assert all(each.reward == 1 for each in marks)
        return CALLS / (time.perf_counter() - start)


if __name__ == "__main__":
    recorded(arguments(__doc__).parse_args().data / "judge")
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(urls,), daemon=True).start()
    url = urls.get()
    peer, own = in_fresh_process(bare_sdk, url), in_fresh_process(ours, url)
    print_header("Bare SDK, calls a second", "Ours, with the cache on", "Ratio")
    print_row(f"{peer:.0f}", f"{own:.0f}", f"{own / peer:.0%}")
