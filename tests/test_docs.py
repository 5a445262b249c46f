"""The manual's examples run, its links lead somewhere, and every shipped config loads."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from manual import BLOCK, Reader, forget_modules_in
from scripted import sections, verdict

from markscheme import load_rubric, rl
from markscheme.types import VERSION

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def reader(tmp_path, monkeypatch, server, request):
    def encoder():
        from tiny import save_tiny_encoder

        return save_tiny_encoder(tmp_path / "encoder", "where is near beyond oslo tower")

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    save_labelled(tmp_path / "labelled.jsonl")
    server.script = lambda asked: verdict("yes" if "near" in str(sections(asked)) else "no")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    stand_ins = {"train": lambda: request.getfixturevalue("tiny"), "fit": encoder}
    yield Reader(monkeypatch, server.url, stand_ins)
    forget_modules_in(tmp_path)


def save_labelled(path):
    replies = {"oslo": True, "near tower": True, "beyond tower": False}
    rows = (
        {"question": f"where is {n}", "gold": "oslo", "response": x, "correct": right, "model": "a"}
        for n in range(300)
        for x, right in replies.items()
    )
    path.write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, reader):
    reader.follow(page.read_text())


def test_the_commands_that_init_prints_run(reader):
    status, printed = reader.run("markscheme init 'my project'")
    assert status == 0
    reader.sh("\n".join(re.findall(r"(?m)^  ((?:cd|markscheme|pip) .*)", printed)))
    assert {"scored.jsonl", "report.html", "run.html"} <= {path.name for path in Path().iterdir()}


def test_init_overwrites_nothing(reader):
    Path("rubric.toml").write_text("mine")
    status, printed = reader.run("markscheme init .")
    assert (status, Path("rubric.toml").read_text()) == (2, "mine")
    assert "already holds rubric.toml" in printed
    assert not Path("train.toml").exists()


def test_the_version_is_printed(reader):
    assert reader.run("markscheme --version") == (0, f"markscheme {VERSION}\n")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("examples/*.toml"), *ROOT.glob("src/**/presets/*.toml")],
    ids=lambda path: path.name,
)
def test_a_shipped_config(path):
    is_rubric = "[[reward]]" in path.read_text()
    assert load_rubric(path if is_rubric else rl.load_config(path).rubric, path.parent).rewards
