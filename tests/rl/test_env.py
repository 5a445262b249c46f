"""Environments with state: what they pay, how they fail, and that each is closed."""

import asyncio
import builtins
import json
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from played import calls, config_for, in_turn, results, rewards
from scripted import error

from markscheme import OutageError, Rubric, SetupError, rl
from markscheme.rewards import Function
from markscheme.scoring import score_files
from markscheme.tools import Tool

CUT = {"message": {"content": "rambling"}, "finish_reason": "length"}


class Guessing(rl.Env):
    if_failed = -0.25

    def reset(self, row):
        if row["prompt"] == "unplayable":
            raise KeyError("no such level")
        return "Guess my number."

    def step(self, message):
        if (said := message["content"]) == "down":
            raise OutageError("no route")
        if int(said) == 7:
            return rl.Step(reward=1, done=True)
        return rl.Step("No.", reward=-0.25)


class AsyncGuessing(Guessing):
    async def reset(self, row):
        return super().reset(row)

    async def step(self, message):
        return super().step(message)


class Stack(rl.Env):
    def reset(self, row):
        self.items = []

    @rl.tool
    def push(self, item: int, wait: float = 0) -> list[int]:
        """Put it on top."""
        time.sleep(wait)
        self.items.append(item)
        return self.items

    @rl.tool
    async def submit(self) -> rl.Step:
        return rl.Step("Thanks.", reward=len(self.items), done=True)


def half(response):
    return 0.5


def says_the_prompt(request):
    return request["messages"][0]["content"]


@pytest.mark.parametrize("kind", [Guessing, AsyncGuessing])
def test_a_steps_reward_counts_for_its_turn_beside_the_rubrics(episodes, kind):
    (row,) = episodes("1", "2", "7", "never said", custom=kind, rubric=half)
    assert row["markscheme"]["turn_rewards"] == [-0.25, -0.25, 1]
    assert (row["stop"], rewards([row])) == ("done", [1.0])
    assert row["markscheme"]["reason"] == "the environment paid 0.5 in all"


@pytest.mark.parametrize("kind", [Guessing, AsyncGuessing])
@pytest.mark.parametrize(
    ("turn", "stop", "reward"),
    [
        ("1", "max_turns", -0.5),
        ("seven", "error", -1),
        (CUT, "max_tokens", -0.5),
        (error(400, "This model's maximum context length is 9 tokens."), "max_length", -0.5),
        ("down", "outage", None),
    ],
)
def test_no_failure_pays_more_than_playing_badly(server, episodes, kind, turn, stop, reward):
    firsts = iter(["1", "7"])
    server.script = lambda request: next(firsts) if len(request["messages"]) == 1 else turn
    rows = episodes(custom=kind, rubric=half, samples=2)
    assert {(row["stop"], *rewards([row])) for row in rows} == {(stop, reward), ("done", 1.5)}


def test_a_run_with_no_environment_has_no_step_rewards(episodes):
    (row,) = episodes("Hello.", rubric=half)
    assert "turn_scores" not in row["markscheme"]
    assert row["markscheme"]["reason"] == "returned 0.5"


def test_a_reset_that_raises_is_not_the_models_fault(episodes, caplog):
    rows = episodes("7", custom=Guessing, rows=[{"prompt": "unplayable"}, {"prompt": "fine"}])
    assert rewards(rows) == [None, 1]
    assert "reset raised KeyError('no such level')" in caplog.text


def test_only_an_environment_that_is_wholly_down_stops_an_eval(episodes, tmp_path):
    assert rewards(episodes("seven", custom=Guessing, samples=40)) == [-1] * 40
    for kept in (40, 3):  # the failed episodes are written only where they replace nothing
        with pytest.raises(SetupError, match="every episode ended in an outage: no route"):
            episodes("down", custom=Guessing, samples=3)
        assert len((tmp_path / "played.jsonl").read_text().splitlines()) == kept
        (tmp_path / "played.jsonl").unlink()


def test_a_failed_call_is_charged_as_the_worst_step(episodes):
    class Costly(Guessing):
        @rl.tool
        def move(self, steps: int):
            return rl.Step("Moved.", reward=-0.25)

    turns = [calls(call) for call in (("move", {"steps": 1}), ("move", {}), ("fly", {}))]
    (row,) = episodes(*turns, "7", custom=Costly)
    assert row["markscheme"]["turn_rewards"] == [-0.25, -0.25, -0.25, 1]


