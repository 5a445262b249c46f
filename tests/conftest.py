import itertools
import os

import pytest
from scripted import ScriptedServer

from markscheme.rewards import Model

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "RAY_USAGE_STATS_ENABLED": "0", "DO_NOT_TRACK": "1"}
_names = itertools.count()


@pytest.fixture(autouse=True)
def own_cache_and_no_key(tmp_path_factory, monkeypatch):
    monkeypatch.setenv(
        "MARKSCHEME_CACHE", str(tmp_path_factory.getbasetemp() / f"{next(_names)}.sqlite")
    )
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted
        scripted.shutdown()


@pytest.fixture
def model(server):
    """Makes a Model for the scripted server, with a client of its own."""
    name = f"judge-{next(_names)}"
    return lambda **options: Model(**{"name": name, "url": server.url, **options})


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tiny import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("tiny"))
