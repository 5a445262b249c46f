"""How long a large report takes to write, and to open in Chromium, which must be on the path."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import arguments, print_header, print_row, read_rows
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]


def many_rows(data):
    rows = read_rows(data / "math", "qwen_groups")
    for number in range(100_000):
        copy, place = divmod(number, len(rows))
        yield rows[place] | {"group": f"{rows[place]['group']}/{copy}"}


def long_replies(data):
    """They fill the page, and no formula comes twice."""
    for n in range(1000):
        steps = (
            rf"We go on to see that \(\frac{{{n}x^2+{k}}}{{y+1}} = {k}\). " for k in range(800)
        )
        yield {"question": f"q{n // 8}", "gold": "1", "response": "".join(steps) + r"\boxed{1}"}


def markscheme(*words):
    """Run a command, and return the seconds that it took."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "markscheme", *words], check=True, capture_output=True)
    return time.perf_counter() - start


def seconds_to_open(browser, path):
    with browser.new_context(offline=True) as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(path.as_uri())
        page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
        return time.perf_counter() - start


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    print_header("Input", "Page", "Written in", "Opens in, median of 5")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        rows, scored, page = (Path(folder, name) for name in ("in.jsonl", "out.jsonl", "r.html"))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for make in (many_rows, long_replies):
            rows.write_text("".join(f"{json.dumps(row)}\n" for row in make(data)))
            markscheme("score", rows, "--out", scored)
            writing = markscheme("report", scored, "--out", page)
            opening = median(seconds_to_open(browser, page) for _ in range(5))
            size = f"{page.stat().st_size / 1e6:.1f} MB"
            print_row(make.__name__, size, f"{writing:.0f} s", f"{opening:.1f} s")
