import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from markscheme import SetupError
from markscheme.background import wait_for
from markscheme.judges.cache import Cache
from markscheme.judges.client import Client
from markscheme.rewards import Model


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(Path(__file__).parents[1] / "stored/judge-cache-1.sqlite", tmp_path))


def look_up(path, request):
    async def miss():
        return "missed"

    client = Client(Model(name="stored", url="http://127.0.0.1/v1", cache=str(path)))
    return wait_for(client.once(request, miss))


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def test_a_stored_cache_of_format_1_still_answers(stored):
    assert look_up(stored, "a question") == [[1.0], "The same city."]
    assert look_up(stored, "another") == "missed"


def test_a_damaged_entry_is_a_miss(stored):
    change(stored, "UPDATE replies SET reply = '{'")
    assert look_up(stored, "a question") == "missed"


def test_a_later_format_is_refused(stored):
    change(stored, "PRAGMA user_version = 2")
    with pytest.raises(SetupError, match="later markscheme"):
        Cache(stored)
