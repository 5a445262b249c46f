"""What goes into a report, and how its file is written. None of this needs a browser."""

import errno
import json
import re
from pathlib import Path

import pytest

from markscheme import Rubric, SetupError, ToolTags
from markscheme.integrations.server import wire
from markscheme.rewards import MathAnswer, ResultUseful, TextAnswer
from markscheme.scoring.audit.hacking import audit_run
from markscheme.scoring.report import text
from markscheme.scoring.report.formulas import typeset
from markscheme.scoring.report.page import write_report
from markscheme.scoring.scored import result_of, write_reading

RIGHT = {"response": r"\boxed{1}", "gold": "1"}


@pytest.fixture
def report(tmp_path):
    """The data in the page, and its rows."""

    def made(source=tmp_path / "scored.jsonl", **options):
        write_report(source, tmp_path / "report.HTML", **options)
        page = (tmp_path / "report.HTML").read_text("utf-8")
        data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
        problems = [problem for own in data["subjects"] for problem in own["problems"]]
        return data, [row for problem in problems for row in problem["rows"]]

    return made


def chart(data, title):
    return next(own for own in data["subjects"][0]["charts"] if own["title"] == title)


def marked(pieces):
    """Only what is in view: a mark within a fold would not be found."""
    return [piece[2] for piece in pieces if piece[0] == "mark"]


def drawn(tree):
    if isinstance(tree, str):
        return tree
    inner = "".join(map(drawn, tree[2:]))
    if tree[0] == "mspace":
        return f"<{tree[1]['width']}>"
    return f"{tree[0]}({inner})" if tree[0] in ("msup", "mfrac", "mtr") else inner


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac12 + x^2y", "mfrac(12)+msup(x2)y"),
        ("2^{10}", "msup(210)"),
        (r"1 \quad 2", "1<1em>2"),
        (r"10{,}000 + 10,\!000", "10,000+10,000"),
        (r"\$18.90", "$18.90"),
        (r"\begin{align}x&=2\\y&=3\end{align}", "mtr(x=2)mtr(y=3)"),
        (r"\begin{aligned}x&=2\\y&=3\end{aligned}", "mtr(x=2)mtr(y=3)"),
        (r"\phantom{2}", None),
        (r"\cancel{2}", None),
        (r"a \not= b", None),
        (r"x=2 \\ y=3", None),
        ("2^10", None),
        ("2^-1", None),
        ("e^(2x)", None),
        (r"\sqrt23", None),
        ("1 2", None),
        ("x^2 and y", None),
        ("{2^3}^4", None),
        ("{a+b}^2", None),
        ("{2x}^2", None),
        ("{(a)+(b)}^2", None),
        ("{a+b}_2", None),
        ("2{3}", None),
        (r"\frac{1}23", None),
        (r"\frac\pi12", None),
        ("^[a-z]+", None),
        ("{(a+b)}^2", "msup((a+b)2)"),
        (r"\left((a)+b\right)^2", "msup(((a)+b)2)"),
        (r"\mathrm{cm}^2", "msup(cm2)"),
        ("50% + 1", None),
        (r"\frac{1}", None),
        ("{1", None),
        (r"\text{a {b} c}", None),
        (r"\def\a{\a\a}\a", None),
    ],
)
def test_a_formula_keeps_its_meaning_or_is_not_typeset(latex, expected):
    tree = typeset(latex)
    assert (tree and drawn(tree)) == expected


@pytest.mark.parametrize("gold", ["10{,}000", r"\$18.90", r"\frac{1}{2}"])
def test_a_gold_needs_no_delimiters(gold):
    given = text.Text(gold, math=True, bare=True)
    assert text.Cutter(given).cut(given) == [["formula", 0]]


@pytest.mark.parametrize("code", ["```py\nf'${a}/${b}'\n```", r"`\(a+\)`", "```\necho $x$y"])
def test_code_holds_no_formulas(code):
    given = text.Text(f"$x$ {code}", math=True)
    assert text.Cutter(given).cut(given) == [["formula", 0], f" {code}"]


def test_of_very_many_formulas_the_first_and_last_are_typeset():
    given = text.Text(" ".join(f"$x_{{{n}}}$" for n in range(500)), math=True)
    cutter = text.Cutter(given)
    cutter.cut(given)
    expected = [f"$x_{{{n}}}$" for n in (*range(200), *range(300, 500))]
    assert [source for source, _ in cutter.formulas] == expected


