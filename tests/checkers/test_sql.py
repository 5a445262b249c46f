"""Which queries match a gold, whose fault a failure is, and what a query can touch."""

import itertools
import multiprocessing
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from markscheme.checkers.sql.verify import verify_sql

SCRIPT = """
CREATE TABLE pet (id INTEGER PRIMARY KEY, name TEXT, kind TEXT, kilos REAL, "order" INT);
INSERT INTO pet VALUES (1, 'Rex', 'dog', 0.1, 3), (2, 'Tom', 'cat', 0.2, 2),
    (3, 'Ada', 'dog', 0.3, NULL);
CREATE VIEW dog AS SELECT * FROM pet WHERE kind = 'dog';
CREATE TABLE latin (word TEXT);
INSERT INTO latin VALUES (CAST(x'636166e9' AS TEXT)), (CAST(x'636166e8' AS TEXT));
"""
NAMES = "SELECT name FROM pet"
BACKWARDS = f"{NAMES} ORDER BY id DESC"
NOTHING = f"{NAMES} WHERE id > 9"
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {:d}) "
LOOP = COUNTING.format(10**10) + "SELECT count(*) FROM n"
FLOOD = COUNTING.format(10**7) + "SELECT i FROM n"
GREEDY = "SELECT " + ", ".join(f"zeroblob({400_000_000 + n}) || ''" for n in range(4))


def make(path, *statements):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join([*statements, SCRIPT]))
    return path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def database(tmp_path):
    return make(tmp_path / "pets.sqlite")


@pytest.fixture
def check(database):
    return partial(verify_sql, database=database, seconds=10, max_rows=1000)


@pytest.mark.parametrize(
    ("query", "gold"),
    [
        ("select NAME as called from PET;", NAMES),
        (f"-- all of them\n{NAMES}; /* done */ -- really", NAMES),
        (BACKWARDS, NAMES),
        (f"{NAMES};\n\nThis query will select every name.", NAMES),
        (f"**To list all 3:** `{NAMES}`.", NAMES),
        (f"<SQL>{NAMES}</SQL>", NAMES),
        (f"```sql\nSELECT 1\n```\n```sql\n/* all */ {NAMES}\n```", NAMES),
        (f"```sql\n{NAMES}\n```\nThe column:\n```sql\nSELECT name\n```", NAMES),
        ("SELECT kind, id FROM pet ORDER BY name", "SELECT id, kind FROM pet"),
        ("SELECT kind, id FROM pet ORDER BY -id", "SELECT id, kind FROM pet ORDER BY id DESC"),
        ("VALUES (2, 1), (3, 2), (1, 3)", "VALUES (1, 2), (2, 3), (3, 1)"),
        ("SELECT 2" + ", 1" * 40, "SELECT " + "1, " * 40 + "2"),
        ("SELECT name FROM dog", f"{NAMES} WHERE kind = 'dog'"),
        (COUNTING.format(3) + "SELECT i FROM n", "SELECT id FROM pet"),
        ("SELECT rank() OVER (ORDER BY name) FROM pet", "SELECT id FROM pet"),
        ("SELECT value FROM json_each('[3, 2, 1]')", "SELECT id FROM pet"),
        ("VALUES (NULL), (2), (3)", 'SELECT "order" FROM pet'),
        ("SELECT word FROM latin ORDER BY 1", "SELECT word FROM latin"),
        ("SELECT 3.0", "SELECT count(*) FROM pet"),
        ("SELECT 0.3 + 0.2 + 0.1", "SELECT 0.1 + 0.2 + 0.3"),
        ("SELECT 0.1 * 3 * 10", "SELECT 3"),
        ("VALUES (9e999), (-9e999), (0)", "VALUES (0.0), (-9e999), (9e999)"),
    ],
)
def test_the_same_result(check, query, gold):
    verdict = check(query, gold=gold, strict=True)
    assert verdict, verdict.reason


