"""An output that a release of format 1 left half done must always resume."""

import json
import os
import runpy
import shutil
from dataclasses import make_dataclass, replace
from pathlib import Path

import pytest
from later import run_later

from markscheme import Rubric, SetupError, verify_math
from markscheme.rewards import MathAnswer, tally
from markscheme.scoring import fingerprint, score_files
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.scored import read_scored

STORED = Path(__file__).parents[1] / "stored"
RESUME_ALL = """
from dataclasses import replace
from markscheme import SetupError
from markscheme.scoring import score_files
from stored_rubric import rubric, runs

try:
    used = rubric.replace(replace(rubric.given[0], added=2), *rubric.given[1:])
    score_files("rows.jsonl", out="out.jsonl", rubric=used)
except SetupError as error:
    print(error)
for out, options in runs.items():
    score_files("rows.jsonl", out=out, on_message=print, **options)
"""


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Lays out the runs as they were left, and gives each one's options."""
    shutil.copytree(STORED / "unfinished-1", tmp_path, dirs_exist_ok=True)
    shutil.copy(STORED / "calibration-1.json", tmp_path)
    os.utime(source := tmp_path.resolve() / "rows.jsonl", (1e9, 1e9))
    for log in tmp_path.glob("*.resume"):
        log.write_bytes(log.read_bytes().replace(b'"INPUT', json.dumps(str(source))[:-1].encode()))
    monkeypatch.chdir(tmp_path)
    return runpy.run_path("stored_rubric.py")["runs"]


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv", "out.parquet"])
def test_a_stored_run_resumes(runs, out):
    if out == "out.parquet":
        pytest.importorskip("pyarrow")
    said = []
    score_files("rows.jsonl", out=out, on_message=said.append, **runs[out])
    statuses = [result["status"] for _, result in read_scored(find_sources([out]))]
    assert (said[-1], statuses) == ("resuming after 1 rows", ["correct", "incorrect", "correct"])


def test_it_resumes_after_options_are_added_and_classes_renamed(runs, tmp_path):
    pytest.importorskip("pyarrow")
    refusal, *said = run_later(RESUME_ALL, tmp_path).splitlines()
    assert "a different rubric" in refusal
    assert said.count("resuming after 1 rows") == len(runs)


def test_it_resumes_after_a_count_is_added(runs, monkeypatch):
    more = make_dataclass("Counts", [("added", int, 0)], bases=(tally.Counts,))
    monkeypatch.setattr(tally, "Counts", more)
    assert score_files("rows.jsonl", out="out.csv")["rows"] == 3


def test_another_setting_is_refused(runs):
    rubric, judged = runs["out.jsonl"]["rubric"], runs["out.parquet"]
    first, second, third, own, *rest = rubric.given
    changes = [
        rubric.replace(replace(first, rel_tol=0.02), second, third, own, *rest),
        rubric.replace(first, second, third, replace(own, extra=4), *rest),
        rubric.replace(tool_format=replace(rubric.reading["tool_format"], tool="find")),
        rubric.replace(thinking=True),
    ]
    for other in changes:
        with pytest.raises(SetupError, match="a different rubric"):
            score_files("rows.jsonl", out="out.jsonl", rubric=other)
    pytest.importorskip("pyarrow")
    other = judged | {"judge": replace(judged["judge"], temperature=0)}
    with pytest.raises(SetupError, match="a different rubric"):
        score_files("rows.jsonl", out="out.parquet", **other)


def test_the_source_of_our_own_functions_is_no_setting(monkeypatch):
    before = fingerprint.digest([Rubric(verify_math, MathAnswer())])
    monkeypatch.setattr("inspect.getsource", lambda function: "edited")
    assert fingerprint.digest([Rubric(verify_math, MathAnswer())]) == before
