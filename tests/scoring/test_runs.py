"""Workers, Ray, judges, and runs that stop short."""

import json
import os
import subprocess
import sys

import pytest
from scripted import error, verdict

from markscheme.scoring import score_files
from markscheme.scoring.report.page import write_report
from markscheme.types import SetupError

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

# With KILL_AT set, the worker that meets that row kills the main process.
RUBRIC = """
import multiprocessing, os, signal
from markscheme import Rubric
from markscheme.rewards import MathAnswer

def fatal(response, n):
    if os.environ.get("KILL_AT") == str(n):
        main = multiprocessing.parent_process() or multiprocessing.current_process()
        os.kill(main.pid, signal.SIGKILL)
    return 0

rubric = Rubric(MathAnswer(), fatal)
"""


def many(count):
    return [
        {"n": n, "group": n // 4, "response": rf"\boxed{{{n // 4 + n % 3}}}", "gold": n // 4}
        for n in range(count)
    ]


@pytest.fixture
def command(tmp_path):
    def run(*arguments, before="", **environment):
        program = f"{before}\nfrom markscheme.cli import app\napp()"
        return subprocess.run(
            [sys.executable, "-c", program, "score", "--json", *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


def stop_after_a_chunk(*files, **options):
    def interrupt(rows):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score_files(*files, on_rows=interrupt, **options)


@posix
def test_two_workers_killed_and_resumed_give_the_rows_of_one(save, command, tmp_path):
    save([*many(100), "not a row", *many(5000)[100:]])
    save(RUBRIC, "mine.py")
    job = ["rows.jsonl", "--rubric", "mine.py:rubric"]
    whole = command(*job, "--workers", "1", "--out", "one.jsonl")
    job += ["--workers", "2", "--out", "two.jsonl"]
    # This returns only once the workers, which share its pipes, have ended too.
    assert command(*job, KILL_AT="3800").returncode == -9
    assert 0 < (tmp_path / "two.jsonl").stat().st_size < (tmp_path / "one.jsonl").stat().st_size
    resumed = command(*job, KILL_AT="0")  # so row 0 is not scored a second time
    assert "resuming after" in resumed.stderr
    assert (resumed.returncode, resumed.stdout) == (1, whole.stdout)
    assert (tmp_path / "two.jsonl").read_bytes() == (tmp_path / "one.jsonl").read_bytes()
    assert not (tmp_path / "two.jsonl.resume").exists()


def test_workers_share_the_work(save):
    summary = score_files(save(many(4000)), workers=2)
    assert summary == score_files(save(many(4000)))
    assert summary["statuses"]["correct"] == 1334


@posix
@pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])
def test_a_full_disk(save, command, tmp_path, out):
    source = save(many(1200))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    full = command("rows.jsonl", "--out", out, before=limit)
    assert full.returncode == 2
    assert f"error: cannot write {out}: File too large. The rows so far are kept" in full.stderr
    said = []
    score_files(source, out=tmp_path / out, on_message=said.append)
    score_files(source, out=tmp_path / f"whole-{out}")
    assert said[-1] == "resuming after 500 rows"
    assert (tmp_path / out).read_bytes() == (tmp_path / f"whole-{out}").read_bytes()


@pytest.mark.parametrize("torn", ["out.jsonl", "out.jsonl.resume"])
@pytest.mark.parametrize("tear", [lambda b: b[:-9], lambda b: b + b'{"n": 50', lambda b: b""])
def test_a_torn_last_line(save, score, tmp_path, torn, tear):
    source, out = save(many(600)), tmp_path / "out.jsonl"
    stop_after_a_chunk(source, out=out)
    save(tear((tmp_path / torn).read_bytes()), torn)
    assert score_files(source, out=out) == score(source).summary
    assert out.read_bytes() == (tmp_path / "scored.jsonl").read_bytes()


def test_a_run_resumes_only_as_it_began(save, tmp_path):
    source, out = save(many(600)), tmp_path / "out.jsonl"
    stop_after_a_chunk(source, out=out)
    before = out.read_bytes()
    for change in ({"strict": True}, {"rubric": "qa"}):
        with pytest.raises(SetupError, match="a different rubric"):
            score_files(source, out=out, **change)
    with pytest.raises(SetupError, match="a different input"):
        score_files(save(many(601)), out=out)
    with pytest.raises(SetupError, match="is unfinished"):
        write_report(out, tmp_path / "report.html")
    assert out.read_bytes() == before
    assert score_files(source, out=out, strict=True, restart=True)["rows"] == 601
    assert len(out.read_bytes().splitlines()) == 601


def test_an_output_in_the_input_folder_resumes(save, tmp_path):
    save(many(600))
    stop_after_a_chunk(tmp_path, out=tmp_path / "out.jsonl")
    assert score_files(tmp_path, out=tmp_path / "out.jsonl")["rows"] == 600


@posix
def test_two_runs_cannot_share_an_output(save, tmp_path):
    source, out = save(many(4)), tmp_path / "out.jsonl"

    def second_run(rows):
        with pytest.raises(SetupError, match="another run"):
            score_files(source, out=out)

    assert score_files(source, out=out, on_rows=second_run)["rows"] == 4


def unclear(count):
    return [{"response": rf"\boxed{{\text{{the {n}th wug}}}}", "gold": "x^2"} for n in range(count)]


def test_a_judge_sees_only_what_is_undecided(save, score, server, model):
    result = score(save(many(2) + unclear(1)), judge=model(), rubric="math")
    assert result.statuses == ["correct", "incorrect", "correct"]
    assert result.summary["decided_by"] == {"rules": 2, "judge": 1}
    assert [used["calls"] for used in result.summary["judges"].values()] == [1]
    assert len(server.requests) == 1


def test_a_resumed_run_judges_no_row_twice(save, server, model, tmp_path):
    options = {"out": tmp_path / "out.jsonl", "judge": model(cache=False), "rubric": "math"}
    source = save(unclear(3) + many(200))
    server.play(verdict("no"))
    stop_after_a_chunk(source, **options)
    assert score_files(source, **options)["decided_by"]["judge"] == 3
    assert len(server.requests) == 3


def test_a_false_start_leaves_earlier_results_alone(save, server, model, tmp_path):
    source, out = save(unclear(1)), save("earlier results\n", "out.jsonl")
    server.play(error(401, "wrong key"))
    with pytest.raises(SetupError):
        score_files(source, out=out, judge=model(), rubric="math")
    assert out.read_text() == "earlier results\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "rows.jsonl"]


def test_a_cost_cap_is_refused_on_ray(save, model):
    with pytest.raises(SetupError, match="max_cost"):
        score_files(save(many(1)), ray="local", judge=model(price=(1, 1), max_cost=1))


def test_ray_gives_the_same_rows(save, score, command, tmp_path):
    pytest.importorskip("ray")
    expected = score(save(many(1200)))
    # Without this file in its home, Ray asks the clouds' metadata servers where it is running.
    home = save("{}", "home/ray_bootstrap_config.yaml").parent
    done = command("rows.jsonl", "--ray", "local", "--out", "ray.jsonl", HOME=str(home))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == expected.summary
    assert (tmp_path / "ray.jsonl").read_bytes() == (tmp_path / "scored.jsonl").read_bytes()
