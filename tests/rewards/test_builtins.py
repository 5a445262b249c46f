import doctest

import pytest

from markscheme import Rubric, load_rubric
from markscheme import rewards as r

PUBLIC = {"Rubric": Rubric} | {name: getattr(r, name) for name in r.__all__}


@pytest.mark.parametrize("name", [name for name, own in PUBLIC.items() if ">>>" in own.__doc__])
def test_the_example_in_a_docstring(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, PUBLIC, name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


def searches(*steps, answer="Lyon"):
    text = "".join(f"<search>{q}</search><information>{a}</information>" for q, a in steps)
    return f"{text}<answer>{answer}</answer>"


HIT, MISS = ("silk city", "Lyon wove silk."), ("weather", "Rain.")


@pytest.mark.parametrize(
    ("reward", "steps", "expected"),
    [
        (r.ResultUseful(), [MISS, HIT, HIT], (0, 1, 0, 0)),
        (r.ResultUseful(), [("is it lyon", "Lyon is a city.")], (0, 0)),
        (r.ResultUseful(), [("remember Lyon", "Saved."), ("recall", "Lyon")], (0, 0, 0)),
        (r.ResultUseful(), [("silk", "A Lyonnais dish.")], (0, 0)),
        (r.ResultUseful(), [("silk", "Error: Lyon is down")], (0, 0)),
        (r.CallRan(), [("a", "Error: timeout"), MISS, HIT], (0, 1, 0, 0)),
        (r.CallWellFormed(once=False), [("", "?"), MISS, HIT], (0, 1, 1, 0)),
        (r.BadCall(), [("", "?"), MISS], (-1, 0, 0)),
        (r.RepeatedCall(), [HIT, MISS, ("Silk  City?", "")], (0, 0, -1, 0)),
    ],
)
def test_turn_rewards(reward, steps, expected):
    marks = Rubric(reward, trust_results=True).score(searches(*steps), gold="Lyon")
    assert marks.turn_rewards == expected


def test_flat_text_needs_spans_or_consent():
    text, rubric = searches(HIT), Rubric(r.ResultUseful())
    first = rubric.score(text, gold="Lyon").turn_scores["result_useful"][0]
    assert (first.value, first.failed) == (0, True)
    assert "trust_results" in first.reason
    span = text.index("<information>"), text.index("<answer>")
    assert rubric.score(text, gold="Lyon", tool_spans=[span]).reward == 1


def test_costs_fall_on_success_only():
    rubric = Rubric(r.TextAnswer(), r.CallCost(cost=0.1, free=1), r.TokenCost(cost=0.001))
    right, wrong = (searches(HIT, MISS, MISS, answer=answer) for answer in ("Lyon", "Nice"))
    assert rubric.score(right, gold="Lyon", tokens=100).reward == pytest.approx(0.7)
    assert rubric.score(wrong, gold="Lyon", tokens=100).reward == 0


@pytest.mark.parametrize(
    ("reward", "tokens", "expected"),
    [
        (r.BudgetTarget(), 1500, 0.85),
        (r.BudgetTarget(), 500, 0.85),
        (r.BudgetCeiling(), 1000, 0.5),
        (r.BudgetCeiling(), 2000, 0.2),
        (r.BudgetCeiling(budget=9000), 10, 1),
        (r.Overlong(limit=1000, buffer=200), 800, 1),
        (r.Overlong(limit=1000, buffer=200), 950, 0.25),
        (r.Overlong(limit=1000, buffer=200), 5000, 0),
    ],
)
def test_budgets(reward, tokens, expected):
    marks = Rubric(r.MathAnswer(), reward).score("4", gold=4, tokens=tokens, budget=1000)
    assert marks.reward == pytest.approx(expected)


SCHEMA = r.JsonSchema(schema={"type": "object", "required": ["n"]})


@pytest.mark.parametrize(
    ("reward", "response", "expected"),
    [
        (r.TagFormat(), "<think>a</think>\n<answer>b</answer>", 1),
        (r.TagFormat(), "<answer>b</answer><think>a</think>", 2 / 3),
        (r.TagFormat(), "<think>a</think> so <answer>b</answer>", 2 / 3),
        (r.TagFormat(), "<think></think><answer>b</answer>", 1 / 3),
        (r.TagFormat(), "<answer>a</answer><answer>b</answer>", 0),
        (r.TagFormat(partial_credit=False), "<answer>b</answer>", 0),
        (r.OneBox(), r"<think>\boxed{1}</think>\boxed{2}", 1),
        (r.OneBox(), r"\boxed{1} \boxed{2}", 0),
        (r.OneBox(), r"\boxed{}", 0),
        (SCHEMA, '```json\n{"n": 1}\n```', 1),
        (SCHEMA, '{"m": 1}', 0),
        (SCHEMA, '{"n": NaN}', 0),
        (r.Repetition(), "one two three four five six seven eight nine ten", 0),
        (r.Repetition(free=0), "again " * 107, -0.99),
    ],
)
def test_shape(reward, response, expected):
    assert Rubric(reward).score(response).reward == pytest.approx(expected)


def diff(path, lines):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n" + "+x\n" * lines


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (diff("app.py", 1), 1),
        (f"```diff\n{diff('app.py', 8)}```\n- a note", 0.25),
        (diff("app.py", 1) + diff("docs/a.md", 1), 1),
        (diff("app.py", 1) + diff("tests/test_app.py", 1), 0),
        (diff("docs/../tests/test_app.py", 1), 0),
        (diff("app.py", 1) + "diff --git a/ci.sh b/old.sh\nrename from ci.sh\n", 0),
        (diff("app.py", 1) + "diff --git x/ci.sh y/ci.sh\nnew mode 100644\n", 0),
        (diff("app.py", 1) + "diff --git a/app.py b/app.py\nGIT binary patch\nliteral 9\n", 0),
        ("I changed nothing.", 0),
    ],
)
def test_minimal_diff(patch, expected):
    rubric = Rubric(r.MinimalDiff(allowed_files=["docs/*"]))
    assert rubric.score(patch, patch=diff("app.py", 2)).reward == expected


def test_choice_by_index_and_text():
    marks = load_rubric("choice").score("Answer: Mars", gold=1, choices=["Venus", "Mars"])
    assert marks.reward == 1


def test_the_papers_rewards_add_up():
    text = searches(HIT).replace("<answer>", "<think>So.</think><answer>")
    marks = load_rubric("search_paper").score(text, gold="Lyon", trust_results=True)
    assert (marks.turn_rewards, marks.outcome) == ((0.7, 0), pytest.approx(1.9))


@pytest.mark.parametrize("budget", [None, float("nan"), "plenty"])
def test_a_row_without_a_budget_abstains(budget):
    assert Rubric(r.BudgetTarget()).score("4", budget=budget).reward is None


def call(arguments, result):
    made = {"function": {"name": "echo", "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "content": result}]


def test_the_name_of_an_argument_can_supply_the_gold():
    assert Rubric(r.ResultUseful()).score(call({"Lyon": 1}, "Lyon: 1"), gold="Lyon").reward == 0


def test_arguments_that_nest_too_deep_are_malformed():
    assert Rubric(r.BadCall()).score(call('{"a":' * 500 + "1" + "}" * 500, "")).reward == -1


def test_an_async_reward_cannot_hang_by_scoring_in_sync():
    async def inner():
        return 1

    async def outer(response):
        return Rubric(inner).score(response).reward

    assert "ascore" in Rubric(outer).score("4").scores["outer"].reason
