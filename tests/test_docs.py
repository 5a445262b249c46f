"""The manual's examples run, its links lead somewhere, and every shipped config loads."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from markscheme import load_rubric, rl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), vars(module))
    for table in filter(lambda text: "[[reward]]" in text, blocks(page, "toml")):
        (tmp_path / "rubric.toml").write_text(table)
        assert load_rubric(tmp_path / "rubric.toml").rewards
    links = re.findall(r"\]\((?!http|#)([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "path", [*ROOT.glob("examples/*.toml"), *ROOT.glob("src/**/*.toml")], ids=lambda path: path.name
)
def test_a_shipped_config(path):
    is_rubric = "[[reward]]" in path.read_text()
    assert load_rubric(path if is_rubric else rl.load_config(path).rubric, path.parent).rewards
