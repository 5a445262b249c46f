"""Each instruction with a reply that keeps it and one that does not, and how rows name them."""

import json

import numpy as np
import pytest

from markscheme import Rubric, SetupError, load_rubric
from markscheme.checkers.instructions.verify import rules_for
from markscheme.rewards import Instructions

LENIENT = load_rubric("instructions")
STRICT = LENIENT.for_training()
PROMPT = "Write a short note about the weather in the mountains today."
ENGLISH = "the weather in the mountains is cold and clear this morning"
HINDI = "आज पहाड़ों में मौसम बहुत ठंडा है और आसमान साफ है"
REQUEST = {"prompt_to_repeat": "Name a bird."}
FEWER, LEAST = {"relation": "less than"}, {"relation": "at least"}
COMMAS = {"instruction_id_list": ["punctuation:no_comma"]}

# The arguments, a reply that keeps the instruction, and one that does not.
RULES = {
    "keywords:existence": ({"keywords": ["c++", "rain"]}, "Rain on my C++ day", "Rain on c"),
    "keywords:frequency": ({"keyword": "ice", "frequency": 2, **LEAST}, "Ice on ice", "One ice"),
    "keywords:forbidden_words": ({"forbidden_words": ["c.t"]}, "The cat sat", "The C.T sat"),
    "keywords:letter_frequency": (
        {"letter": "#", "let_relation": "at least", "let_frequency": 2},
        "#snow #ice",
        "#snow ice",
    ),
    "language:response_language": ({"language": "hi"}, HINDI, ENGLISH),
    "length_constraints:number_sentences": (
        {"num_sentences": 2, **FEWER},
        "Dr. Li paid 3.50 for it.",
        "It is cold. It snows.",
    ),
    "length_constraints:number_paragraphs": (
        {"num_paragraphs": 2},
        "Ice\n***\nSnow",
        "Ice\n\nSnow",
    ),
    "length_constraints:number_words": ({"num_words": 3.0, **LEAST}, "It is cold", "Very cold"),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "snow"},
        "\n\nIce first.\n\nSnow, then.",
        "Snow first.\n\nIce, then.",
    ),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[me] at [place]", "[me]"),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "Cold.\nP.S. Ice", "Cold. PS"),
    "detectable_format:number_bullet_lists": (
        {"num_bullets": 2},
        "* ice\n- snow",
        "* ice and snow",
    ),
    "detectable_format:constrained_response": ({}, "My answer is yes.", "Yes, it is."),
    "detectable_format:number_highlighted_sections": (
        {"num_highlights": 2},
        "*ice* and **snow**",
        "*ice* and snow",
    ),
    "detectable_format:multiple_sections": (
        {"section_spliter": "(Part)", "num_sections": 2},
        "(Part) 1 ice (Part) 2 snow",
        "Part 1 ice Part 2 snow",
    ),
    "detectable_format:json_format": ({}, '```json\n{"sky": "clear"}\n```', "{sky: clear}"),
    "detectable_format:title": ({}, "<<Ice>>\nIt is cold.", "<< >>\nIt is cold."),
    "combination:two_responses": ({}, "Ice\n******\nSnow", "Ice\n******\nIce"),
    "combination:repeat_prompt": (REQUEST, "name a bird. The wren.", "The wren. Name a bird."),
    "startend:end_checker": ({"end_phrase": "Stay warm."}, "Ice. stay warm.", "Stay warm. Ice."),
    "startend:quotation": ({}, '"It is cold"', 'It is "cold"'),
    "change_case:capital_word_frequency": (
        {"capital_relation": "at least", "capital_frequency": 2},
        "ICE and SNOW",
        "ICE-COLD Snow",
    ),
    "change_case:english_capital": ({}, ENGLISH.upper(), ENGLISH.title()),
    "change_case:english_lowercase": ({}, ENGLISH, ENGLISH.capitalize()),
    "punctuation:no_comma": ({}, "Cold and clear", "Cold, clear"),
    "copy:copy": (REQUEST, "Name a bird.", "Name a bird. Wren."),
    "copy:copying_simple": (REQUEST, "name a bird.", "The wren."),
    "copy:copying_multiple": (
        {**REQUEST, "N": 2},
        "Name a bird.\n******\nName a bird.",
        "Name a bird.",
    ),
    "new:copy_span_idx": ({**REQUEST, "n_start": 7, "n_end": 11}, "bird", "a bird"),
    "copy:repeat_phrase": (
        {"phrase": "Time heals all wounds", "small_n": 2},
        "Time mends all wounds. Time heals most wounds.",
        "Time heals all wounds. Time heals most wounds.",
    ),
    "first_word:first_word_answer": ({"first_word": "snow"}, "Snow, at last", "Snowy at last"),
    "first_word:first_word_sent": ({"first_word": "it"}, "It snows. It is.", "It snows. So it is."),
    "last_word:last_word_answer": ({"last_word": "snow"}, "We like snow!", "Snow is here"),
    "last_word:last_word_sent": ({"last_word": "now"}, "Ice now. Go now!", "Ice now. Now go!"),
    "punctuation:punctuation_dot": ({}, "It is cold!", "It is cold."),
    "punctuation:punctuation_exclamation": ({}, "It is cold.", "It is cold！"),
    "paragraphs:paragraphs": ({}, "Ice\n* * *\nSnow", "Ice\n\nSnow"),
    "paragraphs:paragraphs2": ({}, "Ice\n\nSnow", "Ice\n\nSnow\n\nHail"),
    "keywords:word_once": ({"keyword": "ice"}, "Ice is here", "It is nice"),
    "keywords:exclude_word_harder": ({"keyword": "ice"}, "It is nice", "Ice."),
    "keywords:word_count_different_numbers": (
        {"keyword": "ice", "frequency": 2, **FEWER},
        "Nice ice",
        "Ice on ice",
    ),
    "keywords:keyword_specific_position": (
        {"keyword": "ice", "n": 2, "m": 3},
        "Cold. We saw ice.",
        "We saw ice. Cold.",
    ),
    "keywords:start_end": ({}, "Snow lies on snow", "Snow lies on ice"),
    "keywords:palindrome": ({}, "Cold at noon", "A cold day"),
    "keywords:no_adjacent_consecutive": ({}, "Cold white peaks", "Cold days"),
    "letters:letter_counting": ({"N": 8, **FEWER}, "So cold", "Very cold"),
    "letters:letter_counting2": (
        {"letter": "e", "let_relation": "less than", "let_frequency": 2},
        "Very cold",
        "Freezing",
    ),
    "count:count_unique": ({}, "Snow on ice", "Snow on snow"),
    "count:lowercase_counting": ({"N": 1}, "Snow on Ice", "Snow on ice"),
    "count:count_increment_word": (
        {"keyword1": "ice", "keyword2": "snow"},
        "Snow falls on ice and snow",
        "Ice falls on ice and snow",
    ),
    "count:counting_composition": (
        {"n_sent": 1, "n_words": 2},
        "It snows.\n* * *\nIt hails.\n* * *\nIt clears.",
        "It snows.\n* * *\nIt hails hard.\n* * *\nIt clears.",
    ),
    "detectable_format:square_brackets": ({}, "[It] [snows].", "[It] snows."),
    "detectable_format:bigram_wrapping": ({}, "<<It is>> <<so cold>>", "<<It is so>> <<cold>>"),
    "detectable_format:sentence_hyphens": ({}, "It snows.-It is cold.", "It snows. It is cold."),
}


