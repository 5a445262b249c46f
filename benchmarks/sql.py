"""The `sql` preset: agreement with Spider's checker, and speed beside bare sqlite3."""

import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from common import arguments, best_time, print_header, print_row, read_rows

from markscheme import Rubric
from markscheme.rewards import SqlAnswer


def ours(rubric, rows):
    marks = (rubric.score(row["response"], gold=row["gold"], db_id=row["db_id"]) for row in rows)
    return [each.answer_score for each in marks]


def bare(folder, rows):
    """Both queries in this process, with no limits and no comparison."""
    for row in rows:
        uri = (folder / f"{row['db_id']}.sqlite").as_uri() + "?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            for query in (row["gold"], row["response"]):
                with suppress(sqlite3.Error, sqlite3.Warning):
                    connection.execute(query).fetchall()


def agreement(rubric, rows, show):
    pairs = list(zip(rows, ours(rubric, rows), strict=True))
    scored = [(row, score) for row, score in pairs if score.value is not None]
    differing = [(row, score) for row, score in scored if score.passed != row["correct"]]
    paid, right = sum(s.passed for _, s in differing), sum(row["correct"] for row, _ in scored)
    if show:
        for row, score in differing:
            print(f"\n{row['id']}: {score.reason}")
            print(f"  gold:  {row['gold']}\n  reply: {row['response']}")
    return (
        f"{1 - len(differing) / len(scored):.2%} of {len(scored):,}",
        f"{paid} of {len(scored) - right:,}",
        f"{len(differing) - paid} of {right:,}",
        len(pairs) - len(scored),
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    rows = read_rows(options.data / "sql", "responses")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for database in read_rows(options.data / "sql", "databases"):
            with closing(sqlite3.connect(folder / f"{database['db_id']}.sqlite")) as connection:
                connection.executescript(database["sql"])
        rubric = Rubric(SqlAnswer(folder=folder))
        lenient = agreement(rubric, rows, options.show)
        print_header("Marking", "Agreement", "Wrong, paid", "Right, refused", "Abstained")
        print_row("lenient", *lenient)
        print_row("strict", *agreement(rubric.for_training(), rows, show=False))
        print_header("Checker", "ms a row, best of 3")
        for checker, work in (
            ("markscheme", lambda: ours(rubric, rows)),
            ("bare sqlite3", lambda: bare(folder, rows)),
        ):
            print_row(checker, f"{1000 * best_time(work) / len(rows):.2f}")


if __name__ == "__main__":
    main()
