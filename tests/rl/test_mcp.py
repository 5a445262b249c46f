"""Tools from real MCP servers, over stdio and over HTTP on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from patience import eventually
from played import calls, in_turn, results, rewards, saved
from scripted import verdict

from markscheme import SetupError, load_rubric, rl
from markscheme.tools import McpServer

NOTES = (sys.executable, str(Path(__file__).parents[1] / "notes_server.py"))
TIME = McpServer(command=("mcp-server-time", "--local-timezone", "UTC"))
TO_TOKYO = {"source_timezone": "UTC", "time": "03:00", "target_timezone": "Asia/Tokyo"}


def servers():
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(name in str(child.cmdline()) for name in ("_server.py", "mcp-server-time")):
                found.append(child)
    return found


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = servers()
    yield
    assert servers() == before


class Http:
    def __init__(self, *options):
        self.options = options
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.server = McpServer(url=f"http://127.0.0.1:{self.port}/mcp")
        self.start()

    def start(self):
        self.process = subprocess.Popen([*NOTES, str(self.port), *self.options])
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def http(request):
    yield (running := Http(*getattr(request, "param", ())))
    running.kill()


def one(response):
    return 1


def test_the_time_server_serves_an_eval(server, episodes):
    turn = calls(
        ("convert_time", TO_TOKYO),
        ("convert_time", {"time": "03:00"}),
        ("convert_time", {**TO_TOKYO, "target_timezone": "Mars"}),
    )
    for row in episodes(turn, "Noon.", mcp=[TIME], samples=4):
        right, incomplete, unknown = results(row)
        assert "T12:00:00+09:00" in right[0]
        assert not right[1]
        assert incomplete == ("Error: 'source_timezone' is a required property", True)
        assert "Mars" in unknown[0]
        assert unknown[1]
    offered = [tool["function"]["name"] for tool in server.requests[0]["tools"]]
    assert offered == ["get_current_time", "convert_time"]


def test_a_server_over_http_serves_an_eval(http, episodes):
    turn = calls(
        ("add", {"note": ""}),
        ("wait", {"seconds": 60}),
        ("add", {"note": "\ud800"}),
        ("add", {"note": "ab", "times": 1_000_000}),
    )
    (row,) = episodes(turn, "", mcp=[http.server], tool_timeout=5, max_result_chars=80)
    empty, late, unsendable, long = results(row)
    assert empty[0].endswith("a note cannot be empty")
    assert empty[1]
    assert late == ("Error: no result within 5 s", True)
    assert unsendable[1]
    assert long == (("ab " * 30)[:80], False)


def test_a_server_serves_a_training_step(tiny, tmp_path):
    def turns(zone):
        said = ["Time?", f"<get_current_time>{zone}</get_current_time>"]
        return [
            {"role": r, "content": text}
            for r, text in zip(("user", "assistant"), said, strict=False)
        ]

    def knows_the_time(episode):
        return float("Asia/Tokyo" in str(episode.turns[0].calls[:1]))

    examples = [{"messages": turns(zone)} for zone in ("UTC", "Asia/Tokyo")]
    clock = McpServer(command=TIME.command, tools=["get_current_time"])
    config = rl.Config(
        model=tiny,
        data=rl.Data(train=[{"prompt": "Time?"}]),
        rubric=knows_the_time,
        environment=rl.Environment(
            mcp=[clock], tool_format="tags", system="Go", max_turns=1, max_tokens=60
        ),
        warm_up=rl.WarmUp(data=examples, steps=150, batch_size=2, learning_rate=1e-2),
        learning=rl.Learning(steps=1, problems=1, samples=16),
    )
    steps = []
    rl.train(config, tmp_path, lambda _, metrics: steps.append(metrics))
    rows = saved(tmp_path / "rollouts/step-000001.jsonl")
    assert any('"is_dst"' in result for row in rows for result, _ in results(row))
    assert steps[-1]["grad_norm"] > 0


@pytest.mark.parametrize("per_episode", [False, True])
def test_state_is_shared_unless_each_episode_has_its_own_server(episodes, per_episode):
    notes = McpServer(command=NOTES, per_episode=per_episode)
    rows = episodes(calls(("add", {"note": "a"})), "", mcp=[notes], samples=2)
    assert {results(row)[0][0] for row in rows} == ({"a"} if per_episode else {"a", "a a"})


@pytest.mark.parametrize("http", [["stateless"]], indirect=True)
def test_a_url_with_no_sessions_cannot_be_each_episodes_own(http, episodes):
    turns = calls(("add", {"note": "a"})), ""
    assert results(*episodes(*turns, mcp=[http.server])) == [("a", False)]
    with pytest.raises(SetupError, match="it keeps no sessions"):
        episodes(*turns, mcp=[McpServer(url=http.server.url, per_episode=True)])


def test_a_server_works_in_its_episodes_folder(episodes):
    def kept(env):
        return len((env.folder / "notes").read_text())

    notes = McpServer(command=NOTES, per_episode=True, env={"NOTES": "{folder}/notes"})
    assert rewards(episodes(calls(("save", {"text": "abc"})), "", mcp=[notes], rubric=kept)) == [3]


@pytest.mark.parametrize("when", ["between calls", "in a call"])
@pytest.mark.parametrize("kind", ["shared", "per episode", "http"])
def test_a_killed_server_costs_only_the_episodes_that_used_it(
    request, server, episodes, kind, when
):
    http = request.getfixturevalue("http") if kind == "http" else None
    notes = http.server if http else McpServer(command=NOTES, per_episode=kind == "per episode")
    killer = threading.Timer(0.5, lambda: kill(server.victim))

    def kill(pid):
        psutil.Process(pid).kill()
        if http:
            http.kill()
            http.start()

    def script(asked):
        first, *later = asked["messages"]
        if not later:
            return calls(("pid", {}))
        if first["content"] != "doomed" or len(later) > 2:
            return "Done."
        server.victim = int(later[-1]["content"])
        if when == "in a call":
            killer.start()
        else:
            kill(server.victim)
        return calls(("wait", {"seconds": 20}))

    server.script = script
    rows = [{"prompt": prompt} for prompt in ("doomed", "after")]
    played = episodes(mcp=[notes], custom=rl.Env, max_live=1, rows=rows, rubric=one)
    if when == "in a call":
        killer.join()
    assert [row["stop"] for row in played] == ["outage", "done"]
    assert rewards(played) == [None, 1]
    assert results(played[0]) == [(str(server.victim), False), (None, False)]
    assert results(played[1]) != [(str(server.victim), False)]


def test_waiting_for_a_busy_server_is_not_a_calls_time(episodes):
    notes = McpServer(command=NOTES)
    rows = episodes(
        calls(("block", {"seconds": 0.4})), "", mcp=[notes], samples=8, tool_timeout=1.5
    )
    assert list(map(results, rows)) == [[("done", False)]] * 8


@pytest.mark.parametrize(("first", "bystander"), [("block", "outage"), ("wait", "error")])
def test_blocking_a_server_is_no_escape_and_who_comes_later_is_not_blamed(
    server, episodes, tmp_path, first, bystander
):
    connected = threading.Barrier(2, timeout=60)

    def script(asked):
        prompt, *later = asked["messages"]
        if len(later) != 2:
            return "Done." if later else calls(("pid", {}))
        connected.wait()
        if prompt["content"] != first:
            assert eventually((tmp_path / first).exists)
        return calls((prompt["content"], {"seconds": 60}))

    server.script, rows = script, [{"prompt": "block"}, {"prompt": "wait"}]
    notes = McpServer(command=(*NOTES, "stdio", "--key=secret"), env={"BEGUN": str(tmp_path)})
    played = episodes(mcp=[notes], rows=rows, rubric=one, tool_timeout=3)
    assert ([row["stop"] for row in played], rewards(played)[0]) == (["error", bystander], 0)
    assert "secret" not in str(played)


def test_a_schema_that_we_cannot_check_is_left_to_the_server(episodes):
    turn = calls(("spell", {"word": "né"}), ("spell", {"word": "1"}))
    right, wrong = results(*episodes(turn, "", mcp=[McpServer(command=NOTES)]))
    assert (right, wrong[1]) == (("n é", False), True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": ["no-such-server"]}, "No such file"),
        ({"command": [sys.executable, "-c", "exit('needs a key')"]}, "\nneeds a key"),
        ({"command": ["sleep", "60"], "start_timeout": 0.5}, "no reply within 0.5 s"),
        ({"command": NOTES, "tools": ["ad"]}, "has no tool 'ad'. Did you mean 'add'"),
        ({"command": NOTES, "env": {"KEY": "$NOT_SET"}}, "variable 'NOT_SET'"),
        ({"url": "http://127.0.0.1:1", "headers": {"Key": "a\nb"}}, "header Key has a character"),
    ],
)
def test_a_server_that_cannot_start_stops_the_run_with_the_cause(server, episodes, settings, cause):
    with pytest.raises(SetupError, match=cause):
        episodes("", mcp=[McpServer(**settings)])
    assert not server.requests


def test_a_judge_takes_the_same_tools(http, server, tmp_path):
    (tmp_path / "rubric.toml").write_text(
        f'[[reward]]\ntype = "checklist_judge"\ncriteria = ["It is kept."]\n'
        f'model = {{ name = "m", url = "{server.url}" }}\n'
        f'tools = ["calculator", {{ url = "{http.server.url}", tools = ["add"] }}]'
    )
    server.script = in_turn(calls(("add", {"note": "a", "times": 2})), verdict("yes"))
    assert load_rubric(tmp_path / "rubric.toml").score("It is.").reward == 1
    assert [t["function"]["name"] for t in server.requests[0]["tools"]] == ["calculator", "add"]
    assert "a a" in server.requests[1]["messages"][-1]["content"]


def test_the_bank_example_is_scored_on_its_final_state(server, model):
    def script(asked):
        if len(messages := asked["messages"]) != 3:
            return calls(("balances", {})) if len(messages) == 1 else "All done."
        balances = json.loads(messages[-1]["content"])
        poor, rich = sorted(balances, key=balances.get)
        amount = (balances[rich] - balances[poor]) // 2 - next(mistakes)
        return calls(("transfer", {"source": rich, "target": poor, "amount": amount}))

    server.script, mistakes = script, iter([0, 1])
    toml = Path(__file__).parents[2] / "examples/bank.toml"
    summary = rl.evaluate(rl.load_config(toml, "logging.eval_problems=2"), model(cache=False))
    assert (summary["accuracy"], summary["episodes"]["calls"]) == (0.5, 2)
