import pytest
from played import config_for, in_turn, saved

from markscheme import rl


@pytest.fixture
def toml(tiny, tmp_path):
    from runs import write_toml

    return write_toml(tiny, tmp_path)


@pytest.fixture
def episodes(server, model, tmp_path):
    """Plays the turns against a hosted model, and gives the rows that `eval` saves."""

    def run(*turns, **settings):
        if turns:
            server.script = in_turn(*turns)
        rl.evaluate(config_for(**settings), model(cache=False), tmp_path / "played.jsonl")
        return saved(tmp_path / "played.jsonl")

    return run