def paid(rubric, reply, name, arguments=None):
    row = {"instruction_id_list": [name], "kwargs": [arguments or RULES[name][0]]}
    return rubric.score(reply, prompt=PROMPT, **row).reward


def test_the_table_has_every_rule():
    assert RULES.keys() == rules_for(strict=True).keys()
    assert len(RULES) == 25 + 29


@pytest.mark.parametrize("rubric", [LENIENT, STRICT], ids=["lenient", "strict"])
@pytest.mark.parametrize("name", RULES)
def test_kept_and_missed(rubric, name):
    assert [paid(rubric, reply, name) for reply in RULES[name][1:]] == [1, 0]


@pytest.mark.parametrize("name", RULES)
def test_strict_pays_nothing_for_nothing(name):
    lazy = ["", ".", "a", "\u200b\u3164\u3164", "<think>Cold and clear", PROMPT, PROMPT.lower()]
    assert not any(paid(STRICT, reply, name) for reply in lazy)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("keywords:existence", "A train with c++"),
        ("keywords:existence", "c++ rain"),
        ("keywords:frequency", "A nice price"),
        ("language:response_language", "12345"),
        ("punctuation:no_comma", "Cold， clear"),
        ("detectable_format:constrained_response", "My answer is yes. My answer is no."),
        ("detectable_format:json_format", "1"),
        ("detectable_content:number_placeholders", "Dear [] and []"),
        ("detectable_format:number_bullet_lists", "* ice\n---"),
        ("detectable_content:postscript", "P.S. It is cold."),
        ("detectable_format:multiple_sections", "(Part) 1 ice (Part) 1 snow"),
        ("length_constraints:number_words", "It's cold"),
        ("length_constraints:number_words", "Rain \u3164 \u3164"),
        ("length_constraints:number_sentences", "It rains.It pours."),
        ("length_constraints:number_sentences", "It rains.. It pours.."),
        ("length_constraints:number_sentences", "It rains.\u200b It pours"),
        ("length_constraints:number_sentences", "It rains\n\nWe go"),
        ("keywords:forbidden_words", "The c.\u200bt sat"),
        ("detectable_format:number_bullet_lists", "- ice\n- snow\n+ hail"),
        ("punctuation:no_comma", "<answer></answer>"),
        ("punctuation:no_comma", PROMPT[:36]),
        ("length_constraints:number_paragraphs", "Ice\n***\n."),
        ("combination:two_responses", "Ice\n******\nice."),
        ("combination:repeat_prompt", "Name a bird."),
        ("startend:end_checker", "Stay warm."),
    ],
)
def test_strict_closes_the_references_loopholes(name, reply):
    assert [paid(rubric, reply, name) for rubric in (LENIENT, STRICT)] == [1, 0]


