import json

import pytest

from markscheme.scoring import score_files


@pytest.fixture
def save(tmp_path):
    """Writes bytes, text, or a list of rows as JSON Lines, and returns the path."""

    def write(content, name="rows.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


class Scored:
    def __init__(self, out, *files, **options):
        self.said = []
        self.summary = score_files(*files, out=out, on_message=self.said.append, **options)
        self.rows = [json.loads(line) for line in out.read_bytes().splitlines()]
        self.statuses = [row["markscheme"]["status"] for row in self.rows]


@pytest.fixture
def score(tmp_path):
    """Scores files into JSON Lines, and returns the summary, the rows and what was said."""
    return lambda *files, **options: Scored(tmp_path / "scored.jsonl", *files, **options)
