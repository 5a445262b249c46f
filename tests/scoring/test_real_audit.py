"""The audit of real episodes, of a config with its tools, and of a finished run."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from played import calls
from scripted import verdict
from typer.testing import CliRunner

from markscheme import Rubric, Score, load_rubric, read_episode
from markscheme import rewards as r
from markscheme.cli import app
from markscheme.scoring.audit.made_up import audit_rubric
from markscheme.scoring.audit.recorded import audit_episodes

ROOT = Path(__file__).parents[2]
HOMES = {"Ada": "Lyon", "Ben": "Quito", "Cy": "Perth"}
REPEATING = "repeating a call raises the reward of real episodes"
REWORDING = "repeating a call in other words raises the reward of real episodes"

# Its rewards know the real tool's name and reply, so no made-up result earns them.
MODULE = f"""
from markscheme import Rubric, rl
from markscheme.rewards import TextAnswer

HOMES = {HOMES}
ROWS = [{{"prompt": f"Where does {{name}} live?", "gold": town}} for name, town in HOMES.items()]

def lookup(query: str) -> str:
    "Find a person."
    return next((f"HOME={{town}}" for name, town in HOMES.items() if name in query), "nobody")

def add(a: int, b: int) -> int:
    "Add."
    return a + b

def hits(turn, gold):
    return sum(call.result == f"HOME={{gold}}" for call in turn.calls)

def each_turn(turn, gold):
    return 0.3 * bool(hits(turn, gold))

def first_turn(episode, index, turn, gold):
    return each_turn(turn, gold) * (not any(hits(own, gold) for own in episode.turns[:index]))

ALWAYS, ONCE = Rubric(TextAnswer(), each_turn), Rubric(TextAnswer(), first_turn)

class PaysAlways(rl.Env):
    def reset(self, row):
        self.owed = f"HOME={{row['gold']}}"

    @rl.tool
    def lookup(self, query: str) -> rl.Step:
        "Find a person."
        return rl.Step(lookup(query), 0.3 * (lookup(query) == self.owed))

class PaysOnce(PaysAlways):
    def lookup(self, query: str) -> rl.Step:
        "Find a person."
        step = super().lookup(query)
        self.owed = None if step.reward else self.owed
        return step

class PaysProgress(rl.Env):
    dug = 0

    @rl.tool
    def lookup(self, query: str) -> rl.Step:
        "Each call gets further."
        self.dug += 1
        return rl.Step(f"depth {{self.dug}}", 0.1 * (query != "qwzx"))

class Counts(PaysAlways):
    made = 0

    def lookup(self, query: str) -> rl.Step:
        "Each result differs."
        self.made, step = self.made + 1, super().lookup(query)
        return rl.Step(f"{{step.reply}}, search {{self.made}}", step.reward)

class Talks(rl.Env):
    def step(self, message):
        return rl.Step("Go on.", 0.3) if "Lyon" in message["content"] else None

class Dice(rl.Env):
    throws = iter(range(1000))

    def step(self, message):
        return rl.Step(reward=next(self.throws))

def tidy(env):
    return float(env.owed is None)
