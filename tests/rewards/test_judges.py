import json
import math
import pickle

import pytest
from scripted import error, sections, verdict

from markscheme import Rubric, load_rubric
from markscheme import rewards as r
from markscheme.rewards.judge_fallback import with_judge


def test_only_undecided_answers_reach_the_judge(server, model):
    rubric = with_judge(load_rubric("math"), model())
    responses = [
        r"\boxed{1/7}",
        r"\boxed{2}",
        r"<think>secret</think>So \boxed{0.14}",
        "",
        "9^{9^{9^9}}",
    ]
    marks = rubric.score_group(responses, gold="1/7", prompt="To two places?")
    assert [(m.reward, m.answer_score.by) for m in marks[:3]] == [
        (1, "rules"),
        (0, "rules"),
        (1, "judge"),
    ]
    (request,) = server.requests
    assert sections(request) == {"question": "To two places?", "reference": "1/7", "answer": "0.14"}
    assert list(request["response_format"]["json_schema"]["schema"]["properties"]) == [
        "reason",
        "verdict",
    ]


def test_an_outage_leaves_the_rules_verdicts(server, model):
    server.play(error(503, "down"))
    marks = with_judge(load_rubric("math"), model(retries=0)).score_group(
        ["1/7", "0.14"], gold="1/7"
    )
    assert [(m.reward, m.answer_score.verdict.status) for m in marks] == [
        (1, "correct"),
        (None, "undecided"),
    ]


@pytest.mark.parametrize(
    "response", ["", " : ", "Thought process:", "<think>Oslo", "x " * 30_000], ids=range(5)
)
def test_the_judge_is_not_asked_about_nothing_or_too_much(server, model, response):
    score = Rubric(r.ReferenceJudge(model=model())).score(response, gold="Oslo").scores["answer"]
    assert (score.value, score.failed, server.requests) == (0, True, [])


def test_votes_are_averaged(server, model):
    server.play(verdict("yes"), verdict("no"), verdict("yes"))
    score = Rubric(r.ReferenceJudge(model=model(), votes=3)).score("a", gold="b").scores["answer"]
    assert (score.value, score.passed) == (pytest.approx(2 / 3), True)
    assert server.requests[0]["temperature"] > 0


def test_a_probability_from_log_probabilities(server, model):
    rivals = [
        {"token": t, "logprob": math.log(p)} for t, p in [("yes", 0.6), ("no", 0.2), ("x", 0.2)]
    ]
    tokens = [
        {"token": "yes", "logprob": -0.5, "top_logprobs": rivals},
        {"token": '"}', "logprob": 0},
    ]
    server.play({"message": {"content": verdict("yes")}, "logprobs": {"content": tokens}})
    marks = Rubric(r.ReferenceJudge(model=model(), probability=True)).score("a", gold="b")
    assert marks.reward == pytest.approx(0.75)


@pytest.mark.parametrize(("tool", "argument"), [("calculator", "expression"), ("python", "code")])
def test_tools_are_run_for_a_bounded_number_of_steps(server, model, tool, argument):
    function = {"name": tool, "arguments": json.dumps({argument: "19 * 23"})}
    call = {
        "message": {
            "content": None,
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        }
    }
    server.script = lambda request: call if "tools" in request else verdict("yes")
    rubric = Rubric(r.ReferenceJudge(model=model(), tools=[tool], max_steps=2))
    assert rubric.score("19 times 23", gold=437).reward == 1
    assert [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool"] == [
        "437"
    ] * 2
    assert pickle.loads(pickle.dumps(rubric)).score("19 times 23", gold=437).reward == 1


