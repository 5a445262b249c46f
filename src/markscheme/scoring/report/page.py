"""Gather what the report shows, and put it in the page as JSON."""

from __future__ import annotations

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from string import Template

from markscheme.atomic_files import atomic_write
from markscheme.scoring.reading.records import Row
from markscheme.scoring.report.subject import Subject
from markscheme.scoring.report.text import Cutter
from markscheme.scoring.statistics import check_breakdown
from markscheme.scoring.writing import protect
from markscheme.types import SetupError

_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("elements.js", "state.js", "charts.js", "episode.js", "list.js")


def write_report(
    source: Path | Sequence[Path], out: Path, sample: int = 1000, by: Sequence[str] = ()
) -> None:
    """Write one page on scored files or runs' folders, which shows at most `sample` rows."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise SetupError(f"{out}: the name must end in .html")
    if out.is_dir():
        raise SetupError(f"{out} is a folder; give a file's name")
    paths = [source] if isinstance(source, Path) else list(source)
    subjects = [Subject(path, name, by) for name, path in _named(paths).items()]
    protect([each for subject in subjects for each in subject.sources], out)
    check_breakdown(by, [row for subject in subjects for row in subject.first_rows])
    page = _page(_content(subjects, sample))
    with atomic_write(out) as draft:
        draft.write_bytes(page.encode())


def _named(paths: list[Path]) -> dict[str, Path]:
    """Label each path by its name or, if two share one, by its path from their common folder."""
    given = {path.resolve(): path for path in paths}
    if len({path.name for path in given}) == len(given):
        return {path.name: given[path] for path in given}
    common = os.path.commonpath([path.parent for path in given])
    return {path.relative_to(common).as_posix(): given[path] for path in given}


def _content(subjects: list[Subject], room: int) -> Row:
    """`room` is how many rows the page may show in all."""
    shown = [subject.overview() for subject in subjects]
    # The smallest come first, so that the room which they do not need goes to the others.
    ranked = sorted(zip(subjects, shown, strict=True), key=lambda pair: pair[1]["summary"]["rows"])
    for done, (subject, overview) in enumerate(ranked):
        overview["problems"] = subject.problems(room // (len(ranked) - done))
        room -= sum(len(problem["rows"]) for problem in overview["problems"])
    cutter = Cutter(shown)
    shown = cutter.cut_all(shown)
    return {"subjects": shown, "formulas": cutter.formulas, "shortened": cutter.shortened}


def _page(content: Row) -> str:
    script = "".join((_WEB / name).read_text("utf-8") for name in _SCRIPTS)
    return Template((_WEB / "page.html").read_text("utf-8")).substitute(
        # With no "<" in it, the data cannot end its element.
        data=_as_json(content).replace("<", r"\u003c"),
        style=(_WEB / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _as_json(content: Row) -> str:
    """A browser refuses the whole of a document that holds a NaN, so each becomes null."""
    finite = json.loads(json.dumps(content, default=str), parse_constant=lambda name: None)
    return json.dumps(finite, separators=(",", ":"))