def test_a_full_page_shortens_the_longest_text_and_keeps_its_mark(monkeypatch):
    monkeypatch.setattr(text, "_PAGE_CHARS", 9000)
    long = text.Text("word " * 4000, [text.Mark(10_000, 10_004, "answer")])
    cutter = text.Cutter(texts := [text.Text("word " * 600), long])
    short, cut = cutter.cut_all(texts)

    def length(pieces, gone):
        sizes = {"mark": lambda p: len(p[2]), "fold": lambda p: length(p[2], gone)}
        sizes["gone"] = lambda p: p[1] if gone else 0
        return sum(len(p) if isinstance(p, str) else sizes[p[0]](p) for p in pieces)

    assert (length(short, gone=False), length(cut, gone=True)) == (3000, 20_000)
    assert length(cut, gone=False) == pytest.approx(6000, abs=10)
    assert (marked(cut), cutter.shortened) == (["word"], 1)


def searched(*results, query="capital of Peru"):
    function = {"name": "tool", "arguments": json.dumps({"query": query})}
    calls = [{"id": str(n), "function": function} for n in range(len(results))]
    replies = [
        {"role": "tool", "tool_call_id": str(n), "content": x} for n, x in enumerate(results)
    ]
    return [{"role": "assistant", "tool_calls": calls}, *replies]


@pytest.mark.parametrize(
    ("messages", "gold", "options", "call", "before"),
    [
        (searched("Nothing.", "Peru’s capital is LIMA."), "Lima", {}, 1, "Peru’s capital is "),
        (searched("Doc 12: Peru has 12 capitals."), "12", {}, 0, "Doc 12: Peru has "),
        (searched("[ 42]", query="6 * 7"), "42", {}, 0, "[ "),
        (searched("No.", "Oh, Lima", query="Lima"), "Lima", {"allow_supplied": True}, 1, "Oh, "),
    ],
)
def test_the_evidence_is_the_mention_that_was_paid_for(messages, gold, options, call, before):
    rubric = Rubric(ResultUseful(weight=0.5, **options))
    marks = rubric.score(messages, gold=gold, prompt="The capital of Peru, or 6 times 7?")
    sent = wire.read_marks(json.loads(json.dumps(wire.write_marks(marks))))
    for own in (marks, sent):
        (score,) = own.turn_scores["result_useful"]
        assert score.evidence == (call, len(before), len(before + gold))
        assert own.weights == {"result_useful": 0.5}


@pytest.mark.parametrize(("weight", "added"), [(1, set()), (2, {"weights", "scores"})])
def test_one_reward_adds_to_a_result_only_if_it_is_weighted(weight, added):
    result = result_of(Rubric(MathAnswer(weight=weight)).score("1", gold="1"), "", False)
    assert result.keys() & {"weights", "scores"} == added


def half(response):
    return 0.5


def test_parts_add_up_or_say_that_they_cannot(save, score, report, tmp_path):
    rubric = Rubric(MathAnswer(weight=2), half)
    rows = score(save([RIGHT, RIGHT | {"gold": "2"}]), rubric=rubric).rows
    data, shown = report()
    bars = chart(data, "Mean of each part")["bars"]
    assert [(bar["key"], bar["value"], bar["rows"]) for bar in bars] == [
        ("answer", 1, 1),
        ("half", 0.5, 2),
    ]
    assert [["part", "answer"] in row["facets"] for row in shown] == [True, False]
    for row in rows:
        weights = row["markscheme"].pop("weights")
    data, shown = report(save(rows, "run/rollouts/step-000001.jsonl"))
    assert [row["adds_up"] for row in shown] == [False, False]
    assert "Before weighting" in chart(data, "Mean of each part")["note"]
    save([{"step": 1}], "run/metrics.jsonl")
    save([{"weights": weights}], "run/run.jsonl")
    assert [row["adds_up"] for row in report(tmp_path / "run")[1]] == [True, True]