@pytest.mark.parametrize(
    ("query", "gold", "reason"),
    [
        ("SELECT name, id FROM pet", NAMES, "columns: the query gives 2, and the gold 1"),
        ("SELECT DISTINCT kind FROM pet", "SELECT kind FROM pet", "gives 2, and the gold 3"),
        ("SELECT kind FROM pet", "SELECT DISTINCT kind FROM pet", "gives more, and the gold 2"),
        (NOTHING, NAMES, "rows: the query gives 0"),
        (FLOOD, NAMES, "rows: the query gives more"),
        ("VALUES (1), (1), (2)", "VALUES (1), (2), (2)", "(1,) where the gold gives (2,)"),
        ("VALUES (1, 'b'), (2, 'a')", "VALUES (1, 'a'), (2, 'b')", "(1, 'b')"),
        ("VALUES (1, 2), (4, 3)", "VALUES (1, 2), (3, 4)", "(4, 3)"),
        ("SELECT 1, 1", "SELECT 1, 2", "(1, 1)"),
        (NAMES, BACKWARDS, "order"),
        ("SELECT '1'", "SELECT 1", "('1',)"),
        ("SELECT 'a'", "SELECT 'A'", "('a',)"),
        ("SELECT 'a'", "SELECT x'61'", "(b'a',)"),
        ("SELECT 0", "SELECT NULL", "(None,)"),
        ("SELECT 0", "SELECT 1e-30", "(0,)"),
        ("SELECT 0.333333", "SELECT 1 / 3.0", "0.333333"),
        ("SELECT 1e15", "SELECT 1e15 + 1", "where"),
        ("SELECT 9007199254740992.0", "SELECT 9007199254740993", "where"),
        ("SELECT 9e999", "SELECT 1e308", "inf"),
        ("SELECT min(word) FROM latin", "SELECT max(word) FROM latin", "caf"),
        ("SELECT age FROM pet", NAMES, "no such column: age"),
        (f"{NAMES}; {NAMES}", NAMES, "one statement"),
        (f"{NAMES};\n\nOr else SELECT id FROM pet", NAMES, "one statement"),
        (f"```sql\n{NAMES}\n```\n<solution>SELECT 1</solution>", NAMES, "gives 1"),
        ("VALUES (1, 'a'), (3, 'b')", "VALUES ('a', 1), ('b', 2)", "(3, 'b') where"),
        (f"{NAMES}\0 WHERE 0", NAMES, "fails"),
        (f"{NAMES} -- \ud800", NAMES, "fails"),
        ("SELECT 'a\nb", NAMES, "fails"),
        ("-- nothing", NOTHING, "not a query"),
        ("I do not know.", NOTHING, "syntax error"),
    ],
)
def test_a_different_result(check, query, gold, reason):
    verdict = check(query, gold=gold)
    assert verdict.status == "incorrect"
    assert reason in verdict.reason
    assert verdict.reason.isprintable()


@pytest.mark.parametrize(
    ("gold", "orders"),
    [
        (f"{NAMES} order\n/* ( */ by id", True),
        (f"{NAMES} WHERE name != '(' ORDER BY(id)", True),
        (f"{NAMES} WHERE(1)ORDER BY id", True),
        (f"{NAMES} UNION {NAMES} ORDER BY 1 LIMIT 5", True),
        (f"WITH p AS (SELECT * FROM pet) -- it's (\n{NAMES} ORDER BY id", True),
        (f"SELECT * FROM ({NAMES} ORDER BY id)", False),
        (f"WITH p AS ({NAMES} ORDER BY id) SELECT * FROM p", False),
        ("SELECT last_value(name) OVER (ORDER BY id) FROM pet", False),
        (f"{NAMES} WHERE name != 'it''s ORDER BY id'", False),
        (f"{NAMES} -- ORDER BY id", False),
        (f"{NAMES} /* ORDER BY id", False),
        (f'{NAMES} WHERE "order" OR [order] OR `order` OR 1', False),
        ("SELECT name AS order_by FROM pet AS re€order", False),
    ],
)
def test_order_counts_only_if_the_outermost_query_asks(check, gold, orders):
    assert check(gold, gold=gold)
    assert check(BACKWARDS, gold=gold).status == ("incorrect" if orders else "correct")


def test_the_search_for_an_arrangement_of_the_columns_is_bounded(check):
    """Any seven of these eight columns match, in any order."""
    rows = list(itertools.product((0, 1), repeat=8))
    even, odd = (
        "VALUES " + ", ".join(str(row) for row in rows if sum(row) % 2 == parity)
        for parity in (0, 1)
    )
    verdict = check(odd, gold=even)
    assert (verdict.reward, verdict.past_limit) == (0, True)
    assert "arrangements" in verdict.reason


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (f"Here:\n```sql\n{NAMES};\n```\nIt gives:\n```\nWith Rex\n```", "correct"),
        (f"```sql\nSELECT 1\n```\n```sql\nWITH p AS ({NAMES}) SELECT * FROM p\n```", "correct"),
        (f"<think>```sql\nSELECT 1\n```</think><answer>{NAMES}</answer>", "correct"),
        (f"```sql\n{NAMES}\n```\nor\n```sql\nSELECT 1\n```", "incorrect"),
        (f"<think>```sql\n{NAMES}\n```", "no_answer"),
        (f"<answer>{NAMES}</answer> That is all.", "correct"),
        (f"<sql>SELECT 1</sql>\n<solution>{NAMES}</solution>", "correct"),
        (f"```{NAMES}```", "correct"),
        (f"`{NAMES}`.", "correct"),
        (f"Here's the query:\n\n{NAMES};", "correct"),
        (f"SQL: {NAMES}", "correct"),
        ("", "no_answer"),
        (NAMES + " " * 200_000 + ";", "undecided"),
    ],
    ids=range(13),
)
def test_finding_the_query(check, response, status):
    assert check(response, gold=NAMES).status == status