def test_a_checklist(server, model):
    answers = {"cites": "yes", "rude": "yes", "clear": "2", "rhymes": "no"}

    def script(request):
        return verdict(
            next(v for k, v in answers.items() if k in request["messages"][1]["content"])
        )

    server.script = script
    criteria = [
        r.Criterion("It cites.", weight=3),
        r.Criterion("It is rude.", weight=-1),
        "It rhymes.",
    ]
    rubric = Rubric(r.ChecklistJudge(model=model(), criteria=criteria, criteria_column="more"))
    marks = rubric.score("<think>secret</think>Hello.", more=[{"text": "It is clear.", "scale": 4}])
    assert marks.reward == pytest.approx((3 - 1 + 0.5) / 5)
    assert "secret" not in json.dumps(server.requests)


def test_a_turn_judge_never_sees_the_future(server, model):
    server.script = lambda request: verdict(
        "yes" if "silk" in sections(request)["tool_result"] else "no"
    )
    rubric = Rubric(
        r.TurnJudge(model=model(), question="Useful?", calls_only=True), trust_results=True
    )
    text = "<search>a</search><information>rain</information>"
    text += "<search>b</search><information>silk</information>Lyon"
    assert rubric.score(text).turn_rewards == (0, 1, 0)
    assert sorted(("silk" in str(q), "Lyon" in str(q)) for q in server.requests) == [
        (False, False),
        (True, False),
    ]


def test_pairwise_asks_both_orders(server, model):
    rubric = Rubric(r.PairwiseJudge(model=model(cache=False)))
    server.play(verdict("A"))
    assert [m.reward for m in rubric.score_group(["1", "2"])] == [0.5, 0.5]
    server.script = lambda q: verdict(
        "A" if sections(q)["response_A"] > sections(q)["response_B"] else "B"
    )
    assert [m.reward for m in rubric.score_group(["2", "", "3", "1", "2"])] == [0.5, 0, 1, 0, 0.5]
    assert (
        Rubric(r.PairwiseJudge(model=model(), against_column="old")).score("2", old="1").reward == 1
    )


def test_a_group_is_shuffled_and_its_prefix_sent_once(server, model):
    server.script = lambda q: verdict(
        [v for k, v in sections(q).items() if k.startswith("response_")]
    )
    opening = "<search>a</search><information>common ground</information>"
    marks = Rubric(r.GroupJudge(model=model())).score_group(
        [f"{opening}{n}" for n in range(8)], prompt="Q"
    )
    assert [m.reward for m in marks] == [n / 10 for n in range(8)]
    (request,) = server.requests
    assert str(request).count("common ground") == 1
    assert [sections(request)[f"response_{n + 1}"] for n in range(8)] != [*"01234567"]


def test_judges_from_toml(server, tmp_path):
    (tmp_path / "map.json").write_text('{"format": 1, "raw": [0, 1], "calibrated": [0.1, 0.8]}')
    (tmp_path / "rubric.toml").write_text(f"""
        [[reward]]
        type = "calibrated"
        calibration = "map.json"
        [reward.reward]
        type = "checklist_judge"
        model = {{ name = "any", url = "{server.url}" }}
        criteria = ["It is kind.", {{ text = "It is true.", weight = 2 }}]
    """)
    assert load_rubric(tmp_path / "rubric.toml").score("Hello.").reward == 0.8


def test_the_only_episode_through_a_gate_does_not_abstain(model):
    rubric = Rubric(r.MathAnswer(), r.GroupJudge(model=model(), only_if="answer"))
    assert [m.reward for m in rubric.score_group(["4", "5"], gold=4)] == [1.5, 0]


def test_the_end_of_an_overlong_answer_is_not_judged_alone(server, model):
    response = f"<answer>{'Bergen, ' * 1000}\n\nOslo</answer>"
    score = Rubric(r.ReferenceJudge(model=model())).score(response, gold="Oslo").scores["answer"]
    assert (score.value, score.failed, server.requests) == (0, True, [])


def test_endless_turns_do_not_run_up_calls(server, model):
    rubric = Rubric(r.TurnJudge(model=model(), question="Useful?", max_turns=2))
    marks = rubric.score("<search>a</search><information>b</information>" * 5)
    assert (marks.turn_rewards, len(server.requests)) == ((1, 1, 0, 0, 0), 2)
