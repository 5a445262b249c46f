"""Golds as tables leave them: markers of missing values, and lists that were printed."""

import math

import pytest

from markscheme import exact_match, load_rubric, read_episode, token_f1, verify_math, verify_text
from markscheme.checkers.code.rows import read_tests
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.rewards import ExactMatch, ReferenceJudge

MISSING = ["NaN", "nan", "-nan", "NaT", "n/a", "N/A", "<NA>", "null", "NULL", "(null)", r"\N"]
ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#NAME?", "#SPILL!", "Err:502", "########", "-1.#IND"]
ABROAD = ["#NV", "#WERT!", "#¡DIV/0!", "#¿NOMBRE?", "#N/D", "#Н/Д", "#ЗНАЧ!", "Fehler:508"]
ANSWERS = ["None", "NA", "Na", "#1", "C#", "#MeToo", "#TBT", "#FF0000", "#fff", "#Yay!", "3:502"]
PRINTED = [
    """['Paris', "l'eau"]""",
    """['Paris' "l'eau"]""",
    """["l'eau"\n 'Paris']""",
    """[np.str_('Paris'), np.str_("l'eau")]""",
    """array(['Paris', "l'eau"], dtype=object)""",
    """['Paris' "l'eau" 'nan']""",
]


def status(rubric, answer, **row):
    return (
        load_rubric(rubric).score(f"<answer>{answer}</answer>", **row).answer_score.verdict.status
    )


@pytest.mark.parametrize(
    "rubric", ["math", "choice", "qa", "auto", "calls", "code", "instructions", ExactMatch()]
)
def test_a_marker_is_a_bad_gold(rubric):
    for gold in [*MISSING, *ERRORS, *ABROAD, " #N/A ", math.nan, ["#N/A"]]:
        assert status(rubric, gold, gold=gold) == "bad_gold", gold


def test_a_judge_is_not_asked_about_a_marker():
    episode = read_episode("Answer: 4", gold="#N/A")
    with pytest.raises(BadGoldError, match="marks a missing value"):
        ReferenceJudge(model="never-asked").offered(episode)


@pytest.mark.parametrize("gold", ANSWERS)
def test_a_real_answer_is_no_marker(gold):
    assert verify_text(f"<answer>{gold}</answer>", gold=gold)
    assert verify_math(r"\boxed{7}", gold=gold).status != "bad_gold"


def test_a_marker_spoils_parts_but_not_aliases():
    assert verify_math(r"\boxed{1}", gold=["1", "#REF!"]).status == "bad_gold"
    assert verify_math(r"\boxed{1}", gold=r"\boxed{<NA>}").status == "bad_gold"
    assert verify_text("Paris", gold=["nan", "Paris"])
    assert not verify_text("nan", gold=["nan", "Paris"])


@pytest.mark.parametrize("rubric", ["choice", "auto"])
def test_a_marker_may_be_an_option(rubric):
    row = {"gold": "#DIV/0!", "choices": ["0", "#DIV/0!", "NaN"]}
    assert status(rubric, "B", **row) == "correct"
    assert status(rubric, "C", **row) == "incorrect"


@pytest.mark.parametrize("gold", PRINTED)
@pytest.mark.parametrize("answer", ["Paris", "l'eau"])
def test_a_printed_list_holds_aliases(gold, answer):
    assert status("qa", answer, gold=gold) == status("auto", answer, gold=gold) == "correct"
    assert exact_match(answer, gold=gold) == token_f1(answer, gold=gold) == 1


def test_printed_parts_and_options_do_not_run_together():
    assert verify_math(r"\boxed{1, 2}", gold="['1' '2']")
    assert not verify_math(r"\boxed{12}", gold="['1' '2']")
    assert status("choice", "Mars", gold="B", choices="['Venus' 'Mars']") == "correct"


def test_a_programs_output_may_be_a_marker():
    cases = read_tests({"inputs": ["0 0"], "outputs": ["NaN"]}, "#N/A", "", "python")
    assert [case.expected for case in cases.tests] == ["NaN"]
