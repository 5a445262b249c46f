"""Costly answers from a worker thread, growth with length, and how many golds are read."""

import re
import resource
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from common import arguments, present, print_header, print_row, read_rows

from markscheme import verify_math
from markscheme.checkers.math.gold import read_gold
from markscheme.checkers.math.rewrite import needs_calculus
from markscheme.parsers.answers.gold import BadGoldError, gold_text
from markscheme.parsers.math.tree import Text


def timed(response, gold):
    start = time.perf_counter()
    return verify_math(response, gold=gold), time.perf_counter() - start


def costly(rows):
    with ThreadPoolExecutor(1) as pool:
        results = [pool.submit(timed, row["response"], row["gold"]).result() for row in rows]
    wrong = sum(bool(v) and not row["correct"] for (v, _), row in zip(results, rows, strict=True))
    print_header("Costly rows", "Wrongly accepted", "Slowest", "Peak memory", "Next call")
    print_row(
        len(rows),
        wrong,
        f"{max(seconds for _, seconds in results):.3f} s",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB",
        verify_math("1/2", gold="0.5").status,
    )


def growth(rows):
    print_header("Repeated unit", "100 kB", "1 MB", "Ratio")
    for row in rows:
        if (repeat := row.get("repeat")) and len(row["response"]) > 30_000:
            times = []
            for size in (100_000, 1_000_000):
                middle = repeat["unit"] * (size // len(repeat["unit"]))
                text = repeat["prefix"] + middle + repeat["suffix"]
                times.append(min(timed(text, row["gold"])[1] for _ in range(5)))
            cells = (f"{1000 * seconds:.2f} ms" for seconds in times)
            print_row(f"`{repeat['unit'].strip()}`", *cells, f"{times[1] / times[0]:.1f}")


def kind_of(gold):
    try:
        read = read_gold(gold_text(gold))
    except BadGoldError:
        return "unusable"
    if read.kind == "choice" or not isinstance(read.tree, Text):
        return "needs the worker" if needs_calculus(read.tree) else "read"
    words = re.findall(r"(?<![\\a-zA-Z])[^\W\d_]{3,}", read.tree.text)
    if len(words) > 3:
        return "a sentence"
    return "a word or phrase" if words else "other notation"


def golds(folder):
    names = [path.name.split(".")[0] for path in folder.glob("*.jsonl*")]
    if not names:
        print(f"Skipped {folder}: it has no sets; see fetch.py", file=sys.stderr)
        return
    every = [row["gold"] for row in read_rows(folder, *names)]
    accepted = sum(bool(verify_math(rf"\boxed{{{gold}}}", gold=gold)) for gold in every)
    print_header("Golds", "Count", "Share")
    for kind, count in [("accept themselves", accepted), *Counter(map(kind_of, every)).items()]:
        print_row(kind, count, f"{count / len(every):.2%}")


def imports():
    def seconds(code):
        script = f"import time; t = time.process_time(); {code}; print(time.process_time() - t)"
        return float(subprocess.check_output([sys.executable, "-c", script]))

    print_header("Statement", "ms of CPU")
    for code in ("import markscheme", "from markscheme import verify_math", "import math_verify"):
        print_row(f"`{code}`", f"{1000 * min(seconds(code) for _ in range(9)):.0f}")


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    if present(data / "math", "costly"):
        rows = read_rows(data / "math", "costly")
        costly(rows)
        growth(rows)
    golds(data / "golds")
    imports()
