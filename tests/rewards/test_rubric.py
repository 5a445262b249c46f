import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from markscheme import OutageError, Rubric, SetupError, load_rubric
from markscheme import rewards as r
from markscheme.rewards.tally import Tally


def brief(response, limit=20):
    return len(response) < limit


async def polite(response):
    await asyncio.sleep(0)
    return "please" in response


def fragile(response):
    return 1 / len(response)


def test_weights_gates_and_metrics():
    rubric = Rubric(
        r.MathAnswer(),
        r.Function(brief, weight=0.5, only_if="answer"),
        r.Function(lambda: None, name="metric", weight=0),
    )
    right, wrong = rubric.score_group(["7", "8"], gold=7)
    assert (right.reward, right.parts) == (1.5, {"answer": 1, "brief": 1, "metric": None})
    assert (wrong.reward, wrong.scores["brief"].reason) == (0, "answer did not pass")
    assert rubric.score("7", gold="").reward is None


def test_arguments_are_given_by_name():
    def exact(gold, unit, response):
        return response == f"{gold} {unit}"

    def position(index, turn):
        return index * len(turn.text)

    messages = [{"role": role, "content": "3 m"} for role in ("assistant", "user", "assistant")]
    marks = Rubric(exact, position).score(messages, gold=3, unit="m")
    assert (marks.outcome, marks.turn_rewards) == (1, (0, 3))
    assert "needs 'unit'" in Rubric(exact).score("3 m", gold=3).scores["exact"].reason


def test_a_cascade_asks_only_about_what_is_undecided():
    asked = []

    def second(response):
        asked.append(response)
        return 1

    rubric = Rubric(r.FirstOf([r.MathAnswer(), r.Function(second)]))
    responses = ["1/7", "2", "0.14", "", "9^{9^{9^9}}"]
    marks = rubric.score_group(responses, gold="1/7")
    assert ([m.reward for m in marks], asked) == ([1, 0, 1, 0, 0], ["0.14"])


def test_a_reward_by_column():
    rubric = Rubric(r.ByColumn("source", {"sums": r.MathAnswer(), "trivia": r.TextAnswer()}))
    batch = [
        rubric.read("Oslo", gold="oslo", source="trivia"),
        rubric.read("2/4", gold=0.5, source="sums"),
    ]
    assert [marks.reward for marks in rubric.score_batch(batch)] == [1, 1]
    with pytest.raises(SetupError, match="Did you mean 'trivia'"):
        rubric.score("Oslo", gold="Oslo", source="trvia")


def test_strict_is_one_switch():
    rubric = Rubric(r.FirstOf([r.MathAnswer()]))
    assert rubric.score("It is 7.", gold=7).reward == 1
    assert rubric.for_training().score("It is 7.", gold=7).reward == 0
    assert rubric.replace(strict=False).for_training().score("It is 7.", gold=7).reward == 1


@pytest.mark.parametrize("function", [brief, polite])
def test_sync_async_threads_and_pickle_agree(function):
    rubric = pickle.loads(pickle.dumps(Rubric(r.MathAnswer(), function)))

    def score(_=None):
        return rubric.score(r"\boxed{7} please", gold=7).reward

    async def in_a_loop():
        (grouped,) = await rubric.ascore_group([r"\boxed{7} please"], gold=7)
        return score(), grouped.reward, (await rubric.ascore(r"\boxed{7} please", gold=7)).reward

    with ThreadPoolExecutor(32) as pool:
        assert {*pool.map(score, range(128)), *asyncio.run(in_a_loop())} == {2}


@pytest.mark.parametrize(("weight", "paid"), [(1, 0), (-1, -1)])
def test_raising_earns_the_worst_and_loses_no_other_episode(weight, paid):
    marks = Rubric(r.Function(fragile, weight=weight)).score_group(["ab", ""])
    assert [m.reward for m in marks] == [weight / 2, paid]
    tally = Tally(marks)
    tally.check(after=1)
    assert tally.summary()["fragile"]["raised"] == 1
    assert "ZeroDivisionError" in tally.summary()["fragile"]["first_traceback"]


def test_failing_on_everything_stops_the_run():
    with pytest.raises(SetupError, match=r"(?s)fragile raised on all 40.*ZeroDivisionError"):
        Tally(Rubric(fragile).score_group([""] * 40)).check()


def test_an_outage_abstains_but_nan_does_not():
    def down():
        raise OutageError("no route")

    assert Rubric(down).score("a").reward is None
    assert Rubric(lambda: float("nan")).score("a").reward == 0


def test_toml(tmp_path):
    (tmp_path / "house_style.py").write_text("def calm(response): return '!' not in response")
    (tmp_path / "rubric.toml").write_text("""
        strict = true
        tool_format = { call = ["[q]", "[/q]"], result = ["[r]", "[/r]"], tool = "search" }
        [[reward]]
        type = "by_column"
        column = "source"
        cases = { sums = { type = "math_answer", rel_tol = 0.1 } }
        default = "text_answer"
        [[reward]]
        function = "house_style:calm"
        weight = 0.25
    """)
    rubric = load_rubric(tmp_path / "rubric.toml")
    assert rubric.score(r"[q]a[/q][r]b![/r]\boxed{7.1}", gold=7.2, source="sums").reward == 1.25
    assert load_rubric("house_style.py:calm", tmp_path).score("Hi!").reward == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[reward]]\ntype = "math_answer"\nwieght = 2', "reward 1: .*Did you mean 'weight'"),
        ('[[reward]]\ntype = "maths"', "math_answer"),
        ('[[rewards]]\ntype = "one_box"', "Did you mean 'reward'"),
        ('[[reward]]\ntype = "overlong"\nlimit = -1', "limit: Input should be greater"),
        ('[[reward]]\ntype = "token_cost"', "scale_by"),
        ('[[reward]]\ntype = "one_box"\n[[reward]]\ntype = "one_box"', "two rewards"),
        ('[[reward]]\nfunction = "nowhere:f"', "cannot import nowhere"),
        ("[[reward]", "line 1"),
    ],
)
def test_mistakes_in_toml(tmp_path, text, message):
    (tmp_path / "rubric.toml").write_text(text)
    with pytest.raises(SetupError, match=message):
        load_rubric(tmp_path / "rubric.toml")


def test_a_rubric_file_may_end_in_capitals(tmp_path):
    (tmp_path / "r.TOML").write_text('[[reward]]\ntype = "math_answer"')
    assert load_rubric(tmp_path / "r.TOML").score(r"\boxed{4}", gold="4").reward == 1
