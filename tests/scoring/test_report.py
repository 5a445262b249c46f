"""The report in a real browser, with no network."""

import json
import os
import shutil

import pytest

from markscheme.scoring import score_files
from markscheme.scoring.report.page import write_report
from markscheme.types import SetupError

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
HOSTILE = [
    "</script><script>window.broken = 1</script><!--",
    "<img src=missing.png onerror='window.broken = 1'>",
    r"$\href{javascript:window.broken=1}{x}$ $\text{<img src=x onerror=window.broken=1>}$",
    r"$\style{position:fixed}{x}$ $\hspace{99999em}$ $\def\a{\a\a}\a$ $\frac{$",
    "$$" + "{" * 290 + "x" + "}" * 290 + "$$ \ud800 $data",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        flags = [*QUIET.split(), "--no-first-run"]
        yield driver.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=not is_root
        )


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test on any error in the page or request from it."""
    context, report, trouble = browser.new_context(offline=True), tmp_path / "report.html", []
    page = context.new_page()
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda asked: asked.url == report.as_uri() or trouble.append(asked.url))

    def opened(source, **options):
        write_report(source, report, **options)
        page.goto(report.as_uri())
        return page

    yield opened
    context.close()
    assert trouble == []


def open_row(page, place):
    row = page.locator("#rows > details").nth(place)
    row.locator("summary").click()
    row.locator(".block").first.wait_for()
    return row


def test_filter_search_and_open_a_row(save, show, tmp_path):
    rows = [
        {"question": "Halve 1.", "gold": r"\frac{1}{2}", "response": r"It is $\frac{2}{4}$."},
        {"question": "Double 2.", "gold": "4", "response": r"A guess: \boxed{5}"},
        {"question": "Double 3.", "gold": "6", "response": r"\boxed{6}"},
    ]
    score_files(save(rows), out=tmp_path / "out.csv")
    page = show(tmp_path / "out.csv", by=["gold"])
    assert "66.7%" in page.inner_text("#figures")
    assert "Accuracy by gold" in page.inner_text("#plots")
    assert open_row(page, 0).locator(".turn mfrac mn").all_text_contents() == ["2", "4"]
    page.fill("#search", "DOUBLE")
    assert page.locator("#rows .status").all_inner_texts() == ["incorrect", "correct"]
    page.select_option("#status", "incorrect")
    assert page.inner_text("#count") == "1 matching"
    assert "5 is not 4" in open_row(page, 0).inner_text()


def test_model_text_stays_text(save, show, tmp_path):
    rows = [{"prompt": x, "response": f"{x} <answer>{x}</answer>", "gold": x} for x in HOSTILE]
    score_files(save(rows), out=tmp_path / "out.jsonl", rubric="math")
    page = show(tmp_path / "out.jsonl", by=["gold"])
    for place in range(len(rows)):
        open_row(page, place)
    assert HOSTILE[0] in page.inner_text("#rows")
    assert page.evaluate("window.broken") is None
    assert page.locator("script").count() == 2
    assert page.locator("img, a, [href], [onerror], #rows [style], #rows [width]").count() == 0


def test_a_large_file_says_what_it_sampled(save, show, tmp_path):
    rows = [{"response": "2" if n == 77 else "1", "gold": "1"} for n in range(1000)]
    score_files(save(rows), out=tmp_path / "out.jsonl")
    page = show(tmp_path / "out.jsonl", sample=120)
    assert "99.9%" in page.inner_text("#figures")
    assert "sample of 120 from 1,000" in page.inner_text("#count")
    page.click("#more")
    statuses = page.locator("#rows .status").all_inner_texts()
    assert (len(statuses), statuses.count("incorrect")) == (120, 1)


def test_a_training_run(save, score, show, tmp_path):
    call = {"function": {"name": "search", "arguments": '{"query": "capital of Peru"}'}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "Lima is the capital."},
        {"role": "assistant", "content": "<answer>Lima</answer>"},
    ]
    (row,) = score(save([{"messages": messages, "gold": "Lima"}]), rubric="search").rows
    row["markscheme"]["advantages"] = [0.25, float("nan")]
    for step in (1, 2):
        save([row | {"step": step}], f"run/rollouts/step-00000{step}.jsonl")
    metrics = [{"step": n, "reward": n / 4, "loss": float("nan") if n else 1} for n in range(3)]
    save("\n".join(map(json.dumps, metrics)) + '\n{"step": 3, "rew', "run/metrics.jsonl")
    page = show(tmp_path / "run")
    assert page.locator("svg[aria-label=reward] circle").count() == 3
    page.select_option("#step", "2")
    assert page.inner_text("#count") == "1 matching"
    first, second = open_row(page, 0).locator(".turn").all_inner_texts()
    assert "advantage 0.25" in first
    assert "Lima is the capital." in first
    assert "the gold is in the result" in first
    assert "<answer>Lima</answer>" in second


def test_a_run_that_saved_no_episodes(save, show, tmp_path):
    save([{"step": 1, "reward": 0.5}], "run/metrics.jsonl")
    assert show(tmp_path / "run").locator("svg[aria-label=reward]").is_visible()


def test_an_unknown_breakdown_is_refused(save, score, tmp_path):
    score(save([{"response": "1", "gold": "1"}]))
    with pytest.raises(SetupError, match="--by: there is no column"):
        write_report(tmp_path / "scored.jsonl", tmp_path / "report.html", by=["level"])
