import asyncio
import threading

from markscheme.background import compute


def test_only_a_few_compute_at_once(monkeypatch):
    monkeypatch.setattr("markscheme.background._COMPUTE_THREADS", 3)
    together, active, peaks = threading.Barrier(3, timeout=30), [], []

    def work():
        active.append(1)
        peaks.append(len(active))
        together.wait()
        return active.pop()

    async def main():
        return await asyncio.gather(*(compute(work) for _ in range(30)))

    assert (asyncio.run(main()), max(peaks)) == ([1] * 30, 3)


def test_work_that_hangs_gives_up_its_place_with_its_caller(monkeypatch):
    monkeypatch.setattr("markscheme.background._COMPUTE_THREADS", 1)
    released = threading.Event()

    async def main():
        for _ in range(3):
            hung = asyncio.ensure_future(compute(released.wait))
            await asyncio.sleep(0.05)
            hung.cancel()
        return await asyncio.wait_for(compute(lambda: 7), 30)

    assert asyncio.run(main()) == 7
    released.set()
