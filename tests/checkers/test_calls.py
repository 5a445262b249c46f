"""Calls in each syntax, against golds in each shape."""

import itertools
import json
import random

import pytest

from markscheme import Rubric, load_rubric
from markscheme.checkers.calls.pairing import best_pairs
from markscheme.rewards import Calls

LENIENT = load_rubric("calls")
STRICT = LENIENT.for_training()
FIELDS = {"city": {"type": "string"}, "days": {"type": "integer", "default": 1}}
PARAMETERS = {"type": "dict", "properties": FIELDS, "required": ["city"]}
FUNCTION = [{"name": "sky.forecast", "parameters": PARAMETERS}, {"name": "clock"}]
ROW = {"function": FUNCTION, "gold": [{"sky.forecast": {"city": ["Oslo"], "days": [2]}}]}
GIVEN = {"city": "Oslo", "days": 2}
CALL = {"name": "sky.forecast", "arguments": GIVEN}
OPENAI = {"id": "a", "type": "function", "function": {**CALL, "arguments": json.dumps(GIVEN)}}
PYTHON = "[sky.forecast(city='Oslo', days=2)]"


def rewards(rubric, *replies, **row):
    return [marks.reward for marks in rubric.score_group(replies, **row)]


@pytest.mark.parametrize(
    "reply",
    [
        PYTHON,
        'sky_forecast(days=2, city="Oslo",)',
        f"<think>[clock()]</think>\n```python\n{PYTHON}\n```",
        json.dumps(CALL),
        json.dumps({"tool_calls": [CALL]}),
        f"Let me look.\n<tool_call>\n{json.dumps(CALL)}\n</tool_call>",
        f"[TOOL_CALLS]{json.dumps([CALL])}",
        f"<|python_tag|>{json.dumps({'name': 'sky.forecast', 'parameters': GIVEN})}",
        "<tool_call>\n<function=sky.forecast>\n<parameter=city>\nOslo\n</parameter>\n"
        "<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>",
        [{"role": "assistant", "content": None, "tool_calls": [OPENAI]}],
        [OPENAI],
        [{"type": "tool_use", "id": "a", "name": "sky_forecast", "input": GIVEN}],
        [{"type": "function_call", "call_id": "a", **OPENAI["function"]}],
    ],
)
def test_the_syntaxes_of_a_call(reply):
    other = json.loads(json.dumps(reply).replace("Oslo", "Bergen"))
    assert rewards(STRICT, reply, other, **ROW) == [1, 0]


@pytest.mark.parametrize(
    "row",
    [
        {"function": json.dumps(FUNCTION), "ground_truth": str(ROW["gold"])},
        {"gold": json.dumps({"function": FUNCTION, "ground_truth": ROW["gold"]})},
        {"gold": [{**ROW["gold"][0], "clock": None}]},
        {"expected_answers": [CALL]},
        {"verifier_metadata": {"expected_answers": [CALL]}},
        {"gold": json.dumps([CALL])},
        {"expected_action": {"type": "function_call", **OPENAI["function"]}},
        {"gold": {"role": "assistant", "content": None, "tool_calls": [OPENAI]}},
        {"gold": f"<tool_call>{json.dumps(CALL)}</tool_call>"},
        {"gold": PYTHON},
    ],
)
def test_the_shapes_of_a_gold(row):
    replies = PYTHON, PYTHON.replace("2", "3"), PYTHON.replace(", days=2", ""), "I cannot."
    assert rewards(STRICT, *replies, **row) == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "allowed", "right", "wrong"),
    [
        ("string", ["New York, NY"], ["'new york ny'"], ["'York'", "None"]),
        ("string", ["15"], ["'15'"], ["'-1.5'", "'1.5'", "15"]),
        ("string", ["../a"], ["'../A'"], ["'/a'"]),
        ("string", ["x^2"], ["'x**2'", "'x ^ 2'"], ["'x*2'", "'x2'"]),
        ("string", ["2024-01-05"], ["'2024/01/05'"], ["'2024-10-05'"]),
        ("integer", [1], ["1"], ["1.0", "True", "'1'", "2-1", "one", "__import__('os')"]),
        ("float", [2.0], ["2", "2e0"], ["2.001"]),
        ("boolean", [True], ["True", "true"], ["1", "'true'"]),
        ("array", [[1.0, 2.0]], ["[1, 2]", "(1.0, 2.0)"], ["[2, 1]", "[1]", "[1, 2, 2]"]),
        ("dict", [{"a": [1, 2], "b": [3, ""]}], ["{'a': 2}"], ["{'b': 3}", "{'a': 1, 'c': 1}"]),
    ],
)
def test_values(kind, allowed, right, wrong):
    function = {"name": "f", "parameters": {"type": "dict", "properties": {"x": {"type": kind}}}}
    replies = [f"[f(x={value})]" for value in (*right, *wrong)]
    paid = rewards(STRICT, *replies, function=[function], gold=[{"f": {"x": allowed}}])
    assert paid == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize(
    "gold",
    [
        [{"sky.forecast": {"city": ["Oslo", ""], "days": [1, ""]}}],
        [{"name": "sky.forecast", "arguments": {"city": "Oslo"}}],
        [{"name": "sky.forecast", "arguments": {"city": "Oslo", "days": 1}}],
    ],
)
def test_an_optional_argument_may_be_left_out_or_given_its_default(gold):
    given = ["city='Oslo'", "city='Oslo', days=1", "city='Oslo', days=2", "", "city='Oslo', x=1"]
    replies = [f"[sky.forecast({arguments})]" for arguments in given]
    assert rewards(STRICT, *replies, function=FUNCTION, gold=gold) == [1, 1, 0, 0, 0]


