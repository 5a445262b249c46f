"""A user's subclass of `Reward`, in Python and in TOML, and rubrics inside `ByColumn`."""

import asyncio
import sys
from dataclasses import make_dataclass

import pytest
from scripted import verdict

from markscheme import Reward, Rubric, SetupError, load_rubric
from markscheme import rewards as r
from markscheme.rewards.tally import Tally
from markscheme.scoring.fingerprint import digest

CLASSES = """
from dataclasses import dataclass
from markscheme import Reward

@dataclass(frozen=True, kw_only=True)
class Short(Reward):
    limit: int = 100

    def score(self, episode):
        return len(episode.reply) < self.limit

class ByHand(Reward):
    def __init__(self, limit):
        self.limit = limit

    def score(self, episode):
        return len(episode.reply) < self.limit

class Plain:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, completions):
        return [len(completion) < self.limit for completion in completions]

def factory(limit):
    return lambda response: len(response) < limit
"""
SEARCHED = [
    {
        "role": "assistant",
        "tool_calls": [{"function": {"name": "search", "arguments": {"q": "silk"}}}],
    },
    {"role": "tool", "content": "Lyon wove silk."},
    {"role": "assistant", "content": "<answer>Lyon</answer>"},
]


@pytest.fixture
def from_toml(tmp_path):
    (tmp_path / "own_classes.py").write_text(CLASSES)

    def load(text):
        (tmp_path / "rubric.toml").write_text(f"[[reward]]\n{text}")
        return load_rubric(tmp_path / "rubric.toml")

    return load


@pytest.mark.parametrize("name", ["Short", "ByHand", "Plain", "factory"])
def test_toml_names_a_users_class(from_toml, name):
    rubric = from_toml(f'type = "own_classes.py:{name}"\nlimit = 3\nweight = 0.5\nname = "own"')
    short, long = rubric.score_group(["ab", "abcd"])
    assert (short.reward, short.parts, long.reward) == (0.5, {"own": 1}, 0)
    with pytest.raises(SetupError, match="Did you mean 'limit'"):
        from_toml(f'type = "own_classes:{name}"\nlimt = 3')
    with pytest.raises(SetupError, match="weight"):
        from_toml(f'type = "own_classes:{name}"\nlimit = 3\nweight = "much"')


class Passes(Reward):
    columns = ("tests",)
    checks_answer = True
    bounds = (-1, 1)

    async def score(self, episode):
        await asyncio.sleep(0)
        return episode.columns["tests"][episode.reply]


def test_a_reward_is_asked_what_it_needs():
    with pytest.raises(SetupError, match="passes needs 'tests'"):
        Rubric(Passes()).score("a")
    marks = Rubric(Passes()).score_group("abc", tests={"a": True, "b": float("nan")})
    assert [each.reward for each in marks] == [1, -1, -1]
    assert marks[0].answer_score.verdict.status == "correct"


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "must define score"),
        ({"columns": "tests", "score": id}, "tuple of names"),
        ({"weight": -1.0, "score": id}, "pass weight= to it"),
    ],
)
def test_mistakes_in_a_subclass(members, message):
    with pytest.raises(SetupError, match=message):
        Rubric(type("Own", (Reward,), members)())


def test_a_score_for_each_turn_or_a_failure():
    class Once(Reward):
        def score_turns(self, episode):
            yield 1

    assert Rubric(Once()).score("a").turn_rewards == (1,)
    assert "1 scores for 2 turns" in Rubric(Once()).score(SEARCHED).turn_scores["once"][0].reason


def test_by_column_takes_a_rubric_a_function_and_either_level():
    search = load_rubric("search")
    cases = {"web": search, "sum": r.MathAnswer(), "calls": r.CallRan(), "own": lambda: 0.25}
    rubric = Rubric(r.ByColumn("source", cases), r.OneBox(only_if="answer"))
    batch = [rubric.read(SEARCHED, gold="Lyon", source=name) for name in ("web", "calls", "own")]
    web, calls, own = marks = rubric.score_batch(batch)
    alone = search.score(SEARCHED, gold="Lyon")
    assert (web.outcome, web.turn_rewards) == (alone.outcome, alone.turn_rewards)
    assert web.parts["answer/result_useful"] == 1
    assert (calls.outcome, calls.turn_rewards, calls.answer_score) == (0, (1, 0), None)
    assert (own.outcome, own.turn_rewards) == (0.25, (0, 0))
    assert rubric.score(r"\boxed{7}", gold=7, source="sum").reward == 2
    assert rubric.for_training().score("It is Lyon.", gold="Lyon", source="web").reward == 0
    assert Tally(marks).parts["answer"].episodes == 3


def test_a_case_in_toml_may_be_a_preset_or_a_list(from_toml):
    cases = 'web = "qa", sum = ["math_answer", { type = "one_box", weight = 0.5 }]'
    rubric = from_toml(f'type = "by_column"\ncolumn = "source"\ncases = {{ {cases} }}')
    assert rubric.score("Lyon", gold="Lyon", source="web").reward == 1
    assert rubric.score(r"\boxed{7}", gold=7, source="sum").reward == 1.5


def test_being_the_only_one_through_an_outer_gate_does_not_abstain(model):
    ranked = r.ByColumn("source", {"a": r.GroupJudge(model=model())}, only_if="answer")
    marks = Rubric(r.MathAnswer(), ranked).score_group("78", gold=7, source="a")
    assert [each.reward for each in marks] == [1.5, 0]


def test_a_judge_that_never_gives_a_verdict_stops_the_run(server, model):
    rubric = Rubric(r.ChecklistJudge(model=model(), criteria=["It is clear."]))
    server.play("I would rather not say.")
    tally = Tally(rubric.score_group(map(str, range(32))))
    with pytest.raises(SetupError, match="no verdict in any of 32 tries"):
        tally.check()
    server.play(verdict("no"))
    tally.add(rubric.score("one more"))
    tally.check()
    Tally(rubric.score_group([""] * 32)).check()


@pytest.mark.parametrize("name", ["Short", "ByHand", "Plain", "factory"])
def test_a_run_would_not_resume_under_other_settings(from_toml, name):
    tables = (f'type = "own_classes:{name}"\nlimit = {limit}' for limit in (3, 3, 4))
    first, same, other = (digest([from_toml(table)]) for table in tables)
    assert first == same != other


def test_a_gate_on_mixed_cases_reads_the_level_that_the_row_has():
    mixed = r.ByColumn("source", {"calls": r.CallRan(), "sum": r.MathAnswer()}, name="work")
    rubric = Rubric(mixed, r.Function(lambda: 5, only_if="work"))
    assert rubric.score(SEARCHED, source="calls").outcome == 5


@pytest.mark.parametrize("name", ["level", "required", "models"])
def test_a_field_may_not_hide_what_the_rubric_relies_on(name):
    own = make_dataclass("Own", [(name, int, 1)], bases=(Reward,), frozen=True, kw_only=True)
    with pytest.raises(SetupError, match=f"uses the name '{name}'"):
        own()


def test_a_second_file_of_the_same_name_is_not_taken_for_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder, value in (("first", 1), ("copy", 1), ("other", 0)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "namesake.py").write_text(f"def pay(response): return {value}")
    for folder in ("first", "copy"):
        assert load_rubric("namesake.py:pay", tmp_path / folder).score("").reward == 1
    with pytest.raises(SetupError, match="has the same name"):
        load_rubric("namesake.py:pay", tmp_path / "other")
