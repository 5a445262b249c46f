"""The report in a real browser, with no network."""

import json
import os
import shutil

import pytest

from markscheme import Rubric
from markscheme.rewards import CallCost, ResultUseful, TextAnswer
from markscheme.scoring import score_files
from markscheme.scoring.report.page import write_report

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
HOSTILE = [
    "</script><script>window.broken = 1</script><!--",
    "<img src=missing.png onerror='window.broken = 1'>",
    r"$\href{javascript:window.broken=1}{x}$ $\text{<img src=x onerror=window.broken=1>}$",
    r"$\style{position:fixed}{x}$ $\hspace{99999em}$ $\def\a{\a\a}\a$ $\frac{$",
    "$$" + "{" * 290 + "x" + "}" * 290 + "$$ \ud800 $data",
    "__proto__",
]
LONG_NAME = "a-model-whose-name-goes-on-" * 4
LONG_SUM = " + ".join(map(str, range(100, 118)))
FILLER = "And so the working goes on. " * 100
RESPONSES = {
    ("Halve 1.", r"\frac{1}{2}"): [r"🙂🙂 As $\frac{2}{4}$, it is \boxed{0.5}", r"\boxed{2}"],
    ("Double 2.", "4"): [rf"{FILLER} I am confused. {FILLER} \boxed{{4}}", r"\boxed{4}"],
    ("Double 3.", "6"): [rf"\[{LONG_SUM}\] {'x' * 200} \boxed{{6}}", r"A guess: \boxed{5}"],
}
both_widths = pytest.mark.parametrize("width", [390, 1280])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        flags = [*QUIET.split(), "--no-first-run"]
        launched = driver.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=not is_root
        )
        yield launched.new_context(offline=True)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test on any error in the page or request from it."""
    page, report, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(report.as_uri()) or trouble.append(sent))

    def opened(source, fragment="", width=1280, **options):
        write_report(source, report, **options)
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(report.as_uri() + fragment)
        return page

    yield opened
    page.close()
    assert trouble == []


@pytest.fixture
def groups(save, tmp_path):
    """Three problems, each answered by two models, of which the first is always right."""
    rows = [
        {"id": f"{question[-2]}-{n}", "question": question, "gold": gold}
        | {"response": response, "model": ("small", LONG_NAME)[n]}
        for (question, gold), responses in RESPONSES.items()
        for n, response in enumerate(responses)
    ]
    score_files(save(rows), out=tmp_path / "out.csv")
    return tmp_path / "out.csv"


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def listed(page, column=1, kind="row"):
    return texts(page, f".{kind} > summary .cell:nth-child({column})")


def toggle(page, name, kind="row"):
    page.click(f'.{kind}[data-id="{name}"] > summary')


def focused(page):
    return " ".join(page.evaluate("document.activeElement.innerText").split())


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@both_widths
def test_a_bar_filters_and_the_address_holds_the_state(groups, show, width):
    page = show(groups, width=width, by=["model"])
    assert "66.7%" in page.inner_text(".figures")
    assert "pool samples that differ in model" in page.inner_text("#subjects")
    assert texts(page, ".broad .bar") == [
        "small 100.0% 43.9% to 100.0% · 3 rows",
        f"{LONG_NAME} 33.3% 6.1% to 79.2% · 3 rows",
    ]
    page.click(".broad .bar >> nth=1")
    assert listed(page) == ["2", "4", "6"]
    assert texts(page, ".facts")[0] == f"id: 1-1 · model: {LONG_NAME}"
    page.select_option("#sort", "-reward")
    page.select_option("#status", "incorrect")
    toggle(page, 6)
    page.reload()
    assert (listed(page), focused(page)[0]) == (["2", "6"], "6")
    assert "5 is not 6" in page.inner_text(".row[open] .ledger")
    assert fits(page)
    page.go_back()
    assert page.locator(".row[open]").count() == 0
    page.go_back()
    assert (listed(page), page.input_value("#status")) == (["4", "2", "6"], "")
    page.click("#chips button")
    assert page.inner_text("#count") == "6 of 6 rows"


@both_widths
def test_a_problem_shows_its_whole_group(groups, show, width):
    page = show(groups, "#row=2", width)
    page.click("text=Its problem: 2 samples, mean reward 0.5")
    page.wait_for_selector(".group")
    assert listed(page, 4) == ["+0.5", "-0.5"]
    page.select_option("#sort", "-mean")
    assert listed(page, 2, "problem") == ["2 of 2", "1 of 2", "1 of 2"]
    page.select_option("#status", "incorrect")
    toggle(page, 5, "problem")
    assert page.inner_text("#count") == "2 of 6 rows, in 2 problems"
    assert listed(page, 2) == ["correct", "incorrect"]
    toggle(page, 5)
    # The sum is typeset where it fits, and is otherwise its source, which can wrap.
    assert page.locator(".turn math").is_visible() == (width == 1280)
    assert (LONG_SUM in page.inner_text(".turn")) == (width == 390)
    assert fits(page)


@both_widths
def test_no_figure_is_cut_short(save, score, show, tmp_path, width):
    rows = [{"prompt": "Go", "response": reward} for reward in ("-0.000766", "-0.000111")]
    score(save(rows), rubric=Rubric(lambda response: float(response)))
    page = show(tmp_path / "scored.jsonl", width=width)
    figures = page.locator("#list .cell:is(:nth-child(3), :nth-child(4))")
    assert figures.evaluate_all("all => all.map(x => x.scrollWidth - x.clientWidth)") == [0] * 4


def test_the_answer_is_marked_and_cut_text_opens(groups, show):
    page = show(groups, "#row=1&row=3")
    assert texts(page, "mark.answer") == ["0.5", "4"]
    assert "found in a box" in page.inner_text(".verdict")
    assert page.locator(".turn mfrac mn").all_text_contents() == ["2", "4"]
    page.check("#latex")
    assert r"$\frac{2}{4}$" in page.inner_text(".turn")
    assert "confused" not in page.inner_text("#list")
    page.click(".fold")
    assert texts(page, ".turn .said")[1].split() == RESPONSES["Double 2.", "4"][0].split()
    page.fill("#search", "CONFUSED.")
    assert listed(page) == ["3"]
    assert "covered all 6 rows" in page.inner_text("#covered")
    toggle(page, 3)
    assert "confused" in page.inner_text(".turn")


def test_by_keyboard_alone(save, show, tmp_path):
    rows = [{"response": f"{FILLER} Answer: {n % 2}", "gold": "1"} for n in range(210)]
    score_files(save(rows), out=tmp_path / "out.jsonl")
    page = show(tmp_path / "out.jsonl")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return focused(page)

    assert press("Tab") == "Skip to the rows"
    assert press("Tab") == "correct 105 50.0%"
    assert press("Enter") == "105 of 210 rows"
    assert press("Tab", "Tab").startswith("2 correct")
    assert press("Space", "Tab") == "Link to row 2"
    assert press("Tab").endswith("more characters")
    assert "the working goes on" in press("Enter")
    assert press("Tab").startswith("4 correct")
    page.focus("#more")
    assert press("Enter").startswith("202 correct")
    assert press("Tab").startswith("204 correct")


def test_model_text_stays_text(save, show, tmp_path):
    rows = [{"id": x, "prompt": x, "response": f"{x} <answer>{x}</answer>"} for x in HOSTILE]
    rows = [row | {"gold": row["id"]} for row in rows]
    score_files(save(rows), out=tmp_path / "o.jsonl", rubric="math")
    opened = "&".join(f"row={n + 1}" for n in range(len(rows)))
    page = show(tmp_path / "o.jsonl", f"#{opened}&row=<img>&sort=__proto__", by=["gold"])
    assert page.locator(".episode").count() == len(rows)
    assert HOSTILE[0] in page.inner_text(".turn")
    assert page.locator("script").count() == 2
    unwanted = "img, [href]:not([href^='#row=']), [onerror], #list [style], #list [width]"
    assert page.locator(unwanted).count() == 0
    bars = page.locator(".plot:has-text('by gold') .bar").all()
    assert len(bars) == len(rows)
    for bar in bars:
        bar.dispatch_event("click")
        assert len(listed(page)) == 1
    assert page.evaluate("window.broken") is None


def test_a_large_file_says_what_it_sampled(save, show, tmp_path):
    rows = [{"prompt": str(n // 4), "response": "1", "gold": "1"} for n in range(1000)]
    rows[997]["response"] = "2"
    score_files(save(rows), out=tmp_path / "out.jsonl")
    page = show(tmp_path / "out.jsonl", "#row=998&row=2000", sample=122)
    assert "99.9%" in page.inner_text(".figures")
    assert "120 from 1,000 rows: 30 of 250 whole problems" in page.inner_text("#sampled")
    assert "Row 2000 is not in this page" in page.inner_text("#missing")
    assert focused(page).startswith("998 incorrect 0 -0.75")
    page.click("#earlier")
    assert len(listed(page)) == 120
    page.fill("#search", "2 is not 1")
    assert "only the 120 rows in this page" in page.inner_text("#covered")


def call(arguments):
    return {"function": {"name": "search", "arguments": arguments}}


@both_widths
def test_training_runs(save, score, show, tmp_path, width):
    messages = [
        {"role": "user", "content": "What is the capital of Peru?"},
        {"role": "assistant", "tool_calls": [call("{oops")]},
        {"role": "tool", "content": "The server said 400."},
        {"role": "assistant", "content": "Shall I try again?"},
        {"role": "user", "content": "Please do."},
        {"role": "assistant", "tool_calls": [call('{"query": "capital of Peru"}')]},
        {"role": "tool", "content": f"{FILLER} 🦙 The capital of Peru is Lima. {FILLER}"},
        {"role": "assistant", "content": "<answer>Lima</answer>"},
    ]
    rubric = Rubric(TextAnswer(weight=2), ResultUseful(weight=0.3), CallCost())
    (row,) = score(save([{"messages": messages, "gold": "Lima"}]), rubric=rubric).rows
    row["markscheme"]["advantages"] = [0.25, 0, 0, float("nan")]
    for run, steps in (("a/run", 2), ("b/run", 4)):
        for step in (1, 2):
            save([row | {"step": step}], f"{run}/rollouts/step-00000{step}.jsonl")
        logged = [{"step": n, "reward": n / 4, "loss": float("nan")} for n in range(steps + 1)]
        save("\n".join(map(json.dumps, logged)) + '\n{"step": 9, "rew', f"{run}/metrics.jsonl")
    page = show([tmp_path / "a/run", tmp_path / "b/run"], width=width)
    assert texts(page, ".legend .key") == ["a/run", "b/run"]
    lines = page.locator("svg[aria-label=reward] polyline").all()
    short, long = (line.get_attribute("points").split() for line in lines)
    assert (len(long), long[:3]) == (5, short)
    page.select_option("#step", "2")
    page.select_option("#source", "b/run")
    assert (listed(page), listed(page, 4)) == (["2-2"], ["+0.25"])
    toggle(page, "2-2")
    assert "Malformed" in texts(page, ".turn")[0]
    assert "The server said 400." in texts(page, ".turn")[0]
    assert texts(page, ".user .said") == ["What is the capital of Peru?", "Please do."]
    assert texts(page, ".tool mark.evidence") == texts(page, ".said mark.answer") == ["Lima"]
    assert texts(page, ".score")[2:] == [
        "result_useful, turn 3 1 × 0.3 = 0.3 the gold is in the result",
        "result_useful, turn 4 0 × 0.3 = 0 no call",
        "answer 1 × 2 = 2 the same as the gold",
        "call_cost -0.1 × 1 = -0.1 calls made: 2",
        "total 2.2",
    ]
    assert fits(page)


def test_a_run_that_saved_no_episodes(save, show, tmp_path):
    save([{"step": 1, "reward": 0.5}], "run/metrics.jsonl")
    page = show(tmp_path / "run")
    assert page.locator("svg[aria-label=reward]").is_visible()
    assert "saved no episodes" in page.inner_text("#subjects")
