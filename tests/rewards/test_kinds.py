"""Which kind of problem a row is taken for."""

import json
import pickle

import numpy as np
import pytest
from mixed import CALL, WEATHER

from markscheme import Rubric, SetupError, load_rubric
from markscheme.rewards import ByColumn, ByKind, CallCost, MathAnswer, TextAnswer

AUTO = load_rubric("auto")
NO_COMMA = {"instruction_id_list": ["punctuation:no_comma"]}
CASES = {"inputs": ["1"], "outputs": ["2"]}
XLAM = [{"name": "weather", "arguments": {"city": "Oslo"}}]


def kind_of(**row):
    return AUTO.row_kind(AUTO.read("", **row))


KINDS = {
    "math": [
        *({"gold": x} for x in (0, "18", 2.5, r"\text{east}", "x<3", "[0, 1]", "f(x=1)", "ab")),
        *(
            {"gold": x}
            for x in (
                [1, 2],
                ["2", "3"],
                ["1/2"],
                ["42"],
                ["$x^2$"],
                "12 apples",
                "So 3+4=7.\n#### 7",
            )
        ),
        {"gold": "No solution"},
        {"gold": ["1024"], "prompt": "What is 2 to the 10th?"},
        {"gold": "```python\nassert x == 3\n```\nSo \\boxed{3}."},
    ],
    "text": [
        *({"gold": x} for x in ("Paris", "Au", "C++", "法国", "assertive", "Select Committee")),
        *(
            {"gold": x}
            for x in (
                '["Duna"]',
                "C. S. Lewis",
                "E. coli",
                "Canal+",
                ["1938", "1933"],
                ["7", "seven"],
                np.array(["Oslo"]),
            )
        ),
        {"gold": ["1969"], "prompt": "When did people land on the Moon?"},
        {"gold": {"value": "Paris", "aliases": []}},
        {"gold": {"target": ["Paris"]}},
    ],
    "choice": [
        {"gold": "B"},
        {"gold": "(B) blue"},
        {"gold": "B. blue", "prompt": "Which? A. red B. blue"},
        *({"gold": x, "choices": ["red", "blue"]} for x in (1.0, "1", "1.0")),
        {"gold": 1, "choices": ["3", "1"]},
        {"gold": 1, "options": ["red", "blue"]},
        {"gold": "blue", "Options": "['red', 'blue']"},
        {"gold": "b", "options": {"a": "red", "b": "blue"}},
        {"gold": "2", "choices": {"label": ["1", "2"], "text": ["red", "blue"]}},
    ],
    "code": [
        {"test": "def check(f):\n    assert f(1) == 2", "entry_point": "f"},
        {"test_list": ["assert f(1) == 2"], "gold": "def f(n):\n    return n + 1"},
        {"test": "class T(TestCase):\n    def test(self):\n        self.assertEqual(f(), 1)"},
        {"test_list": ["assert f(1) == 2"], "gold": "    return n * 2"},
        {"input_output": json.dumps(CASES)},
        {"base_input": [[1]], "canonical_solution": "    return 2"},
        *({"gold": x} for x in (CASES, json.dumps(CASES), ["assert f(1)"], "assert f(1) == 2")),
    ],
    "sql": [
        {"db_id": "shop", "gold": "SELECT 1"},
        {"db_id": "shop", "query": "with a as (select 1) select * from a"},
        {"gold": json.dumps({"database": "shop.sqlite", "SQL": "SELECT 1"})},
    ],
    "instructions": [
        NO_COMMA,
        {**NO_COMMA, "gold": "Here is a whole sample reply that keeps to the instructions."},
        {**NO_COMMA, "gold": "Hello there my friend."},
        {"verifier_metadata": NO_COMMA},
        {"gold": "[{'instruction_id': ['punctuation:no_comma'], 'kwargs': [None]}]"},
        {"gold": '{"func_name": "validate_no_commas", "N": null}'},
    ],
    "calls": [
        {"function": [WEATHER], "gold": []},
        {"function": [WEATHER], "id": "irrelevance_3"},
        {"function": [], "id": "live_irrelevance_3"},
        {"function": [WEATHER], "gold": "weather(city='Oslo')"},
        {"expected_answers": XLAM},
        {"expected_action": {"type": "message", "content": "Which city?"}},
        *({"gold": x} for x in (XLAM, json.dumps(XLAM), CALL % "Oslo")),
    ],
}