def test_a_call_that_step_has_priced_is_not_charged_again(episodes):
    class Walled(Guessing):
        def step(self, message):
            reply = {"role": "tool", "tool_call_id": "c0", "content": "Error: a wall"}
            return rl.Step(reply, reward=-0.25, done=True)

    rows = [{"prompt": "Go", "tools": [{"name": "walk", "parameters": {}}]}]
    assert rewards(episodes(calls(("walk", {})), custom=Walled, rows=rows)) == [-0.25]


def test_a_failure_that_would_pay_better_is_warned_of(server, episodes, caplog):
    class Careless(Guessing):
        if_failed = 0

    said = iter(["1", "x"])
    server.script = lambda request: next(said)
    with pytest.warns(UserWarning, match="Set if_failed to its worst"):
        episodes(custom=Careless, rubric=lambda response: -5, samples=2, max_turns=1)
    assert "-0.25 is below if_failed" in caplog.text


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_saved_episodes_score_as_they_did(server, model, tmp_path, suffix):
    class Echo(Guessing):
        def reset(self, row):
            return row["prompt"]

    server.script = lambda request: CUT if (said := says_the_prompt(request)) == "cut" else said
    rows = [{"prompt": said} for said in ("7", "1", "seven", "down", "cut")]
    config = config_for(rows, half, custom=Echo, max_turns=2)
    rl.evaluate(config, model(cache=False), tmp_path / f"played.{suffix}")
    score_files(tmp_path / f"played.{suffix}", rubric=Rubric(half), out=tmp_path / "a.jsonl")
    again = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert rewards(again) == [1.5, 0, -0.5, None, 0]


def test_methods_are_tools_and_one_turns_calls_run_in_order(server, episodes):
    pushes = calls(
        ("push", {"item": 1, "wait": 0.1}), ("push", {"item": "x"}), ("push", {"item": 2})
    )
    (row,) = episodes(pushes, calls(("submit", {}), ("push", {"item": 3})), custom=Stack)
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["push", "submit"]
    first, bad, second, submitted, unrun = results(row)
    assert (first, second, submitted) == (("[1]", False), ("[1, 2]", False), ("Thanks.", False))
    assert bad[1]
    assert bad[0].startswith("Error: item: Input should be a valid integer")
    assert unrun == (None, False)
    assert row["markscheme"]["turn_rewards"] == [0, 2]


def test_whether_a_call_failed_is_recorded_and_not_guessed(episodes):
    def define(word: str):
        return {"error": "Error: a mistake."}[word]

    (row,) = episodes(calls(*(("define", {"word": w}) for w in ("error", "x"))), "", tools=[define])
    assert [failed for _, failed in results(row)] == [False, True]


async def by_a_tool(env):
    return (await env.call_tool("sql", query="SELECT sum(n) FROM t"))[0][0]


def directly(env):
    return env.db.execute("SELECT sum(n) FROM t").fetchone()[0]


@pytest.mark.parametrize("total", [by_a_tool, directly, Function(directly, timeout=30)])
def test_a_reward_reads_the_final_state_before_it_is_closed(episodes, total):
    class Table(rl.Env):
        def __init__(self):
            self.db = sqlite3.connect(":memory:")  # only its own thread may use it
            self.db.execute("CREATE TABLE t (n)")

        @rl.tool
        def sql(self, query: str):
            return self.db.execute(query).fetchall()

        def close(self):
            closed.append(self.db.close())

    closed, insert = [], calls(("sql", {"query": "INSERT INTO t VALUES (2)"}))
    rows = episodes(insert, insert, "Done.", custom=Table, rubric=total, samples=3)
    assert (rewards(rows), len(closed)) == ([4, 4, 4], 3)
    assert "env" not in rows[0]


def test_a_late_call_is_stopped_before_the_next_one_runs(episodes):
    class Spinning(Stack):
        @rl.tool
        def spin(self):
            try:
                while True:
                    time.sleep(0.01)
            finally:
                self.items.append(0)

    turn = calls(("spin", {}), ("push", {"item": 1}))
    (row,) = episodes(turn, "", custom=Spinning, tool_timeout=0.3)
    assert results(row) == [("Error: no result within 0.3 s", True), ("[0, 1]", False)]