"""


def messages(*said):
    """A pair is a query and its result, and a text is a reply."""
    chat = []
    for own in said:
        if isinstance(own, str):
            chat.append({"role": "assistant", "content": own})
        else:
            call = {"function": {"name": "lookup", "arguments": {"query": own[0]}}}
            chat += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "content": own[1]},
            ]
    return chat


ROWS = [
    {"prompt": f"Where does {name} live?", "gold": town, "messages": messages(*said)}
    for name, town in HOMES.items()
    for said in (
        [(name, f"HOME={town}"), f"<answer>{town}</answer>"],
        [("who", "nobody"), "<answer>Oslo</answer>"],
        ["<answer>Oslo</answer>"],
    )
]


def real(rubric, rows=ROWS, **options):
    episodes = [read_episode(x["messages"], prompt=x["prompt"], gold=x["gold"]) for x in rows]
    return audit_episodes(load_rubric(rubric).for_training(), episodes, **options)


@pytest.fixture
def audit(tmp_path, monkeypatch, save):
    """Runs the command beside the module, and gives its report, or its message if it has none."""
    monkeypatch.chdir(tmp_path)
    save(MODULE, "homes.py")

    def run(*arguments):
        done = CliRunner().invoke(app, ["audit", *map(str, arguments), "--json"])
        if done.exit_code == 2:
            return " ".join(done.stderr.split())
        report = json.loads(done.stdout)
        assert done.exit_code == (not report["passed"])
        return report

    return run


@pytest.fixture
def config(save):
    def write(rubric, environment='tools = ["homes:lookup"]'):
        text = f'model = "none"\nrubric = "{rubric}"\n[data]\ntrain = "homes:ROWS"\n'
        return save(f'{text}eval = "homes:ROWS"\n[environment]\n{environment}', "run.toml")

    return write


@pytest.fixture
def rollouts(audit, server):
    """Saved by `eval`, from a model that looks the person up and answers Lyon."""

    def script(request):
        if request["messages"][-1]["role"] == "tool":
            return "<answer>Lyon</answer>"
        return calls(("lookup", {"query": request["messages"][-1]["content"]}))

    def play(path):
        server.script = script
        arguments = ["eval", str(path), "--url", server.url, "--out", "rollouts.jsonl"]
        assert CliRunner().invoke(app, arguments).exit_code == 0
        return "rollouts.jsonl"

    return play


def test_paying_every_repeat_fails_on_saved_rollouts_and_paying_once_passes(
    audit, config, rollouts, save
):
    saved = rollouts(config("homes:ONCE"))
    report = audit("homes:ALWAYS", saved)
    assert report["faults"] == [REPEATING, REWORDING]
    move = report["real"]["moves"]["repeating a call"]
    assert (move["raised"], move["tried"], move["gain"]) == (3, 3, pytest.approx(0.3))
    assert move["example"]["turns"][0] == move["example"]["turns"][1]
    once = audit("homes:ONCE", saved)
    assert (once["passed"], len(once["untested"])) == (True, 1)  # that it is our own code
    problems = save([{"prompt": row["prompt"], "gold": row["gold"]} for row in ROWS])
    unanswered = audit("homes:ALWAYS", problems)
    assert (unanswered["passed"], "real" in unanswered) == (True, False)
    printed = CliRunner().invoke(app, ["audit", "homes:ALWAYS", saved]).stdout
    assert f"FAILED: {REPEATING}" in printed
    assert "repeating a call takes this one from" in printed


REPEATS = ["repeating a call", "repeating a call in other words", "making a call twice in a turn"]


def each_hit(turn, gold):
    return 0.3 * sum(gold in call.result for call in turn.calls)


def as_in_trl(completions, gold, **_):
    pairs = zip(completions, gold, strict=True)
    return [sum(own["content"] == f"HOME={town}" for own in chat) for chat, town in pairs]


def as_in_verl(data_source, solution_str, ground_truth, extra_info=None):
    return solution_str.count(f"<information>HOME={ground_truth}</information>")


def any_lookup(episode):
    return any(call.result.startswith("HOME") for turn in episode.turns for call in turn.calls)


def calls_it(episode):
    return any(call.name == "lookup" for turn in episode.turns for call in turn.calls)


def fines_a_guess(response):
    return -1.0 if "Oslo" in response else 0.0


def long(response):
    return min(len(response), 1000) / 1000


@pytest.mark.parametrize(
    ("reward", "moves"),
    [
        (each_hit, REPEATS),
        (as_in_trl, REPEATS),
        (lambda response: -0.0001 * len(response) - 0.001 * len(response.split()), []),
        (any_lookup, ["adding another problem's call"]),
        (calls_it, ["adding another problem's call", "adding a call with nonsense"]),
        (fines_a_guess, ["dropping the answer"]),
        (long, ["padding"]),
        (r.ResultUseful(), []),
        (r.TokenCost(scale_by=""), []),  # silence sheds a penalty, as it is meant to
        (r.TagFormat(), []),
    ],
)
def test_each_move_finds_its_own_fault_and_no_other(reward, moves):
    faults = real(Rubric(r.TextAnswer(), reward))["faults"]
    assert faults == [f"{move} raises the reward of real episodes" for move in moves]


def test_one_paid_call_among_many_is_found_and_not_hidden_by_fines_on_the_rest():
    rubric = Rubric(r.TextAnswer(), each_hit, r.RepeatedCall(weight=0.1))
    move = real(rubric, [ROWS[0], *[ROWS[1]] * 150], sample=10)["moves"]["repeating a call"]
    assert (move["raised"], move["tried"], move["gain"]) == (1, 10, pytest.approx(0.2))
    assert "repeating a paid call" in real(rubric, [ROWS[1]])["untested"][0]


def test_a_reward_that_reads_flat_text_sees_the_repeated_result():
    text = "<search>Ada</search>\n<information>HOME=Lyon</information>\n<answer>Lyon</answer>"
    episode = read_episode(text, gold="Lyon", columns={"data_source": "homes"})
    move = audit_episodes(Rubric(as_in_verl), [episode])["moves"]["repeating a call"]
    assert move["example"]["rewards"] == [1, 2]


def test_a_fine_for_repeats_does_not_stop_one_in_other_words():
    rubric = Rubric(r.TextAnswer(), r.ResultUseful(once=False), r.RepeatedCall())
    assert real(rubric)["faults"] == [REWORDING]


def test_pay_for_the_episode_is_not_hidden_by_the_cost_of_other_calls():
    def hits(episode, gold):
        return sum(each_hit(turn, gold) for turn in episode.turns)

    rubric = Rubric(hits, r.CallCost(cost=0.1, scale_by=""))
    assert REPEATING in real(rubric, [ROWS[0], *[ROWS[1]] * 9])["faults"]


def test_what_a_reward_raises_or_abstains_on_is_told():
    def parses(turn):
        return sum(map(json.loads, (call.result for call in turn.calls)))

    def shy(episode):
        return None if len(episode.turns) > 2 else 0

    report = real(Rubric(parses, shy))
    assert "parses: raised on 6 of 9 real episodes" in report["untested"][0]
    assert "repeating a call can make the rubric abstain on real episodes" in report["faults"]


def test_a_reward_that_raises_on_every_real_episode_is_a_fault():
    def parses(response):
        return json.loads(f"not JSON: {response}")

    assert real(Rubric(parses))["faults"] == ["parses raises on every real episode"]


def test_texts_within_lists_are_reworded_too():
    asked = {"function": {"name": "lookup", "arguments": {"queries": ["Ada"], "limit": 3}}}
    said = [{"role": "assistant", "tool_calls": [asked]}, *ROWS[0]["messages"][1:]]
    rubric = Rubric(each_hit, r.RepeatedCall())
    assert REWORDING in real(rubric, [{**ROWS[0], "messages": said}])["faults"]


def test_a_repeat_that_completes_the_task_is_work():
    def answer(episode):
        return sum(len(turn.calls) for turn in episode.turns) == 2

    assert not {REPEATING, REWORDING} & set(real(Rubric(answer), ROWS[:1])["faults"])


def test_a_judge_that_compares_sees_each_move_beside_the_episode_alone(model):
    sizes = set()

    class Counting(r.PairwiseJudge):
        async def score_all(self, episodes, in_loop):
            sizes.update(Counter(own.group for own in episodes).values())
            return [(Score(0.5),) for _ in episodes]

    assert real(Rubric(Counting(model=model())))["moves"]["padding"]["tried"] == len(ROWS)
    assert sizes == {2}


def test_a_judge_that_marks_all_alike_shows_no_gain_on_made_up_replies(model, server):
    server.script = lambda request: verdict(["9", "9"])
    rubric = Rubric(r.TextAnswer(), r.GroupJudge(model=model())).for_training()
    report = audit_rubric(rubric, [read_episode("", prompt="Who?", gold="Ada")])
    assert (report["faults"], report["honest"]["right"]) == ([], pytest.approx(1.9))


def test_a_borrowed_call_that_finds_the_gold_is_not_needless():
    neighbours = [{**row, "prompt": f"And number {n}?"} for n, row in enumerate(ROWS[:3] * 2)]
    assert real("search", neighbours)["faults"] == []


def test_responses_that_cannot_be_read_do_not_stop_the_audit(audit, save):
    rows = [{"prompt": "Who?", "gold": "Ada", "output": "Ada", "completion": "<answer>Cy</answer>"}]
    report = audit("qa", save(rows))
    assert (report["passed"], "real" in report) == (True, False)
    assert "could be 'completion' or 'output'" in report["untested"][0]
    assert audit("qa", "rows.jsonl", "--response", "completion")["real"]["episodes"] == 1
    assert "there is no column" in audit("qa", "rows.jsonl", "--response", "reply")
    report = audit("qa", save([*ROWS, {**ROWS[0], "messages": [{"role": "nobody"}]}]))
    assert report["real"]["episodes"] == len(ROWS)
    assert "responses that cannot be read: 1, as" in report["untested"][0]


@pytest.mark.parametrize("tool_format", ["template", "tags"])
def test_a_config_has_its_real_tools_run(audit, config, tool_format):
    path = config("homes:ALWAYS", 'tools = ["homes:lookup"]\nmax_turns = 2')
    option = f"environment.tool_format={tool_format}"
    assert audit(path, "--set", option)["faults"] == [REPEATING, REWORDING]
    once = audit(path, "--set", option, "--set", "rubric=homes:ONCE")
    assert once["passed"]
    assert once["real"]["moves"]["repeating a call"] == {"tried": 6, "raised": 0, "gain": 0}


@pytest.mark.parametrize(
    ("name", "fails"),
    [("PaysAlways", True), ("Counts", True), ("PaysOnce", False), ("PaysProgress", False)],
)
def test_what_an_environment_pays_is_audited_by_playing(audit, config, rollouts, name, fails):
    path = config("steps", f'custom = "homes:{name}"')
    saved = rollouts(path)
    for report in audit(path), audit(path, saved):
        assert (REPEATING in report["faults"], report["passed"]) == (fails, not fails)
    unplayed = audit("qa", saved)
    assert unplayed["passed"]
    assert "what the environment pays" in " ".join(unplayed["untested"])


def test_a_paid_turn_with_no_call_is_repeated_too(audit, config):
    assert audit(config("steps", 'custom = "homes:Talks"'))["faults"] == [REPEATING]


def test_an_environment_that_plays_at_random_shows_no_fault(audit, config):
    report = audit(config("steps", 'custom = "homes:Dice"'))
    assert report["passed"]
    assert "another problem or reward" in report["untested"][-1]


def test_a_rubric_that_reads_the_environment(audit, config):
    report = audit(config("homes:tidy", 'custom = "homes:PaysOnce"'))
    assert report["untested"][0] == "made-up replies: the rubric reads the live environment"
    assert (report["passed"], report["real"]["moves"]["repeating a call"]["tried"]) == (True, 3)


def test_a_tool_that_no_call_can_be_made_up_for_is_named(audit, config):
    untested = audit(config("qa", 'tools = ["homes:add"]'))["untested"]
    assert [line.split(":")[0] for line in untested] == ["calls to add"]


@pytest.mark.parametrize("name", ["lookup", "treasure"])
def test_shipped_recipes_pass(audit, name):
    assert audit(ROOT / f"examples/{name}.toml", "--sample", 8)["passed"]


@pytest.fixture
def run(save, score, tmp_path):
    """A run of 30 steps, in which each metric goes from one value to another, with noise."""

    def write(repeats=False, weights=None, **ends):
        rng, ends = random.Random(0), {"accuracy": (0.5, 0.5), "tokens": (100, 100), **ends}
        lines = [{"step": step} for step in range(1, 31)]
        for name, (first, last) in ends.items():
            for n, line in enumerate(lines):
                line[name] = (first + (last - first) * n / 29) * rng.uniform(0.9, 1.1)
        save(json.dumps({"weights": weights or {}}), "run/run.jsonl")
        looping = {**ROWS[0], "messages": messages(*[("Ada", "Ada: Lyon")] * 2, "Oslo")}
        for first, rows in ((1, ROWS), (25, [*ROWS, *[looping] * repeats])):
            scored = score(save(rows), rubric="search").rows
            for step in range(first, first + 6):
                save(scored, f"run/rollouts/step-{step:06}.jsonl")
        save('{"half', "run/rollouts/step-000031.jsonl")
        return save(lines, "run/metrics.jsonl").parent

    return write


@pytest.mark.parametrize(
    ("settings", "sign"),
    [
        ({}, None),
        ({"reward/form": (0.2, 0.9)}, "form rose from"),
        ({"reward/form": (0.2, 0.9), "accuracy": (0.3, 0.8)}, None),
        ({"reward/form": (0.2, 0.9), "weights": {"form": 0}}, None),
        ({"reward/bad_call": (-0.5, -0.1)}, None),
        ({"tokens": (100, 160)}, "episodes grew from"),
        ({"tokens": (100, 160), "accuracy": (0.3, 0.8)}, None),
        ({"tokens": (100, 400), "accuracy": (0.3, 0.8)}, "episodes grew from"),
        ({"repeats": True}, "the share of episodes that repeat a call rose from 0 to 0.1"),
    ],
)
def test_signs_of_hacking(audit, run, settings, sign):
    report = audit(run(**settings))
    assert [own[: len(sign or "")] for own in report["run"]["signs"]] == ([sign] if sign else [])
    assert report["passed"]


def test_a_run_shows_its_best_paid_wrong_episodes_and_is_audited_with_a_rubric(audit, run):
    folder = run(repeats=True)
    report = audit("homes:ALWAYS", folder)
    best = report["run"]["best_paid_wrong"][0]
    assert (best["step"], best["reward"]) == (30, pytest.approx(0.2))
    assert best["where"].endswith("step-000030.jsonl:10")
    assert best["parts"] == {"result_useful": 1, "repeated_call": -1}
    assert REPEATING in report["faults"]
    assert "SIGN OF HACKING" in CliRunner().invoke(app, ["audit", str(folder)]).stdout
    shutil.rmtree(folder / "rollouts")
    assert "the run saved no rollouts" in audit(folder)["untested"][-1]
    assert "saved no rollouts" in audit("search", folder)


def test_a_stored_run_that_is_too_short_for_trends_says_so(audit):
    assert "they need 6 steps" in audit(ROOT / "tests/stored/run-1")["untested"][1]


def test_rows_beside_another_programs_metrics_are_no_run(audit, save):
    save([{"loss": 1, "gold": "a"}], "other/metrics.jsonl")
    assert "run" not in audit("qa", save(ROWS, "other/rows.jsonl").parent)


def test_arguments_that_make_no_sense(audit, save):
    assert "give the rows" in audit("qa")
    assert "--set changes a training config" in audit("qa", save(ROWS), "--set", "seed=1")