@pytest.mark.parametrize(("kind", "row"), [(k, row) for k, rows in KINDS.items() for row in rows])
def test_a_rows_kind(kind, row):
    assert kind_of(**row) == kind


@pytest.mark.parametrize(
    "columns",
    [
        *({"test": x} for x in (True, "yes", "AMC 12", 3, {"split": "dev"})),
        {"tests": ["unit", "final"]},
        {"inputs": "2 + 2", "outputs": ["4"]},
        {"db_id": "shop", "query": "How many?"},
        {"function": "x^2 + 1"},
        {"tools": [{"type": "function", "function": WEATHER}]},
        {"options": {"temperature": 0.7, "top_k": 1}},
        {"options": ["only"]},
        {"options": ["$0$", "$2$", "1 cm"]},
        {"choices": [{"text": "a"}, {"text": "b"}]},
        {"kwargs": [{}], "instruction_id": 7},
        {"instruction_id_list": [], "test_list": [], "function": [], "options": []},
        {"reward_model": {"style": "rule", "ground_truth": "1"}},
    ],
)
def test_a_name_alone_makes_no_kind(columns):
    assert kind_of(gold=1, **columns) == "math"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"topic": "rain"}, "asks 'Why\\?' has no usable gold.*fits no kind.*columns: topic"),
        ({**NO_COMMA, "test": "assert f()"}, "both code and instructions.*instruction_id_list, t"),
        *(({**NO_COMMA, "gold": x}, "both instructions and") for x in ("x = 5", "(3,4]", "AT&T")),
        ({**NO_COMMA, "gold": {"value": "Paris"}}, "both instructions and text"),
    ],
)
def test_no_kind_or_two_is_an_error(row, message):
    with pytest.raises(SetupError, match=message):
        AUTO.score("Because.", prompt="Why?", **row)


def test_a_kind_with_no_case_is_an_error():
    with pytest.raises(SetupError, match="kind text, for which the rubric has no case"):
        Rubric(ByKind({"math": MathAnswer()})).score("Paris", gold="Paris")


def test_a_case_may_be_a_rubric_and_a_sorter_may_be_a_case():
    sorter = ByKind({"math": Rubric(MathAnswer(weight=2), CallCost())})
    rubric = pickle.loads(
        pickle.dumps(Rubric(ByColumn("set", {"mix": sorter}, default=TextAnswer())))
    )
    assert rubric.score(r"\boxed{2}", gold=2, set="mix").reward == 2
    assert rubric.score("Paris", gold="Paris", set="trivia").reward == 1


def test_only_the_kinds_in_use_must_be_set_up():
    assert AUTO.check_setup() == []
    assert not AUTO.needs_gold
    assert AUTO.check_rows([("row 1", AUTO.read("", gold=2))]) == []
    assert len(AUTO.check_rows([("row 1", AUTO.read("", test="assert f()"))])) == 1


@pytest.mark.parametrize(
    ("row", "right", "wrong"),
    [
        ({"options": ["red", "blue"], "gold": 1}, "blue", "A"),
        ({"options": [3, 2, 1], "gold": 1}, "C", "2"),
        ({"options": ["--fast", "--safe"], "gold": "D"}, "D", "A"),
    ],
)
def test_options_count_if_the_gold_is_one_of_them(row, right, wrong):
    marks = load_rubric("choice").score_group([f"\\boxed{{{x}}}" for x in (right, wrong)], **row)
    assert [each.reward for each in marks] == [1, 0]


def test_a_gold_in_words_is_still_found_in_prose_beside_options():
    replies = ["The capital of France is Paris.", "The capital of France is Rome.", "A"]
    marks = AUTO.score_group(replies, gold="Paris", options=["Paris", "Rome"])
    assert [each.reward for each in marks] == [1, 0, 1]


def test_aliases_may_come_as_text():
    assert AUTO.score("<answer>Duna</answer>", gold="['Danube', 'Duna']").reward == 1
