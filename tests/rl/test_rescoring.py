"""A saved rollout is scored again as it was in training."""

import asyncio
import json
from dataclasses import replace

import pytest
from transformers import AutoTokenizer

from markscheme import OutageError, Rubric, SetupError
from markscheme import rewards as r
from markscheme.rl import Config, Data, Environment, Learning
from markscheme.rl.episodes.template import Template
from markscheme.rl.task import Task
from markscheme.rl.warm_up import _example
from markscheme.scoring import score_files
from markscheme.scoring.filtering import Band
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.writing import convert

PROBLEM = {"prompt": "What colour?", "gold": "blue", "output": 0.125, "stop": "bus", "context": "c"}
BROKEN = {"id": "a", "function": {"name": "search", "arguments": "{"}}
SEARCH = {"id": "b", "function": {"name": "search", "arguments": '{"query": "sky"}'}}


def search(query: str) -> str:
    """Look it up."""
    if query == "down":
        raise OutageError("no route")
    return "Error: that is what the page says. It is blue."


def given(episode, output, stop, context, step, completion_ids):
    """Any loss of what the model was given, or of what it did, changes this."""
    calls = [(c.id, c.problem, c.failed) for turn in episode.turns for c in turn.calls]
    facts = [episode.context, episode.tools, episode.text, calls, stop, context, completion_ids]
    return len(json.dumps(facts)) + output + step


RUBRIC = Rubric(r.TextAnswer(), r.BadCall(), r.CallRan(), r.Repetition(), given)


class Says:
    sampled_ids, span, call_format = (5, 6), None, None

    def __init__(self, *messages, thinking=False, stop="done"):
        self.messages, self.thinking, self.stop = list(messages), thinking, stop

    async def generate(self, messages):
        said = self.messages.pop(0)
        message = {"content": said} if isinstance(said, str) else {"tool_calls": [said]}
        return {"role": "assistant", **message}, self.stop


def play(agent, rubric=RUBRIC, truncated="score", **environment):
    usual = {} if "custom" in environment else {"tools": [search], "system": "Be brief."}
    settings = Environment(**usual, **environment)
    learning = Learning(truncated=truncated)
    config = Config(model="", data=Data(), rubric=rubric, environment=settings, learning=learning)
    return asyncio.run(Task(config).run_group(PROBLEM, [lambda _: agent], "g", step=3))[0]


def rescored(row, folder, rubric=RUBRIC, suffix="jsonl"):
    """Twice, since a scored file may be scored again."""
    convert(lambda: iter([row]), folder / f"saved.{suffix}")
    score_files(folder / f"saved.{suffix}", rubric=rubric, out=folder / "once.jsonl")
    score_files(folder / "once.jsonl", rubric=rubric, out=folder / "twice.jsonl")
    return json.loads((folder / "twice.jsonl").read_text())["markscheme"]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(
    ("script", "agent", "settings"),
    [
        (["<answer>blue</answer>"], {"thinking": True, "stop": "max_tokens"}, {}),
        (["It is blue."], {}, {}),
        (["<search>x</search><answer>blue</answer>"], {}, {"tool_format": "template"}),
        ([BROKEN, SEARCH, "<answer>blue</answer>"], {}, {"tool_format": "template"}),
        (["<search>sky</search>", "<result>x</result>"], {}, {"tool_format": "tags"}),
        (["<search>down</search>"], {}, {"tool_format": "tags"}),
        (["<answer>blue</answer>"], {"stop": "max_tokens"}, {"truncated": "abstain"}),
    ],
    ids=["thinking", "strict", "no call", "flags", "forged", "outage", "left out"],
)
def test_the_same_scores(tmp_path, script, agent, settings, suffix):
    rollout = play(Says(*script, **agent), **settings)
    trained, again = (
        rollout.as_row()["markscheme"],
        rescored(rollout.as_row(), tmp_path, suffix=suffix),
    )
    for key in ("reward", "status", "scores", "turn_scores"):
        assert again[key] == trained[key]