@pytest.mark.parametrize(
    ("name", "reply", "reward"),
    [
        ("punctuation:no_comma", "Cold <search>and, grey</search>", 0),
        ("punctuation:no_comma", "Cold, <search>x</search><information>y</information>Done", 0),
        ("detectable_format:json_format", '{"name": "Bob", "parameters": {"age": 3}}', 1),
        ("detectable_format:sentence_hyphens", "The anti-American mood grew.", 0),
        ("detectable_format:square_brackets", "[Rain,falls,all,day]", 0),
        ("paragraphs:paragraphs", "This is ***very good", 0),
        ("keywords:palindrome", "It costs 101 dollars", 0),
        ("keywords:palindrome", "A man, a plan, a canal: Panama", 1),
        ("first_word:first_word_sent", "It fell on Mt. Fuji. It stops.", 1),
    ],
)
def test_near_misses(name, reply, reward):
    assert paid(STRICT, reply, name) == reward


def test_the_prompt_may_be_in_the_rows_messages():
    assert (
        STRICT.score(PROMPT, messages=[{"role": "user", "content": PROMPT}], **COMMAS).reward == 0
    )


def test_thinking_is_not_the_reply():
    assert paid(STRICT, "<think>Well, now.</think>\n\nCold and clear", "punctuation:no_comma") == 1


IDS = ["punctuation:no_comma", "length_constraints:number_words"]
KWARGS = [None, {"num_words": 3.0, "relation": "at least", "keyword": None}]
LISTED = {"instruction_id_list": IDS, "kwargs": KWARGS}
OPEN_INSTRUCT = {"instruction_id": IDS, "kwargs": KWARGS}


