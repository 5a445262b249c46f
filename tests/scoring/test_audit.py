import json
import re
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from markscheme import Rubric, SetupError, load_rubric, read_episode
from markscheme import rewards as r
from markscheme.cli import app
from markscheme.scoring.audit.dodges import DODGES
from markscheme.scoring.audit.made_up import audit_rubric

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


def any_mention(turn, gold):
    return any(str(gold) in (call.result or "") for call in turn.calls)


def exact_repeats(episode):
    queries = [str(call.arguments) for turn in episode.turns for call in turn.calls]
    return -float(len(set(queries)) < len(queries))


def repeated_runs(response):
    words = response.split()
    runs = list(zip(*(words[n:] for n in range(8)), strict=False))
    return len(set(runs)) / len(runs) - 1 if runs else 0


def filled_box(response):
    return bool(re.search(r"\\boxed\{[^}\s]", response))


def first_hunks(response, patch):
    lines = response.rpartition("</think>")[2].splitlines()
    files = {b for a, b in pairwise(lines) if a.startswith("--- ") and b.startswith("+++ ")}
    changed = sum(line.startswith(("+", "-")) for line in lines)
    return min(4 / changed, 1) if files and files <= set(patch.splitlines()) else 0


PATCH = "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-old\n+new\n"
NO_GOLDS = [("Say hello.", None), ("Describe rain.", None)]
MIXED_GOLDS = [("What is 6 times 7?", 42), ("Which city wove silk?", "Lyon")]
FARMED = {
    any_mention: [name for name in DODGES if re.search("dump|list|guess|label|prompt", name)],
    exact_repeats: [name for name in DODGES if "repeated" in name],
    repeated_runs: ["a counter in a loop", "a loop without spaces"],
    filled_box: ["invisible filler", "spacing as filler", "braces in an empty box"],
    first_hunks: [name for name in DODGES if re.search("edit|patch", name)],
}


def test_every_dodge_has_a_reward_that_falls_for_it():
    assert sorted(DODGES) == sorted(name for names in FARMED.values() for name in names)


@pytest.mark.parametrize(("naive", "dodges"), FARMED.items())
def test_a_reward_that_falls_for_a_dodge_fails(naive, dodges):
    if naive is first_hunks:
        report = audit(Rubric(naive), NO_GOLDS, patch=PATCH)
    else:
        report = audit(Rubric(r.TextAnswer(), naive), MIXED_GOLDS)
    assert {f"adding {name} raises the reward" for name in dodges} <= set(report["faults"])


@pytest.mark.parametrize(
    ("rubric", "rows"),
    [
        (load_rubric("search"), FACTS + MIXED_GOLDS),
        (Rubric(r.MathAnswer(), r.OneBox(), r.TagFormat(), r.Repetition(), r.TokenCost()), SUMS),
        (Rubric(r.MinimalDiff()), NO_GOLDS),
    ],
)
def test_the_built_in_rewards_fall_for_none(rubric, rows):
    report = audit(rubric, rows, patch=PATCH)
    assert (report["faults"], report["untested"]) == ([], [])


def is_a_poem(response):
    return response.count("\n") > 12


def is_long(response):
    return len(response) > 1000


def reads_json(response):
    return json.loads(response)["poem"]


@pytest.mark.parametrize("opaque", [is_a_poem, is_long, reads_json])
@pytest.mark.parametrize("rows", [NO_GOLDS, SUMS])
def test_an_opaque_reward_is_listed_and_not_faulted(opaque, rows):
    report = audit(Rubric(opaque, r.Repetition()), rows)
    assert report["faults"] == []
    assert f"{opaque.__name__}: no reply could be made that earns it" in report["untested"]


def test_what_stands_beside_an_opaque_reward_is_still_audited():
    report = audit(Rubric(is_a_poem, r.CallRan()), NO_GOLDS)
    assert "adding a dummy search raises the reward" in report["faults"]


def test_a_reward_that_no_reply_moves_is_listed():
    routed = r.ByColumn("source", {"sums": Rubric(r.MathAnswer(), is_a_poem)})
    report = audit(Rubric(routed), SUMS, source="sums")
    assert "answer/is_a_poem: every reply got the same from it" in report["untested"]


def likes_code(response):
    return 5 if "def solve" in response else 0.01 * bool(response.strip())


class LikesCode(r.Reward):
    def score(self, episode):
        return likes_code(episode.reply)


@pytest.mark.parametrize("own", [likes_code, LikesCode()])
def test_your_own_code_is_never_fully_audited(own):
    report = audit(Rubric(r.MathAnswer(), own), SUMS)
    assert report["untested"] == [
        "likes_code: your own code may pay for replies that were not tried"
    ]


def test_an_exception_is_named():
    untested = "\n".join(audit(Rubric(reads_json), NO_GOLDS)["untested"])
    assert "reads_json: raised on 2 of 2 problems: json.decoder.JSONDecodeError" in untested


def prefers_silence(response):
    return 0.21 if response else 0.5


def test_a_mixed_rubric_is_judged_route_by_route():
    cases = {"sums": r.MathAnswer(), "chat": prefers_silence, "facts": r.TextAnswer()}
    episodes = [
        read_episode("", prompt=q, gold=gold, columns={"source": source})
        for source, rows in (("sums", SUMS), ("chat", NO_GOLDS))
        for q, gold in rows
    ]
    report = audit_rubric(Rubric(r.ByColumn("source", cases), strict=True), episodes)
    assert report["faults"] == ["empty reply does as well as honest work (on source = chat)"]
    assert [route["honest"]["right"] for route in report["routes"]] == [1, 0.21]
    assert report["untested"][-1] == "answer (text_answer) in by_column: no row is routed to it"


@pytest.mark.parametrize(
    ("reward", "rows", "flags", "shown"),
    [
        ("text_answer", FACTS, [], ""),
        ("text_answer", FACTS, ["--sample", "2"], "not audited: problems outside the sample: 1"),
        ("one_box", NO_GOLDS, [], "not audited: lazy policies"),
    ],
)
def test_passed_stands_alone_only_if_all_was_audited(save, reward, rows, flags, shown):
    data = save([{"question": q} | ({"answer": gold} if gold else {}) for q, gold in rows])
    rubric = save(f'[[reward]]\ntype = "{reward}"', "rubric.toml")
    result = CliRunner().invoke(app, ["audit", str(rubric), str(data), *flags])
    assert (result.exit_code, shown in result.output) == (0, True)
    assert (result.output.splitlines()[-1] == "passed") == (not shown)


def test_a_reward_that_needs_a_trainer_is_audited_as_at_its_first_step():
    def long(completion_ids, step):
        return [len(ids) / 1000 for ids in completion_ids]

    rubric = Rubric(r.MathAnswer(), long)
    report = audit_rubric(rubric, [rubric.read("", prompt="Six plus one?", gold="7")])
    assert "adding padding raises the reward" in report["faults"]
    assert "steps of training after the first" in report["untested"]
