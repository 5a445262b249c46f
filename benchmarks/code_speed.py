"""The code preset's speed on right HumanEval solutions, and what 10,000 runs leave behind."""

import subprocess
import sys
import tempfile
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from code_verdicts import as_shipped
from common import arguments, print_header, print_row, read_rows

from markscheme import Rubric
from markscheme.checkers.code.scripts import read_script
from markscheme.rewards import CodeAnswer, Sandbox

ROUNDS, PART = 3, 260
UNRULY = (
    "for _ in range(10**9): pass",
    "for _ in range(64): print('x' * 2**20)",
    "import os, time\nfor _ in range(12):\n    os.fork() or (time.sleep(20), os._exit(0))",
    "for n in range(200): open(str(n), 'w').write('x' * 2**16)",
)


def right_solutions(data):
    problems = {row["problem_id"]: row for row in read_rows(data / "code", "problems")}
    right = [
        row
        for row in read_rows(data / "code", "solutions")
        if row["correct"] and not row["disputed"] and row["problem_id"].startswith("HumanEval/")
    ]
    right.sort(key=lambda row: row["problem_id"])
    return [(row["code"], as_shipped(problems[row["problem_id"]])) for row in right]


def ours(solutions, workers):
    read_script.cache_clear()
    rubric = Rubric(CodeAnswer(workers=workers))
    marks = rubric.score_batch(rubric.read(code, columns=row) for code, row in solutions)
    assert all(each.reward == 1 for each in marks)


def interpreters(count, *command, at_once=1):
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(subprocess.check_call, [[*command, "-c", "pass"]] * count))


def human_eval(solutions):
    """Seconds in human-eval, run in a new interpreter since our imports would slow its forks."""
    script = (
        "import ast, sys, time; from human_eval.execution import check_correctness as check\n"
        "rows = ast.literal_eval(sys.stdin.read()); began = time.perf_counter()\n"
        "assert all(check({**r, 'task_id': 0}, '\\n' + c, 3)['passed'] for c, r in rows)\n"
        "print(time.perf_counter() - began)"
    )
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, input=repr(solutions), text=True))


def speed(solutions):
    """The ways take turns on small parts of the solutions, since a machine's speed drifts."""
    with tempfile.TemporaryDirectory() as empty:
        venv.create(empty, symlinks=True)  # installed packages would slow the start
        bare = f"{empty}/bin/python", "-I"
        ways = {
            "markscheme, one worker": lambda part: ours(part, 1),
            "markscheme, two workers": lambda part: ours(part, 2),
            "Starting an interpreter": lambda part: interpreters(len(part), *bare),
            "The same, with `-S`": lambda part: interpreters(len(part), *bare, "-S"),
            "The same, two at a time": lambda part: interpreters(len(part), *bare, "-S", at_once=2),
            "human-eval's executor": human_eval,
        }
        ours(solutions, 2)
        totals = dict.fromkeys(ways, 0.0)
        for start in list(range(0, len(solutions), PART)) * ROUNDS:
            for name, way in ways.items():
                began = time.perf_counter()
                seconds = way(solutions[start : start + PART])
                if seconds is None:  # only human-eval times itself, to leave out its start-up
                    seconds = time.perf_counter() - began
                totals[name] += seconds
    print_header(f"{len(solutions)} solutions", "Each", "As a multiple of one worker's time")
    for name, total in totals.items():
        each = total / ROUNDS / len(solutions)
        print_row(name, f"{each * 1000:.1f} ms", f"{total / totals['markscheme, one worker']:.2f}")


def endurance(solutions):
    rubric = Rubric(CodeAnswer(sandbox=Sandbox(seconds=0.5)))
    print_header(
        "Solutions", "Unruly paid", "Right refused", "Memory", "Processes", "Open", "Files"
    )
    for done in range(0, 10_000, 2000):
        batch = [solutions[n % len(solutions)] for n in range(done, done + 2000)]
        for n in range(0, 2000, 50):
            batch[n] = f"{UNRULY[n // 50 % len(UNRULY)]}\n{batch[n][0]}", batch[n][1]
        marks = rubric.score_batch(rubric.read(code, columns=row) for code, row in batch)
        paid = sum(each.reward != 0 for each in marks[::50])
        refused = sum(each.reward != 1 for n, each in enumerate(marks) if n % 50)
        del marks
        me = psutil.Process()
        parents = me.children()
        memory = " + ".join(
            f"{sum(p.memory_info().rss for p in own) >> 20}" for own in ([me], parents)
        )
        alive = [p for p in psutil.process_iter(["cmdline"]) if "sandbox.parent" in str(p.info)]
        files = list(Path(tempfile.gettempdir()).glob("markscheme-*/*"))
        processes = f"{len(parents)} parents, {len(alive) - len(parents)} others"
        print_row(done + 2000, paid, refused, f"{memory} MiB", processes, me.num_fds(), len(files))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--endurance", action="store_true")
    args = parser.parse_args()
    (endurance if args.endurance else speed)(right_solutions(args.data))
