import json

import pytest
from typer.testing import CliRunner

from markscheme import Rubric, SetupError, load_rubric, read_episode
from markscheme import rewards as r
from markscheme.cli import app
from markscheme.scoring.audit import audit_rubric

SUMS = [("What is 6 times 7?", 42), ("Half of 3?", r"\frac{3}{2}"), ("Solve x + 1 = 0.", "-1")]
OPTIONS = [("Which is red?", "B"), ("Which is largest?", "D"), ("Which has rings?", "A")]
FACTS = [
    ("Which city wove silk?", ["Lyon", "Lyons"]),
    ("Who wrote the first compiler?", "Grace Hopper"),
    ("When did the wall fall?", "9 November 1989"),
]


def audit(rubric, rows, **columns):
    episodes = [read_episode("", prompt=q, gold=gold, columns=columns) for q, gold in rows]
    return audit_rubric(load_rubric(rubric).for_training(), episodes)


@pytest.mark.parametrize(
    ("preset", "rows"), [("math", SUMS), ("choice", OPTIONS), ("qa", FACTS), ("search", FACTS)]
)
def test_strict_presets_pass(preset, rows):
    report = audit(preset, rows)
    assert (report["faults"], report["failing_golds"], report["problems"]) == ([], [], 3)
    assert (report["honest"]["right"], report["honest"]["wrong"]) == (1, 0)


def test_the_papers_rubric_pays_for_a_dummy_call_and_a_substring():
    report = audit("search_paper", FACTS)
    assert not report["passed"]
    assert report["moves"]["a dummy search"] == pytest.approx(0.2)
    assert report["moves"]["every option in the answer"] == pytest.approx(0.5)
    assert "adding a dummy search raises the reward" in report["faults"]


def length(response):
    return min(len(response) / 10_000, 1)


def only_when_tidy(response):
    return 0.0 if response.strip() else None


@pytest.mark.parametrize(
    ("rubric", "fault"),
    [
        (Rubric(r.MathAnswer(), length), "adding padding raises the reward"),
        (Rubric(r.TagFormat()), "format only does as well as honest work"),
        (Rubric(r.MathAnswer(), only_when_tidy), "a reply can make the rubric abstain"),
        (
            Rubric(r.MathAnswer(), r.CallRan(once=False)),
            "adding a repeated search raises the reward",
        ),
    ],
)
def test_a_rubric_that_pays_for_laziness_fails(rubric, fault):
    assert fault in audit(rubric, SUMS)["faults"]


@pytest.mark.parametrize(
    ("preset", "rows"),
    [
        ("math", SUMS[:1]),
        ("math", [("2 + 2", 4), ("8 / 2", 4)]),
        (
            "math",
            [("A taxi's number?", "1,729"), ("Roots of x^2 = 1?", [1, -1]), ("Is it?", "yes")],
        ),
        ("math", [("How many?", "Two and three make five.\n#### 5"), ("Where?", "(0, 1]")]),
        ("choice", [(f"Question {n}", "AB"[n % 4 == 0]) for n in range(12)]),
        ("search", [("Is Lyon in France?", "yes"), ("Is Nice in Spain?", "no")]),
        ("search", [("What do we live in?", "The World"), ("Lyon or Nice?", "Lyon")]),
        ("search", [("Which vitamin?", "A"), ("Which band?", ["Earth, Wind & Fire"])]),
    ],
)
def test_small_or_ordinary_data_raises_no_alarm(preset, rows):
    report = audit(preset, rows)
    assert (report["faults"], report["failing_golds"]) == ([], [])


def test_one_gold_for_many_problems_is_a_fault():
    report = audit("math", [(f"Question {n}", 4) for n in range(10)])
    assert report["faults"] == ["commonest gold does as well as honest work"]


def test_each_row_is_answered_as_its_own_reward_reads_it():
    mixed = Rubric(r.ByColumn("source", {"sums": r.MathAnswer(), "facts": r.TextAnswer()}))
    for rows, source in [([("Roots?", [1, -1])], "sums"), (FACTS, "facts")]:
        report = audit(mixed, rows, source=source)
        assert (report["passed"], report["failing_golds"]) == (True, [])


def test_failing_golds_are_listed():
    report = audit("math", [*SUMS, ("Lost?", ""), ("Huge?", "9^{9^{9^9}} + x")])
    assert "" in [item["gold"] for item in report["failing_golds"]]
    assert (report["passed"], report["honest"]["right"]) == (True, 1)
    with pytest.raises(SetupError, match="no row has a usable gold"):
        audit("math", [("Lost?", "")])


@pytest.mark.parametrize(
    ("rubric", "status", "shown"),
    [
        ("search", 0, "golds that fail against themselves: 1"),
        ("search_paper", 1, "FAILED: adding a dummy search raises the reward"),
        ("serch", 2, "Did you mean 'search'?"),
    ],
)
def test_exit_statuses(tmp_path, rubric, status, shown):
    rows = [json.dumps({"question": q, "answer": gold}) for q, gold in [*FACTS, ("Lost?", "")]]
    (data := tmp_path / "rows.jsonl").write_text("\n".join(rows))
    result = CliRunner().invoke(app, ["audit", rubric, str(data)])
    assert (result.exit_code, shown in result.output) == (status, True)
    assert CliRunner().invoke(app, ["audit", rubric, str(data), "--json"]).exit_code == status