@pytest.mark.parametrize(("query", "seconds"), [(LOOP, 0.2), (GREEDY, 10)], ids=["time", "memory"])
def test_a_query_past_a_limit_scores_0_and_harms_no_other(check, query, seconds):
    verdict = check(query, gold=NAMES, seconds=seconds)
    assert (verdict.reward, verdict.past_limit) == (0, True)
    assert check(NAMES, gold=NAMES)


@pytest.mark.parametrize("response", [NAMES, ""])
@pytest.mark.parametrize(
    ("gold", "reason"),
    [
        ("SELECT age FROM pet", "no such column"),
        ("DELETE FROM pet", "not authorized"),
        ("-- nothing", "not a query"),
        (LOOP, "limit"),
        (FLOOD, "max_rows"),
        (NOTHING, "no rows"),
    ],
)
def test_a_bad_gold_abstains_whatever_the_response(check, response, gold, reason):
    verdict = check(response, gold=gold, seconds=0.2, strict=True)
    assert verdict.status == "bad_gold"
    assert reason in verdict.reason


def test_lenient_marking_flags_a_gold_with_no_rows(check):
    verdicts = [check(query, gold=NOTHING) for query in ("SELECT 1 WHERE 0", NAMES)]
    assert [verdict.status for verdict in verdicts] == ["correct", "incorrect"]
    assert all("the gold returns no rows" in verdict.reason for verdict in verdicts)


def test_a_corrupt_or_missing_database_abstains(check, database):
    database.write_text("not a database " * 100)
    assert check("SELECT 1", gold="SELECT 1").status == "bad_gold"
    database.unlink()
    assert check("SELECT 1", gold="SELECT 1").status == "bad_gold"
    assert not database.exists()


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM pet",
        "WITH p AS (SELECT 1) UPDATE pet SET name = 'x' RETURNING name",
        "UPDATE sqlite_master SET name = 'x'",
        "DROP TABLE pet",
        "CREATE TEMP TABLE pet (name)",
        "ATTACH '{folder}/other.sqlite' AS other",
        "ATTACH '{folder}/new.sqlite' AS other",
        "VACUUM INTO '{folder}/copy.sqlite'",
        "PRAGMA journal_mode = WAL",
        "SELECT file FROM pragma_database_list",
        "SELECT LOAD_EXTENSION('{folder}/none')",
        "SELECT fts3_tokenizer('simple')",
        "BEGIN",
        "REINDEX",
    ],
)
def test_a_query_can_only_read(check, tmp_path, query):
    make(tmp_path / "other.sqlite")
    before = files(tmp_path)
    verdict = check(query.format(folder=tmp_path), gold=NOTHING)
    assert verdict.reason.startswith("the query fails")
    assert files(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="needs these characters in a name")
@pytest.mark.parametrize("journal", ["DELETE", "PERSIST", "WAL"])
def test_no_file_is_made_beside_a_database_of_any_name(check, tmp_path, journal):
    path = make(tmp_path / "a b%41#é?mode=rwc&.db", f"PRAGMA journal_mode = {journal}")
    before = files(tmp_path)
    assert check(BACKWARDS, gold=NAMES, database=path)
    assert files(tmp_path) == before


def test_rows_that_are_only_in_the_log_are_never_missed(check, database, tmp_path):
    with closing(sqlite3.connect(database)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO pet (id) VALUES (4)")
        assert check("SELECT 4", gold="SELECT count(*) FROM pet")
        for end in ("", "-wal"):
            shutil.copy(f"{database}{end}", tmp_path / f"copy{end}")
    assert "checkpoint" in check(NAMES, gold=NAMES, database=tmp_path / "copy").reason
    assert not (tmp_path / "copy-shm").exists()


def test_from_threads_and_a_daemon_process(check):
    check, queries = partial(check, gold=NAMES, seconds=0.2), [NAMES, LOOP, "SELECT 1", NAMES] * 2
    with ThreadPoolExecutor(4) as threads, multiprocessing.get_context("spawn").Pool(1) as daemon:
        for pool in (threads, daemon):
            assert [verdict.reward for verdict in pool.map(check, queries)] == [1, 0, 0, 1] * 2