def test_a_call_that_cannot_be_stopped_ends_its_episode(episodes):
    class Blocked(Stack):
        @rl.tool
        def block(self):
            time.sleep(10)

    turn = calls(("block", {}), ("push", {"item": 1}))
    (row,) = episodes(turn, custom=Blocked, tool_timeout=0.2, rubric=half)
    assert (row["stop"], rewards([row]), results(row)) == ("error", [0], [(None, False)] * 2)


@pytest.mark.parametrize("said", ["KeyboardInterrupt", "BaseException", "SystemExit", "\ud800"])
def test_nothing_that_a_tool_is_made_to_do_ends_the_run(episodes, said):
    def run(_id: str, json: int = 0):
        raise getattr(builtins, _id, ValueError)(_id)

    (row,) = episodes(calls(("run", {"_id": said, "json": 1})), "", tools=[run])
    ((result, failed),) = results(row)
    assert (row["stop"], failed, said in result) == ("done", True, True)


def test_columns_are_each_episodes_own_and_are_saved_as_they_were_scored(episodes):
    class Board(rl.Env):
        columns, stop = {"moves": []}, "END"

        def step(self, message):
            self.columns["moves"].append(message["content"])
            self.columns["board"] = {(0, 1): "x"}

        def close(self):
            self.columns["moves"].clear()

    rows = episodes("Dig END now", custom=Board, rubric=lambda moves: len(moves), samples=3)
    assert [(row["moves"], row["board"]) for row in rows] == [(["Dig END"], {"(0, 1)": "x"})] * 3
    assert rewards(rows) == [1, 1, 1]


def test_a_step_that_hangs_costs_its_episode(server, episodes):
    class Hanging(Guessing):
        def reset(self, row):
            return row["prompt"]

        async def step(self, message):
            await asyncio.sleep(0 if message["content"] == "7" else 1000)
            return super().step(message)

    server.script = says_the_prompt
    rows = episodes(custom=Hanging, rows=[{"prompt": "7"}, {"prompt": "8"}], step_timeout=0.5)
    assert [(row["stop"], *rewards([row])) for row in rows] == [("done", 1), ("error", -1)]


def test_a_rows_tools_are_chosen_by_name(server, episodes):
    turn = calls(("push", {"item": 1}), ("calculator", {"expression": "1+1"}))
    rows = [{"prompt": "Go", "tools": ["calculator"]}]
    (row,) = episodes(turn, "", custom=Stack, tools=["calculator"], rows=rows)
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["calculator"]
    assert [failed for _, failed in results(row)] == [True, False]


@pytest.mark.parametrize("listed", ["calculator, ruler", [{"name": "ruler", "parameters": {}}]])
def test_a_rows_tool_that_nothing_can_run_is_left_out(server, episodes, caplog, listed):
    episodes("", tools=["calculator"], rows=[{"prompt": "Go", "tools": listed}])
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["calculator"]
    assert "ruler is not offered" in caplog.text


@pytest.mark.parametrize(
    ("pack", "whole", "number"), [(list, "object", "integer"), (json.dumps, "dict", "int")]
)
def test_a_rows_own_tools_are_checked_and_simulated(episodes, pack, whole, number):
    class Simulator(rl.Env):
        def simulate(self, name, arguments):
            return {name: arguments["days"] + 1}

    schema = {"type": whole, "properties": {"days": {"type": number}}, "required": ["days"]}
    tools = pack([{"type": "function", "function": {"name": "forecast", "parameters": schema}}])
    turn = calls(("forecast", {"days": 2}), ("forecast", {}))
    (row,) = episodes(turn, "", custom=Simulator, rows=[{"prompt": "Go", "tools": tools}])
    assert results(row) == [
        ('{"forecast": 3}', False),
        ("Error: 'days' is a required property", True),
    ]


def test_a_broken_schema_shows_before_the_model_can_call_it(episodes):
    broken = {"properties": {"x": {"minimum": "one"}}}
    with pytest.raises(SetupError, match="the schema of the tool f is not valid"):
        Tool("f", "", broken, print)
    rows = [{"prompt": "Go", "tools": [{"name": "f", "parameters": own}]} for own in (broken, {})]
    assert rewards(episodes("7", custom=Guessing, rows=rows)) == [None, 1]


