"""`compare` and `filter`, on scored files and on the folders of training runs."""

import asyncio
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from markscheme import Rubric
from markscheme import rewards as r
from markscheme.cli import app
from markscheme.rl import Config, Data, Environment, Logging
from markscheme.rl.records.log import Log
from markscheme.rl.task import Task
from markscheme.scoring import Columns, score_files
from markscheme.scoring.comparison import Comparison

SYSTEM = {"role": "system", "content": "Be brief."}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def read(name):
    return list(map(json.loads, Path(name).read_bytes().splitlines()))


def length(response):
    return len(response)


RUBRIC = Rubric(r.MathAnswer(), r.Function(length, weight=0.01))


def scored(name, *answers, rubric="math"):
    """The gold is 1. The problems take turns to be easy and hard."""
    rows = [
        {"id": f"p{n}", "level": ["easy", "hard"][n % 2], "gold": "1", "responses": own.split()}
        for n, own in enumerate(answers)
    ]
    score_files(save("raw.jsonl", rows), rubric=rubric, out=name)
    return name


class Says:
    sampled_ids = span = call_format = None
    thinking = False

    def __init__(self, answer):
        self.answer = answer

    async def generate(self, messages):
        return {"role": "assistant", "content": rf"\boxed{{{self.answer}}}"}, "done"


def trained(name, *steps, planned=0, custom=None, **columns):
    """A run that both trains and is evaluated on each step's answers, by their question."""
    Path(name).mkdir()
    task = Task(
        Config(model="", data=Data(), rubric=RUBRIC, environment=Environment(custom=custom))
    )
    log = Log(Path(name), Logging(), 0)
    log.save_record({"settings": {"learning": {"steps": planned}}})
    for step, answers in enumerate(steps, 1):
        problems = task.problems([{"question": x, "answer": "1", **columns} for x in answers])
        rows = []
        for n, (problem, said) in enumerate(zip(problems, answers.values(), strict=True)):
            speakers = [lambda _, answer=answer: Says(answer) for answer in said.split()]
            group = asyncio.run(task.run_group(problem, speakers, f"step{step}-{n}", step))
            rows += [rollout.as_row(step=step) for rollout in group]
        for folder in ("rollouts", "eval"):
            log.save_rollouts(folder, step, rows)
        log.write(step, {"eval/reward": 0})
    return name


def test_a_breakdown_and_the_parts():
    a = scored("a.jsonl", "0", "0", "1", "0", rubric=RUBRIC)
    b = scored("b.parquet", "0", "1.0", "1", "1.0", rubric=RUBRIC)
    summary = json.loads(run("compare", a, b, "--by", "level", "--json").stdout)
    assert summary == Comparison(a, b, ["level"]).summary()
    moved = {name: part["difference"] for name, part in summary["parts"].items()}
    assert moved == {"answer": 0.5, "length": 1}
    levels = summary["by"]["level"]
    assert [(levels[x]["gained"], levels[x]["accuracy"]["b"]) for x in levels] == [(0, 0.5), (2, 1)]
    shown = " ".join(run("compare", a, b, "--by", "level").stdout.split())
    assert "length 1.000 2.000 +1.000" in shown
    assert "hard 2 0.0% 100.0% +100.0%" in shown
    assert "Did you mean 'level'" in run("compare", a, b, "--by", "levle").stderr


def test_a_breakdown_takes_the_range_of_rewards_from_every_row():
    a, b = scored("a.jsonl", "0", "1", rubric=RUBRIC), scored("b.jsonl", "0.0", "1", rubric=RUBRIC)
    for level in Comparison(a, b, ["level"]).summary()["by"]["level"].values():
        assert level["reward"]["interval"] == pytest.approx([-1, 1])


def test_a_part_that_one_side_lacks_has_no_difference():
    parts = Comparison(scored("a.jsonl", "1"), scored("b.jsonl", "1", rubric=RUBRIC)).summary()
    assert parts["parts"]["length"] == {"a": None, "b": 1, "difference": None, "interval": None}


@pytest.mark.parametrize(
    ("a", "b", "interval"),
    [("0", "0", [-0.129, 0.129]), ("1", "1", [-0.129, 0.129]), ("0", "1", [0.731, 1])],
)
def test_twenty_problems_never_give_certainty(a, b, interval):
    summary = Comparison(scored("a.jsonl", *[a] * 20), scored("b.jsonl", *[b] * 20)).summary()
    assert summary["accuracy"]["interval"] == pytest.approx(interval, abs=1e-3)
    assert summary["reward"]["interval"] == (None if a == b else summary["accuracy"]["interval"])


def test_a_flipped_row_says_where_it_is_from():
    run("compare", scored("a.jsonl", "1", "1 2"), scored("b.csv", "1", "1 1"), "--out", "out.jsonl")
    (row,) = read("out.jsonl")
    assert [row[name] for name in ("row", "id", "file_a", "file_b")] == [
        3,
        "p1",
        "a.jsonl",
        "b.csv",
    ]
    assert (row["response_a"], row["response_b"]) == ("2", "1")


def test_runs_are_compared_at_their_last_step_whatever_their_order():
    a = trained("a", {"x": "1", "y": "1"}, {"x": "0", "y": "1", "z": "1"})
    b = trained("b", {"y": "1", "x": "1"}, planned=5)
    Path("b/eval/step-000002.jsonl").write_text('{"half": ')
    summary = Comparison(a, b).summary()
    assert [summary[name] for name in ("rows", "only_in_a", "gained", "lost")] == [2, 1, 1, 0]
    assert summary["notes"] == [
        "a: the held-out episodes of step 2",
        "b: the held-out episodes of step 1; the run is unfinished, at step 1 of 5",
    ]
    assert "share no problem" in run("compare", a, trained("c", {"other": "1"})).stderr


