"""`score` stops when it must, soon, and goes on from there."""

import json
import signal
import subprocess
import sys
import threading
import time

import pytest
from scripted import verdict

from markscheme import SetupError
from markscheme.scoring import score_files

ROWS = [{"response": f"<answer>Place {n}</answer>", "gold": "Christiania"} for n in range(200)]
HANGS = """
import pathlib, time

def hangs(response):
    pathlib.Path("started").touch()
    time.sleep(600)
"""


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in ROWS))
    return tmp_path / "rows.jsonl"


def command(*arguments):
    return [
        sys.executable,
        "-m",
        "markscheme",
        "score",
        "rows.jsonl",
        "--out",
        "out.jsonl",
        *arguments,
    ]


def interrupted(arguments, folder, when):
    """Its exit status. Nothing that it waits for would end within this time by itself."""
    with subprocess.Popen(command(*arguments), cwd=folder) as process:
        try:
            while not when() and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            return process.wait(30)
        finally:
            process.kill()


def test_ctrl_c_ends_a_judged_run_and_it_resumes(rows, server):
    released, judge = threading.Event(), ["--judge", "m", "--judge-url", server.url]
    server.script = lambda _: (len(server.requests) <= 64 or released.wait(600)) and verdict("yes")
    assert interrupted(judge, rows.parent, lambda: len(server.requests) >= 96) == 130
    assert len(server.requests) <= 96 + 32  # a slot may be taken up as it is given back
    released.set()
    subprocess.run(command(*judge), cwd=rows.parent, check=True)
    scored = map(json.loads, (rows.parent / "out.jsonl").read_text().splitlines())
    assert [row["markscheme"]["reward"] for row in scored] == [1] * 200
    assert len(server.requests) <= 200 + 64 + 32


def test_ctrl_c_does_not_wait_for_a_function(rows):
    (rows.parent / "hanging.py").write_text(HANGS)
    (rows.parent / "r.toml").write_text('[[reward]]\nfunction = "hanging:hangs"\nconcurrency = 4')
    assert interrupted(["--rubric", "r.toml"], rows.parent, (rows.parent / "started").exists) == 130


def test_a_column_that_no_row_has_stops_it_before_any_call(rows):
    with pytest.raises(SetupError, match="needs 'level'"):
        score_files(rows, rubric=lambda level: level)
    rows.write_text(rows.read_text() * 5 + json.dumps({**ROWS[0], "level": 1}))
    counts = score_files(rows, rubric=lambda level: level)["rewards"]["lambda"]
    assert (counts["abstained"], counts["mean"]) == (1000, 1)


def test_a_function_counts_in_accuracy(rows):
    summary = score_files(rows, rubric=lambda response, gold: response.endswith("0</answer>"))
    assert summary["accuracy"] == 0.1


def test_a_function_names_no_answer_to_vote_for(rows):
    rows.write_text("".join(f'{{"response": {n}, "gold": 7, "group": 1}}\n' for n in "7888"))
    summary = score_files(rows, rubric=lambda response, gold: response == str(gold))
    assert (summary["accuracy"], "majority" in summary) == (0.25, False)


def test_ctrl_c_does_not_wait_for_worker_processes(rows):
    (rows.parent / "hanging.py").write_text(HANGS)
    rows.write_text(rows.read_text() * 25)
    arguments = ["--rubric", "hanging:hangs", "--workers", "2"]
    assert interrupted(arguments, rows.parent, (rows.parent / "started").exists) == 130