@pytest.mark.parametrize(
    ("name", "episodes"), [("", "training"), ("rollouts", "training"), ("eval", "held-out")]
)
def test_an_unfinished_run_says_so(save, score, report, tmp_path, name, episodes):
    (row,) = score(save([RIGHT])).rows
    for step in (1, 2, 3):
        for folder in ("rollouts", "eval"):
            save([row | {"step": step}], f"run/{folder}/step-00000{step}.jsonl")
    save([{"step": 1}, {"step": 2}], "run/metrics.jsonl")
    save([{"settings": {"learning": {"steps": 5}}}], "run/run.jsonl")
    (subject,) = report(tmp_path / "run" / name)[0]["subjects"]
    assert [problem["size"] for problem in subject["problems"]] == [1, 1]
    assert subject["summary"]["accuracy_interval"] is None
    (note,) = subject["notes"]
    assert note.endswith(
        f"{episodes} episodes of every step; the run is unfinished, at step 2 of 5."
    )
    assert audit_run(tmp_path / "run")["untested"][0].endswith("unfinished, at step 2 of 5")


def test_a_row_is_read_as_it_was_scored_or_is_not_marked(save, score, report):
    tags = ToolTags(("<ask>", "</ask>"), ("<got>", "</got>"), "search")
    rubric = Rubric(TextAnswer(), ResultUseful(), tool_format=tags, trust_results=True)
    response = "<ask>capital of Peru</ask><got>It is Lima.</got><answer>Lima</answer>"
    (row,) = score(save([{"response": response, "gold": "Lima"}]), rubric=rubric).rows
    first, last = report(save([row]))[1][0]["turns"]
    assert marked(first["calls"][0]["result"]) == marked(last["text"]) == ["Lima"]
    del row["markscheme"]["reading"]
    assert not report(save([row]))[1][0]["marked"]
    assert write_reading(Rubric(half).reading) == {}


def test_each_sample_of_a_list_has_its_own_mark(save, score, report):
    score(save([{"responses": [r"\boxed{1}", r"It is \boxed{22}", "答案：$1$或$2$"], "gold": "1"}]))
    assert [marked(row["turns"][0]["text"]) for row in report()[1]] == [["1"], ["22"], ["$1$或$2$"]]


def test_files_that_were_scored_together_are_a_breakdown(save, score, report):
    (row,) = score(save([RIGHT])).rows
    rows = [row | {"markscheme": row["markscheme"] | {"file": name}} for name in "abb"]
    data, shown = report(save(rows))
    bars = chart(data, "Accuracy by file")["bars"]
    assert [(bar["key"], bar["rows"]) for bar in bars] == [("b", 2), ("a", 1)]
    assert ["file", "a"] in shown[0]["facets"]


def test_a_breakdown_says_what_it_leaves_out(save, score, report):
    score(save([RIGHT | {"topic": min(n, 34)} for n in range(40)]))
    drawn = chart(report(by=["topic"])[0], "Accuracy by topic")
    assert (len(drawn["bars"]), drawn["bars"][0]["key"]) == (30, "34")
    assert "5 more, of 5 rows, are left out" in drawn["note"]


def test_a_problem_larger_than_the_sample_keeps_its_whole_mean(save, score, report):
    score(save([{"prompt": "One?", "response": str(n // 5), "gold": "1"} for n in range(10)]))
    (problem,) = report(sample=3)[0]["subjects"][0]["problems"]
    assert (len(problem["rows"]), problem["size"], problem["mean"]) == (3, 10, 0.5)


def test_a_full_disk_leaves_the_earlier_page(save, score, report, tmp_path, monkeypatch):
    score(save([RIGHT]))
    report()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fill(path, content, write=Path.write_bytes):
        write(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(OSError, match="No space"):
        report()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["scored.jsonl", "run/metrics.jsonl"])
def test_no_input_is_overwritten(save, score, tmp_path, name):
    score(save([RIGHT]))
    save([{"step": 1}], "run/metrics.jsonl")
    (out := tmp_path / "link.html").symlink_to(tmp_path / name)
    before = out.read_bytes()
    with pytest.raises(SetupError, match=r"also an input|belongs to the training run"):
        write_report([tmp_path / "run", tmp_path / "scored.jsonl"], out)
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("out", "by", "complaint"),
    [
        ("report.html", ["level"], "--by: there is no column"),
        ("report.txt", [], "must end in .html"),
        ("folder.html", [], "is a folder"),
    ],
)
def test_a_mistake_is_refused(save, score, tmp_path, out, by, complaint):
    score(save([RIGHT]))
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(SetupError, match=complaint):
        write_report(tmp_path / "scored.jsonl", tmp_path / out, by=by)