def test_a_run_against_a_scored_file():
    rows = [{"question": "x", "gold": 1, "response": "0"}]
    score_files(save("raw.jsonl", rows), out="a.jsonl")
    result = run("compare", "a.jsonl", trained("b", {"y": "0", "x": "1"}), "--json")
    assert json.loads(result.stdout)["gained"] == 1
    assert "paired by their prompt and gold alone" in result.stderr


class Dice:
    """It sets a column of its own in each episode."""

    def reset(self, row):
        self.columns = {"roll": id(self)}
        return row["question"]

    def step(self, message):
        return None


def as_first_released(folder):
    for path in Path(folder).glob("*/*.jsonl"):
        rows = read(path)
        for row in rows:
            del row["markscheme"]["episode"]
        save(path, rows)


@pytest.mark.parametrize(
    ("name", "custom", "columns"),
    [
        ("a", None, {"level": 3, "stop": "bus", "step": "own", "output": "text"}),
        ("a/rollouts", Dice, {"level": 3}),
        ("old", None, {"level": 3}),
    ],
)
def test_filter_pools_the_steps_and_gives_back_the_problem(name, custom, columns):
    steps = {"x": "0 0", "y": "1 1"}, {"y": "1 1", "x": "0 1"}
    folder = trained(name.partition("/")[0], *steps, custom=custom, **columns)
    if name == "old":
        as_first_released(folder)
    Path(folder, "rollouts/step-000003.jsonl").write_text('{"half": ')
    assert "wrote 1 of 2 problems" in run("filter", name, "--out", "kept.jsonl").stderr
    problem = {"question": "x", "prompt": "x", "answer": "1", "gold": "1", **columns}
    assert read("kept.jsonl") == [problem | {"pass_rate": 0.25, "sample_count": 4}]


def test_varied_goes_by_the_rewards_within_a_group():
    trained("a", {"x": "1 1.00", "y": "0 0", "z": "0 1"}, {"y": "1 1"})
    run("filter", "a", "--varied", "--out", "kept.jsonl")
    x, z = read("kept.jsonl")
    assert (x["question"], z["question"], x["pass_rate"]) == ("x", "z", 1)
    assert (x["mean_reward"], x["reward_spread"]) == pytest.approx((1.105, 0.03))
    run("filter", "a", "--varied", "--max", "0.9", "--out", "kept.jsonl")
    assert read("kept.jsonl") == [z]


def test_varied_needs_no_verdicts_but_two_samples():
    source = scored("a.jsonl", "a b", "a bb", rubric=length)
    assert "--varied" in run("filter", source, "--out", "kept.jsonl").stderr
    run("filter", source, "--varied", "--out", "kept.jsonl")
    assert [(row["id"], row["pass_rate"]) for row in read("kept.jsonl")] == [("p1", None)]
    lone = scored("b.jsonl", "1", "0")
    assert "no group has two" in run("filter", lone, "--varied", "--out", "kept.jsonl").stderr


@pytest.mark.parametrize(
    ("holder", "left"),
    [("info", {"info": {"level": 3}}), ("response", {})],
    ids=["row's", "reply's"],
)
def test_filter_keeps_the_columns_beside_nested_ones(holder, left):
    own = {"task": {"ask": "One?", "key": "1"}, "prompt": "mine", "gold": "mine"}
    rows = [own | {holder: {"text": answer, "level": 3}} for answer in "01"]
    columns = Columns(response=f"{holder}.text", prompt="task.ask", gold="task.key")
    score_files(save("raw.jsonl", rows), columns=columns, out="a.jsonl")
    run("filter", "a.jsonl", "--out", "kept.jsonl")
    assert read("kept.jsonl") == [own | left | {"pass_rate": 0.5, "sample_count": 2}]


@pytest.mark.parametrize(("end", "kept"), [("--min=1", "p2"), ("--max=0", "p0")])
def test_one_end_of_the_band_may_lie_beyond_the_default_of_the_other(end, kept):
    run("filter", scored("a.jsonl", "0 0", "0 1", "1 1"), end, "--out", "kept.jsonl")
    assert [row["id"] for row in read("kept.jsonl")] == [kept]


def test_what_filter_keeps_of_a_conversation_can_be_trained_on():
    opening = [SYSTEM, {"role": "user", "content": "One?"}]
    chats = [[*opening, {"role": "assistant", "content": answer}] for answer in "01"]
    score_files(save("raw.jsonl", [{"gold": "1", "messages": chats}]), out="a.jsonl")
    run("filter", "a.jsonl", "--out", "kept.jsonl")
    (problem,) = Task(Config(model="", data=Data(prompt="messages"))).problems("kept.jsonl")
    assert problem["prompt"] == opening


@pytest.mark.parametrize("command", [["compare", "a", "a"], ["filter", "a"]])
@pytest.mark.parametrize("out", ["a/metrics.jsonl", "a/run.jsonl", "b/eval/step-000001.jsonl"])
def test_no_file_of_a_run_is_overwritten(command, out):
    trained("a", {"x": "0 1"}), trained("b", {"x": "0 1"})
    before = Path(out).read_bytes()
    assert "belongs to the training run" in run(*command, "--out", out).stderr
    assert Path(out).read_bytes() == before


def test_a_run_with_nothing_to_read_says_why():
    assert "no finished step" in run("filter", trained("a"), "--out", "kept.jsonl").stderr
    Path(trained("b", {"x": "1"}), "eval/step-000001.jsonl").unlink()
    assert "markscheme eval CONFIG --model b" in run("compare", "b", "b").stderr
