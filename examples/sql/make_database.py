"""Write library.sqlite beside this file, for the rows in rows.jsonl."""

import sqlite3
from contextlib import closing
from pathlib import Path

SCRIPT = """
CREATE TABLE author (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE book (title TEXT, author_id INTEGER REFERENCES author, year INTEGER, copies INTEGER);
INSERT INTO author VALUES (1, 'Jane Austen'), (2, 'Jules Verne'), (3, 'Mary Shelley');
INSERT INTO book VALUES
    ('Emma', 1, 1815, 3),
    ('Persuasion', 1, 1817, 0),
    ('Pride and Prejudice', 1, 1813, 5),
    ('The Mysterious Island', 2, 1875, 2),
    ('Frankenstein', 3, 1818, 4);
"""

path = Path(__file__).with_name("library.sqlite")
path.unlink(missing_ok=True)
with closing(sqlite3.connect(path)) as connection:
    connection.executescript(SCRIPT)
