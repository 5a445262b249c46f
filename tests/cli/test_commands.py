import json
import shlex
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from markscheme.cli import app

EXAMPLE = Path(__file__).parents[2] / "examples" / "answers.jsonl"
DOWN = """
from markscheme.types import OutageError

def down(response):
    raise OutageError("the service is down")
"""
FITS = """
def fits(response, prompt, limit):
    return prompt == "Hi" and len(response) <= limit
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)


def words(result):
    return " ".join(result.stdout.split())


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def read(name):
    return list(map(json.loads, Path(name).read_bytes().splitlines()))


def scored(name, *samples):
    """A problem for each string of samples. The gold is 1, and each digit is an answer."""
    rows = [{"question": f"q{n}", "gold": "1", "responses": list(x)} for n, x in enumerate(samples)]
    assert run("score", save("raw.jsonl", rows), "--out", name).exit_code == 0
    return name


@pytest.mark.parametrize(
    ("arguments", "code", "shown"),
    [
        ([r"So \boxed{0.75}.", "--gold", r"\frac34"], 0, "extracted 0.75 answer read as 0.75"),
        (["-5", "--gold", "-5"], 0, "verdict correct"),
        (["2", "--gold", "3"], 1, "verdict incorrect because 2 is not 3"),
        (["It is 3.", "--gold", "3", "--strict"], 1, "extracted nothing"),
        ([r"\boxed{3}", "--gold", "3", "--thinking"], 1, "verdict no_answer"),
        (["3.14", "--gold", r"\pi", "--rel-tol", "0.01"], 0, "verdict correct"),
        ([r"\boxed{Oslo}", "--gold", "B", "--choice", "Rome", "--choice", "Oslo"], 0, "option B"),
        (["3", "--gold", ""], 1, "verdict bad_gold"),
        ([r"\boxed{9^{9^{9^9}}}", "--gold", "1"], 1, "gold read as 1"),
        (["\\boxed{" + "(" * 500 + "1" + ")" * 500 + "}", "--gold", "2"], 1, "verdict undecided"),
        (["1", "--gold", "(" * 500 + "2" + ")" * 500], 1, "verdict"),
        (["\\boxed{[red]\x1b[2J}", "--gold", "1"], 1, r"extracted [red]\x1b[2J"),
    ],
)
def test_check(arguments, code, shown):
    result = run("check", *arguments)
    assert result.exit_code == code
    assert shown in words(result)


NO_COMMA = """--column 'instruction_id_list=["punctuation:no_comma"]' --column kwargs=[{}]"""
CALL = '[{"name": "f", "arguments": {"role": 1}}]'
SEARCHED = [
    {"role": "assistant", "tool_calls": [{"function": {"name": "search", "arguments": "{}"}}]},
    {"role": "tool", "content": "It is Oslo."},
    {"role": "assistant", "content": "<answer>Oslo</answer>"},
]


@pytest.mark.parametrize(
    ("response", "options", "code", "shown"),
    [
        ("Kristiania", """--rubric qa --gold '["Oslo", "Kristiania"]'""", 0, "reward 1.000"),
        ("Oslo", "--rubric choice --gold B --choice Rome --choice Oslo", 0, "verdict correct"),
        ("Yes, quite", f"--rubric instructions {NO_COMMA}", 1, "verdict incorrect"),
        ("Yes", NO_COMMA, 0, "kind instructions"),
        (CALL, f"--rubric calls --gold '{CALL}'", 0, "verdict correct"),
        (json.dumps(SEARCHED), "--rubric search --gold Oslo", 0, "result_useful 1.000 0.3"),
        ("It is 3.", "--rubric math --gold 3 --strict", 1, "verdict no_answer"),
        ("ab", "--rubric own.py:fits --prompt Hi --column limit=2", 0, "fits 1.000 1"),
        ("abc", "--rubric own.py:fits --prompt Hi --column limit=2", 1, "reward 0.000"),
    ],
)
def test_check_with_a_rubric(response, options, code, shown):
    Path("own.py").write_text(FITS)
    result = run("check", response, *shlex.split(options))
    assert result.exit_code == code
    assert shown in words(result)


def test_check_reads_standard_input():
    assert run("check", "-", "--gold", "4", stdin=b"\xff So,\n\\boxed{4}\n").exit_code == 0


def test_score_prints_its_choices_accuracy_and_statuses():
    result = run("score", EXAMPLE, "--out", "out.jsonl")
    rows = read("out.jsonl")
    correct = sum(row["markscheme"]["status"] == "correct" for row in rows)
    assert result.exit_code == 0
    assert "response = response, gold = gold, prompt = question, rubric = math" in result.stderr
    assert f"accuracy {correct / len(rows):.1%}" in words(result)
    assert f" correct {correct} incorrect" in words(result)
    assert {"reward", "status", "answer", "reason"} <= rows[0]["markscheme"].keys()


@pytest.mark.parametrize("text", ['{"response": "4", "gold": "4"}', "response;gold\n4;4\n"])
def test_score_reads_standard_input(text):
    summary = json.loads(run("score", "-", "--json", stdin=text).stdout)
    assert (summary["rows"], summary["accuracy"]) == (1, 1)


def test_a_file_redirected_in_is_not_overwritten():
    with Path(save("a.jsonl", [{"response": "4", "gold": "4"}])).open() as file:
        command = [sys.executable, "-m", "markscheme", "score", "-", "--out", "a.jsonl"]
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert "also an input" in done.stderr


def test_rows_left_out_show_in_the_exit_status():
    rows = [{"a": "4", "b": "4"}, {"a": "4"}]
    result = run("score", save("a.jsonl", rows), "--response", "a", "--gold", "b")
    assert result.exit_code == 1
    assert "a.jsonl:2: no column 'b'" in result.stderr
    assert "accuracy 100.0%" in words(result)


def test_the_judge_flags(server):
    source = save("a.jsonl", [{"response": r"\boxed{\text{a wug's square}}", "gold": "x^2"}])
    result = run("score", source, "--judge", "up", "--judge-url", server.url)
    assert result.exit_code == 0
    assert "accuracy 100.0%" in words(result)
    assert "up 1 calls" in words(result)


def test_an_outage_shows_in_the_exit_status():
    Path("down.py").write_text(DOWN)
    result = run(
        "score", save("a.jsonl", [{"response": "4"}]), "--rubric", "down.py:down", "--json"
    )
    assert (result.exit_code, json.loads(result.stdout)["abstained"]) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["check", "1", "--gold", "1", "--rel-tol", "2"], "rel_tol must be"),
        (["check", "1"], "with --gold"),
        (["check", "1", "--rubric", "qa"], "with --gold"),
        (["check", "1", "--rubric", "maths"], "Did you mean 'math'"),
        (["check", "1", "--column", "tests"], "NAME=VALUE"),
        (["check", "1", "--gold", "1", "--rubric", "math", "--rel-tol", "0.1"], "math_answer's"),
        (["score", "missing.jsonl"], "no such file"),
        (["score", "."], "holds no file"),
        (["score", EXAMPLE, "--rubric", "maths"], "Did you mean 'math'"),
        (["score", EXAMPLE, "--out", EXAMPLE / "out.jsonl"], "answers.jsonl"),
        (["score", EXAMPLE, "--max-cost", "1"], "need --judge"),
        (["compare", EXAMPLE, EXAMPLE], "is not scored"),
        (["filter", EXAMPLE, "--out", "a.jsonl"], "is not scored"),
        (["filter", EXAMPLE, "--out", "a.jsonl", "--min", "1", "--max", "0"], "above --max"),
        (["report", EXAMPLE], "is not scored"),
        (["report", EXAMPLE, "--out", "a.pdf"], "must end in .html"),
    ],
)
def test_a_mistake_ends_in_a_message(arguments, complaint):
    result = run(*arguments)
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_compare():
    a, b = scored("a.jsonl", "10", "00", "11", "1"), scored("b.csv", "11", "11", "10")
    summary = json.loads(run("compare", a, b, "--json", "--out", "flips.jsonl").stdout)
    counts = [summary[name] for name in ("rows", "only_in_a", "only_in_b", "gained", "lost")]
    assert counts == [6, 1, 0, 3, 1]
    # The problems move by 1/2, 1 and -1/2. With 1 and -1 added, their mean is 1/5.
    half = 1.959964 * statistics.stdev([1 / 2, 1, -1 / 2, 1, -1]) / 5**0.5
    assert summary["accuracy"]["interval"] == pytest.approx([1 / 5 - half, 1 / 5 + half])
    flips = [(row["row"], row["prompt"], row["b"]["answer"]) for row in read("flips.jsonl")]
    assert flips == [(2, "q0", "1"), (3, "q1", "1"), (4, "q1", "1"), (6, "q2", "0")]
    assert "accuracy 50.0% 83.3% +33.3%" in words(run("compare", a, b))
    assert "also an input" in run("compare", a, b, "--out", a).stderr


def test_compare_needs_shared_problems():
    run("score", EXAMPLE, "--out", "b.jsonl")
    assert "share no problem" in run("compare", scored("a.jsonl", "1"), "b.jsonl").stderr


def test_filter():
    source = scored("a.jsonl", "1111", "1000", "0000", "1110")
    assert "wrote 2 of 4 problems" in run("filter", source, "--out", "kept.jsonl").stderr
    assert read("kept.jsonl") == [
        {"question": "q1", "gold": "1", "pass_rate": 0.25, "sample_count": 4},
        {"question": "q3", "gold": "1", "pass_rate": 0.75, "sample_count": 4},
    ]
    run("filter", source, "--out", "kept.jsonl", "--min", "0", "--max", "0.25")
    assert [row["question"] for row in read("kept.jsonl")] == ["q1", "q2"]
    assert "also an input" in run("filter", source, "--out", source).stderr


def test_filter_keeps_the_prompt_and_the_gold_whole():
    asked = {"role": "user", "content": "Negate x."}
    chats = [[asked, {"role": "assistant", "content": answer}] for answer in ("-x", "x")]
    run("score", save("a.jsonl", [{"id": 1, "gold": "-x", "messages": chats}]), "--out", "b.jsonl")
    run("filter", "b.jsonl", "--out", "kept.csv")
    run("score", "kept.csv", "--response", "id", "--out", "c.jsonl")
    (row,) = read("c.jsonl")
    assert (row["prompt"], row["gold"], row["messages"]) == ("Negate x.", "-x", [asked])


@pytest.mark.parametrize(
    ("gold", "rubric", "note"),
    [
        (["Danube", "Duna"], "math", "most golds look like words"),
        ("Danube|Duna", "qa", "'Danube|Duna' is read as one gold"),
        ("Danube; Duna", "qa", "'Danube; Duna' is read as one gold"),
        (["Danube", "Duna"], "qa", ""),
        ("P(a|b)", "math", ""),
    ],
)
def test_golds_that_would_be_misread_get_a_note(gold, rubric, note):
    rows = save("rows.jsonl", [{"question": "Which?", "gold": gold, "response": "Danube"}])
    for command in (["score", rows, "--rubric", rubric], ["audit", rubric, rows]):
        notes = run(*command).stderr.splitlines()[1:]
        assert [note in line for line in notes] == ([True] if note else [])


def test_a_gated_part_that_abstains_leaves_accuracy_alone():
    Path("gated_down.py").write_text(DOWN)
    Path("gated.toml").write_text(
        '[[reward]]\ntype = "math_answer"\n'
        '[[reward]]\nfunction = "gated_down:down"\nonly_if = "answer"'
    )
    rows = save("rows.jsonl", [{"gold": "1", "response": x} for x in "1112"])
    summary = json.loads(run("score", rows, "--rubric", "gated.toml", "--json").stdout)
    assert (summary["accuracy"], summary["abstained"]) == (0.75, 3)


@pytest.mark.parametrize("name", ["rows.toml", "only/metrics.jsonl"])
def test_rows_are_read_under_a_name_that_suggests_something_else(name):
    Path("only").mkdir()
    save(name, [{"gold": "1", "response": "1"}])
    assert json.loads(run("score", Path(name).parts[0], "--json").stdout)["accuracy"] == 1


def test_files_without_ids_get_no_note_about_ids():
    files = [save(f"{gold}.jsonl", [{"gold": gold, "response": "1"}]) for gold in "12"]
    scored = run("score", *files, "--json")
    assert (json.loads(scored.stdout)["problems"], "ids" in scored.stderr) == (2, False)


def test_a_rubric_in_the_wrong_place_is_named():
    Path("qa.toml").write_text('[[reward]]\ntype = "qa"')
    misplaced = run("score", EXAMPLE, "qa.toml")
    assert (misplaced.exit_code, "accuracy" in misplaced.stdout) == (1, True)
    assert "A rubric goes after --rubric" in misplaced.stderr
    assert "made of: text_answer" in run("score", EXAMPLE, "--rubric", "qa.toml").stderr