def test_edited_messages_are_read_as_they_stand(tmp_path):
    row = play(Says("<answer>red</answer>"), rubric="qa").as_row()
    row["messages"][0]["content"] = "<answer>blue</answer>"
    assert rescored(row, tmp_path, "qa")["reward"] == 1


class Game:
    def reset(self, row):
        self.columns = {}
        return "Your move."

    def step(self, message):
        self.columns["won"] = True


@pytest.mark.parametrize(
    "reward", [lambda won: won, lambda won=None: won, r.BudgetTarget(budget="won")]
)
def test_never_reaching_the_step_that_sets_a_column_is_no_escape(tmp_path, reward):
    finished = play(Says("a"), Rubric(reward), custom=Game)
    with pytest.warns(UserWarning, match="never set 'won'"):
        endless = play(Says("a", stop="max_tokens"), Rubric(reward), custom=Game)
    assert endless.marks.reward < finished.marks.reward
    with pytest.warns(UserWarning, match="never set 'won'"):
        assert rescored(endless.as_row(), tmp_path, reward)["reward"] == endless.marks.reward


def test_a_column_that_the_data_lacks_stops_the_run_before_it_starts():
    config = Config(model="", data=Data(), rubric=lambda step, level: 1)
    with pytest.raises(SetupError, match="needs 'level'"):
        Task(config).problems([PROBLEM])
    assert Task(replace(config, rubric=lambda step, output: 1)).problems([PROBLEM])


def test_warm_up_imitates_a_rollout_with_its_system_prompt_once(tiny):
    settings = Environment(tools=[search], system="Be brief.", tool_format="tags")
    task = Task(Config(model="", data=Data(), rubric="qa", environment=settings))
    template = Template(AutoTokenizer.from_pretrained(tiny))
    saved = play(Says("<search>sky</search>", "blue"), "qa", tool_format="tags").as_row()
    said = [("system", "Be kind."), ("user", "Why?"), ("assistant", "<think>Hm.</think>So.")]
    own = {"messages": [{"role": role, "content": text} for role, text in said]}
    texts = [template.decode(_example(row, task, template).ids) for row in (saved, own)]
    assert [text.count("Be brief.") for text in texts] == [1, 1]
    assert all(text in texts[1] for _, text in said)


def test_an_outage_still_abstains_in_an_environment():
    def service(timeout=None):
        raise OutageError("timeout")

    assert play(Says("a"), Rubric(service), custom=Game).marks.reward is None


@pytest.mark.filterwarnings("ignore:.*never set")
def test_a_column_that_an_environment_never_sets_stops_the_run():
    config = Config(
        model="", data=Data(), rubric=lambda wonn: 1, environment=Environment(custom=Game)
    )
    with pytest.raises(SetupError, match="Did you mean 'won'"):
        asyncio.run(Task(config).run_group(PROBLEM, [lambda _: Says("a")] * 32, "g"))


def test_the_problems_own_columns_do_not_mislead_score_or_the_next_run(tmp_path, monkeypatch):
    for name in ("code", "gt", "reference"):
        monkeypatch.setitem(PROBLEM, name, name)
    row = play(Says("<answer>blue</answer>")).as_row(step=3)
    assert rescored(row, tmp_path)["reward"] == row["markscheme"]["reward"]
    (problem,) = Band(find_sources([tmp_path / "twice.jsonl"]), 0, 1).rows()
    assert PROBLEM.items() <= problem.items()
    assert not {"step", "completion_ids"} & problem.keys()


def test_a_hosted_model_has_no_ids_to_give():
    config = Config(model="", data=Data(), rubric=lambda completion_ids: [1])
    with pytest.raises(SetupError, match="needs 'completion_ids'"):
        Task(config, has_ids=False).problems([PROBLEM])