def test_a_class_that_is_no_env_runs_its_own_tools(server, episodes):
    class Plain:
        tools = ({"type": "function", "function": {"name": "look", "parameters": {}}},)

        def reset(self, row):
            return "Look."

        def step(self, message):
            made = message.get("tool_calls") or ()
            return [{"role": "tool", "tool_call_id": c["id"], "content": "A door."} for c in made]

    (row,) = episodes(calls(("look", {})), "Done.", custom=Plain, rubric=half)
    assert server.requests[0]["tools"] == list(Plain.tools)
    assert (results(row), rewards([row])) == ([("A door.", False)], [0.5])


@pytest.mark.parametrize("max_live", [256, 16])
def test_episodes_share_no_state_and_only_so_many_are_live(episodes, max_live):
    live, peaks, closed = set(), [], Counter()
    together = threading.Barrier(max_live, timeout=60)

    class Counted(Stack):
        def reset(self, row):
            self.items = row["items"]
            live.add(self)
            peaks.append(len(live))
            together.wait()

        def close(self):
            live.remove(self)
            closed[self] += 1

    def own(env, items):
        return env.items == [*items, 1, 2] and env in live

    rows = [{"prompt": "Go", "items": [n]} for n in range(32)]
    turns = [calls(("push", {"item": n})) for n in (1, 2)]
    played = episodes(
        *turns, "", custom=Counted, rubric=own, rows=rows, samples=8, max_live=max_live
    )
    assert rewards(played) == [1] * 256
    assert (max(peaks), list(closed.values())) == (max_live, [1] * 256)


def test_a_close_that_raises_costs_nothing_and_the_folder_goes(episodes, caplog):
    class Untidy(Guessing):
        def close(self):
            (self.folder / "notes").write_text("left behind")
            folders.append(self.folder)
            raise OSError("busy")

    folders = []
    assert rewards(episodes("7", custom=Untidy, samples=2)) == [1, 1]
    assert len(set(folders)) == 2
    assert not any(map(Path.exists, folders))
    assert "did not close" in caplog.text


INTERRUPTED = """
import asyncio, os, time, uuid
from markscheme import rl

ROWS = [{"prompt": "Go"}] * 40

def log(event, env):
    os.write(1, f"{event} {env.name}\\n".encode())

class Sync(rl.Env):
    def reset(self, row):
        self.name = uuid.uuid4()

    def step(self, message):
        log("step", self)
        while True:
            time.sleep(0.1)

    def close(self):
        log("close", self)

class Async(Sync):
    async def step(self, message):
        log("step", self)
        await asyncio.sleep(1000)

    async def close(self):
        await asyncio.sleep(0.2)
        log("close", self)
"""


@pytest.mark.parametrize(
    ("kind", "sent"), [("Sync", signal.SIGINT), ("Async", signal.SIGINT), ("Sync", signal.SIGTERM)]
)
def test_ctrl_c_closes_each_live_environment_once(server, tmp_path, kind, sent):
    (tmp_path / "stuck.py").write_text(INTERRUPTED)
    (tmp_path / "run.toml").write_text(
        'model = "m"\nrubric = "steps"\ndata.eval = "stuck:ROWS"\nlogging.eval_samples = 8\n'
        f'environment = {{ custom = "stuck:{kind}", max_live = 256 }}'
    )
    command = [sys.executable, "-m", "markscheme", "eval", "run.toml", "--url", server.url]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        stepping = [process.stdout.readline().split()[1] for _ in range(256)]
        process.send_signal(sent)
        after = process.communicate(timeout=60)[0].splitlines()
    assert process.returncode == 128 + sent
    assert sorted(after) == sorted(f"close {name}" for name in stepping)


def test_the_game_example_and_what_eval_shows_of_it(server):
    from typer.testing import CliRunner

    from markscheme.cli import app

    def walk(request):
        ways = {"north": "south", "south": "north", "east": "west", "west": "east"}
        return ways[request["messages"][-1]["content"].split()[3].strip(",")]

    command = [
        "eval",
        str(Path(__file__).parents[2] / "examples/treasure.toml"),
        "--url",
        server.url,
    ]
    server.script = walk
    summary = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert summary["episodes"]["stops"]["done"] == 48
    assert summary["mean_reward"] == pytest.approx(1 + 0.25 * (summary["episodes"]["turns"] - 1))
    server.script = in_turn("dig")
    shown = " ".join(CliRunner().invoke(app, command).stdout.split())
    assert "used a tool 0.0%" in shown
    assert "mean turns 4.00 stopped by max_turns 48" in shown