def test_a_plain_golds_text_is_exact_under_strict():
    reply = PYTHON.replace("Oslo", "oslo")
    assert [rubric.score(reply, gold=[CALL]).reward for rubric in (LENIENT, STRICT)] == [1, 0]


def test_calls_are_paired_by_a_true_matching():
    gold = [{"f": {"x": [1, 2]}}, {"f": {"x": [1]}}]
    replies = ["[f(x=1), f(x=2)]", "[f(x=2), f(x=1)]", "[f(x=2), f(x=2)]", "[f(x=1)]"]
    assert rewards(STRICT, *replies, "[f(x=1), f(x=2), f(x=1)]", gold=gold) == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(("rows", "columns"), list(itertools.product(range(1, 5), repeat=2)))
def test_no_pairing_is_worth_more(rows, columns):
    rng = random.Random(0)
    for _ in range(50):
        worth = [[rng.choice([0, 0.5, 0.75, 1]) for _ in range(columns)] for _ in range(rows)]
        orders = itertools.permutations(range(max(rows, columns)), rows)
        best = max(
            sum(row[n] for row, n in zip(worth, x, strict=True) if n < columns) for x in orders
        )
        pairs = best_pairs(worth)
        assert len(dict(pairs)) == len({column for _, column in pairs}) == min(rows, columns)
        assert sum(worth[row][column] for row, column in pairs) == best


@pytest.mark.parametrize(
    ("reply", "lenient", "strict"),
    [
        ("None of these functions can book a table.", 1, 1),
        ("[]", 1, 1),
        ("f(x) is a matter for algebra, not for these tools.", 1, 1),
        ("", 1, 0),
        (".", 1, 0),
        ("Error: the request timed out", 1, 0),
        ("I would use sky.forecast(city='Oslo') here.", 1, 0),
        ('Sure.\n<function=clock>{"zone": "CET"}</function>', 1, 0),
        ("get_weather(city=Oslo) will do", 1, 0),
        ("Let me see.\n[math.sqrt(2*a)]", 1, 0),
        ("<think>Nothing fits", 0, 0),
        ('<tool_call>{"name": "clo', 0, 0),
        ("[clock(]", 0, 0),
        ("[clock()]", 0, 0),
    ],
)
def test_where_no_call_is_right(reply, lenient, strict):
    paid = [rubric.score(reply, function=FUNCTION, gold=[]).reward for rubric in (LENIENT, STRICT)]
    assert paid == [lenient, strict]


def test_partial_credit_is_half_for_the_name_and_half_for_the_arguments():
    replies = [PYTHON, PYTHON.replace("2", "3"), "[sky.forecast()]", "[clock()]"]
    replies.append(PYTHON.replace("]", ", clock()]"))
    paid = rewards(Rubric(Calls(partial_credit=True)), *replies, **ROW)
    assert paid == [1, 0.75, 0.5, 0, 0.5]


def test_each_turn_is_paid_what_it_adds():
    def calling(name):
        call = {"id": name, "function": {"name": name, "arguments": {}}}
        return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "ok"}]

    rubric = Rubric(Calls(partial_credit=True, per_turn=True))
    gold = [{"a": {}}, {"b": {}}]
    marks = rubric.score([*calling("a"), *calling("b"), *calling("b")], gold=gold)
    assert marks.turn_rewards == pytest.approx((1 / 2, 1 / 2, -1 / 3))
    assert marks.reward == pytest.approx(2 / 3)


def test_optional_arguments_add_nothing_to_partial_credit():
    gold = [{"f": {"a": [1], "b": [2, ""], "c": [3, ""]}}]
    assert rewards(Rubric(Calls(partial_credit=True)), "[f(b=2, c=3)]", gold=gold) == [0.5]


def test_xlams_arguments_are_required_unless_it_says_otherwise():
    fields = {"a": {"type": "int", "default": 1}, "b": {"type": "int, optional", "default": 2}}
    row = {"tools": [{"name": "f", "parameters": fields}], "gold": "[f(a=1, b=2)]"}
    assert rewards(STRICT, "[f(a=1)]", "[f(b=2)]", **row) == [1, 0]


@pytest.mark.parametrize(
    "gold",
    [
        *(None, "42", [7], [{"name": "f", "arguments": "{"}], {"role": "user", "content": "Hi"}),
        {"role": "assistant", "content": "Let me check.\n[f(x=1)]"},
        {"role": "assistant", "content": '[Market Trends(kind="X")]'},
    ],
)
def test_an_unusable_gold_abstains(gold):
    assert STRICT.score(PYTHON, function=FUNCTION, gold=gold).reward is None


@pytest.mark.parametrize(
    "reply",
    ["[" + "clock(), " * 65 + "]", "[f(x=" + "[" * 5000 + ")]", "[f(x=" + "9" * 5000 + ")]"],
    ids=["many calls", "deep", "a long number"],
)
def test_a_reply_past_a_limit_earns_nothing(reply):
    score = STRICT.score(reply, **ROW).answer_score
    assert (score.value, score.error) == (0, "")