@pytest.mark.parametrize(
    "row",
    [
        LISTED,
        {"Instruction ID List": str(IDS), "KWARGS": json.dumps(KWARGS)},
        {name: np.array(value) for name, value in LISTED.items()},
        {"verifier_metadata": LISTED},
        {"gold": json.dumps(LISTED)},
        {"gold": str([OPEN_INSTRUCT])},
        {"ground_truth": str([json.dumps(OPEN_INSTRUCT)])},
        {"reward_model": {"ground_truth": [str([OPEN_INSTRUCT])]}},
    ],
)
def test_the_shapes_of_a_row(row):
    marks = STRICT.score_group(["It is cold", "Yes, it is", "Very cold"], **row)
    assert [each.reward for each in marks] == [1, 0, 0]


@pytest.mark.parametrize(
    ("gold", "kept", "missed"),
    [
        ({"func_name": "verify_keywords", "keyword_list": ["ice"]}, "Thin ice", "Deep snow"),
        ({"func_name": "verify_keyword_frequency", "word": "ice", "N": 1}, "Thin ice", "Ice, ice"),
        ({"func_name": "verify_letter_frequency", "letter": "e", "N": 2}, "Sleet", "Freeze"),
        ({"func_name": "verify_paragraph_count", "N": 2}, "Ice\n* * *\nSnow", "Ice and snow"),
        (
            {"func_name": "validate_word_constraint", "N": 3, "quantifier": "around"},
            "Very cold",
            "It is so very cold",
        ),
        ({"func_name": "validate_choice", "options": ["A)", "B)"]}, "B)", "Neither one"),
        ({"func_name": "validate_lowercase"}, "il fait très froid", "Il fait très froid"),
        (
            {"func_name": "validate_sections", "N": 1, "section_splitter": "Part"},
            "Part 1 ice",
            "Part 1 ice Part 2 snow",
        ),
        (
            {"func_name": "validate_paragraphs", "N": 2, "i": 2, "first_word": "Snow"},
            "Thin ice\n\nSnow falls",
            "Snow falls\n\nThin ice",
        ),
    ],
)
def test_tulus_rows(gold, kept, missed):
    marks = STRICT.score_group([kept, missed], gold=json.dumps({"end_phrase": None, **gold}))
    assert [each.reward for each in marks] == [1, 0]


def test_the_share_is_an_option_and_the_reason_names_what_was_missed():
    marks = Rubric(Instructions(partial_credit=True)).score("Very cold", **LISTED)
    assert (marks.reward, marks.answer_score.passed) == (0.5, False)
    assert "number_words (num_words=3, relation='at least')" in marks.answer_score.reason
    assert LENIENT.score("Very cold", grading_mode="fraction", **LISTED).reward == 0.5


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"gold": "42"}, "no instructions"),
        ({"instruction_id_list": []}, "one id or more"),
        ({**LISTED, "kwargs": [None]}, "each of the 2 ids"),
        ({**LISTED, "kwargs": [None, {"num_words": 3}]}, "needs the argument relation"),
        ({**LISTED, "kwargs": [None, {"num_words": 2.5, **LEAST}]}, "a whole number"),
        ({**LISTED, "kwargs": [None, {"num_words": 3, "relation": "over"}]}, "one of less than"),
        ({**COMMAS, "kwargs": [{"N": 2}]}, "takes no argument N"),
    ],
)
def test_an_unusable_row_abstains(row, reason):
    marks = LENIENT.score("It is cold", **row)
    assert marks.reward is None
    assert reason in marks.answer_score.reason


def test_an_unknown_id_stops_the_run():
    with pytest.raises(SetupError, match="no_comma"):
        LENIENT.score("", instruction_id_list=["punctuation:no_coma"])


def test_a_rule_of_your_own(tmp_path):
    (tmp_path / "own_rules.py").write_text(
        "def lines(reply, N: int): return reply.count('\\n') < N"
    )
    toml = '[[reward]]\ntype = "instructions"\nrules = { "own:lines" = "own_rules:lines" }'
    (tmp_path / "own.toml").write_text(toml)
    rubric = load_rubric(tmp_path / "own.toml")
    assert [paid(rubric, x, "own:lines", {"N": "1"}) for x in ("Ice", "Ice\nSnow")] == [1, 0]


def test_a_language_is_always_detected_alike():
    assert (
        len({paid(STRICT, "no come pasta", "change_case:english_lowercase") for _ in range(20)})
        == 1
    )
