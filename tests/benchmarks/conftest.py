import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """A folder that stands in for GitHub. git may use no other kind of address."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.setattr("public_sets.files.HOST", (tmp_path / "host").as_uri())
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return tmp_path / "host"


@pytest.fixture
def publish(host):
    """Makes a repository on the stand-in host, from the text or bytes of its files by path."""

    def publish(repository, files, branch="main"):
        root = host / repository
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        git = ["git", "-C", root, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (
            f"init --initial-branch={branch}",
            "config uploadpack.allowFilter true",
            "add .",
            "commit --message=Data",
        ):
            subprocess.run([*git, *words.split()], check=True, capture_output=True)

    return publish
