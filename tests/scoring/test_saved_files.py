"""Files as people, Windows and spreadsheets save them."""

import bz2
import datetime
import gzip
import json
import lzma

import openpyxl
import pytest

from markscheme import Rubric
from markscheme.scoring import Columns, score_files
from markscheme.scoring.reading.inputs import read_all
from markscheme.scoring.reading.sources import find_sources
from markscheme.types import SetupError

ROWS = [("Café?", "Voilà,\nthe answer is 4.", "4"), ("Half?", r"\boxed{0.2}", "1/2")]
LINES = "".join(
    json.dumps({"question": q, "response": r, "gold": g}, ensure_ascii=False) + "\n"
    for q, r, g in ROWS
)


def table(delimiter=",", header="question response gold"):
    rows = [delimiter.join(f'"{cell}"' for cell in row) for row in ROWS]
    return "\n".join([delimiter.join(header.split()), *rows, ""])


def episodes(path):
    return read_all(find_sources([path]), Columns(), ["response", "gold"], Rubric(lambda: 0), str)


SAVINGS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n  \n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-32")),
    "bzip2": lambda text: bz2.compress(text.encode("cp1252")),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("name", "text"), [("a.jsonl", LINES), ("a.csv", table())])
def test_encodings_and_line_ends(save, saving, name, text):
    read = episodes(save(SAVINGS[saving](text), name))
    assert [(e.prompt, e.reply.replace("\r", ""), e.gold) for e in read] == ROWS


@pytest.mark.parametrize(
    "text",
    [
        table(";"),
        table("\t"),
        table(", "),
        "sep=;\n" + table(";"),
        table(header="Question RESPONSE Gold-Answer"),
        "Results, second try\n\n" + table(),
        table() + ",,\n" + table().splitlines()[0],
    ],
)
def test_tables(save, text):
    assert [(e.prompt, e.reply, e.gold) for e in episodes(save(text, "a.csv"))] == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "Quiz, second try;;\n\nTask;Wanted;Said\nHalf of 5?;2,5;3\nTwice 2?;4;4\n",
        "Task,Wanted,Said\nWhich?,a;b;c;d,|x|+|y|\nTwice 2?,4,4\n",
    ],
)
def test_a_header_of_unknown_names_is_found_by_the_rows_that_fit_it(save, score, text):
    with pytest.raises(SetupError, match="no response column among Task, Wanted, Said"):
        score(save(text, "a.csv"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_letter_beyond_ascii_may_come_late(save, encoding):
    text = "response,gold\n" + f"{'x' * 1000},1\n" * 300 + "Café,Café\n"
    assert episodes(save(text.encode(encoding), "a.csv"))[-1].gold == "Café"


@pytest.mark.parametrize(("encoding", "gold"), [("cp1251", "Москва"), ("gb18030", "北京")])
def test_a_code_page_is_named(save, score, encoding, gold):
    result = score(save(f"response,gold\n{gold},{gold}\n".encode(encoding), "a.csv"))
    assert result.rows[0]["gold"] == gold
    assert result.said[-1].endswith(f"read as {encoding}")


def test_a_damaged_byte_spoils_no_other_row(save, score):
    rows = "response,gold\n" + "So it is −3,-3\n" * 300
    assert score(save(rows.encode() + b"caf\xe9,1\n", "a.csv")).statuses.count("correct") == 300


def test_a_name_that_wrongly_says_gzip(save):
    assert len(episodes(save(LINES, "a.jsonl.gz"))) == 2


@pytest.mark.parametrize(
    ("golds", "read"),
    [
        ("2,5|1.200|-1.200,75|3|1, 2", "2.5|1200|-1200.75|3|1, 2"),
        ("2.5|1.200|1,200|1,2", "2.5|1.200|1,200|1,2"),
    ],
)
def test_numbers_between_semicolons(save, golds, read):
    text = "response;gold\n" + "".join(f"x;{gold}\n" for gold in golds.split("|"))
    assert [e.gold for e in episodes(save(text, "a.csv"))] == read.split("|")


@pytest.mark.parametrize("rows", ["0,125;0,125\n1,125;1,125", "1.200;1.200\nIt is 2.5;2,5"])
def test_a_response_that_repeats_its_gold_is_read_the_same_way(save, score, rows):
    assert score(save(f"response;gold\n{rows}", "a.csv")).statuses == ["correct"] * 2


def test_a_comma_in_another_table_stays_and_is_named(save, score):
    result = score(save("response\tgold\n2.5\t2,5\n", "a.tsv"))
    assert result.rows[0]["gold"] == "2,5"
    assert "2,5 is read as a list" in result.said[-1]


@pytest.mark.parametrize(
    ("above", "below", "left_out"),
    [
        ("", "Total,,13\n", 1),
        ("", "Sum:,13,13\nAverage,6.5,6.5\n", 2),
        ("", "TOTAL (n=2),13,13\nStd dev,3.5,3.5\n", 2),
        ("", ",13,13\n", 1),
        (",,cm\n", "", 1),
        ("(text),(text),(number)\n", "", 1),
    ],
)
def test_units_and_totals_are_left_out_and_named(save, score, above, below, left_out):
    result = score(save(f"question,response,gold\n{above}a,4,4\nb,9,9\n{below}", "a.csv"))
    assert (result.statuses, result.summary["errors"]) == (["correct"] * 2, 0)
    assert sum("is left out" in line for line in result.said) == left_out


@pytest.mark.parametrize("table", ["response;gold\n-3;(3)", "response,gold\n-3,3-"])
def test_a_ledger_s_negative_is_named(save, score, table):
    assert "is not read as negative" in score(save(table, "a.csv")).said[-1]


def test_a_footnote_below_a_total(save, score):
    result = score(save("task,response,gold\na,4,4\nb,9,9\nTotal,13,13\nSecond try", "a.csv"))
    assert result.statuses == ["correct"] * 2
    assert "the row holds only 'Second try'" in result.said[-2]


@pytest.mark.parametrize(
    "rows",
    [
        "sum,4,4,\nproduct,6,6,\nsum,10,10,",
        "a,4,4,\nmean,,6,\nb,9,9,",
        "product,4,4,\nsum,7,8,\nmean,4,5,",
        "a,0,0,\nb,0,0,\n,0,0,",
        ",yes,no,\n,5,5,\n,6,6,",
        ",(iii),(iii),\n,(ii),(iv),\n,5,5,",
    ],
)
def test_rows_that_only_look_like_totals_or_units(save, score, rows):
    assert len(score(save(f"task,response,gold,note\n{rows}", "a.csv")).rows) == 3


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_is_read_as_it_shows(score, tmp_path):
    golds = [4, 0.1 + 0.2, 0.25, True, datetime.date(2024, 3, 1), "007", "#DIV/0!", None]
    rows = [["Second try"], [], ["Response", "Gold"], *(["4", gold] for gold in golds)]
    book = workbook(Notes=[["Checked twice"]], Rows=rows)
    book["Rows"]["B6"].number_format = "0%"
    book.save(path := tmp_path / "a.xlsx")
    result = score(path, rubric="qa")
    shown = ["4", "0.3", "25%", "TRUE", "2024-03-01", "007", "#DIV/0!", ""]
    assert [row["Gold"] for row in result.rows] == shown
    assert result.statuses[::6] == ["correct", "bad_gold"]
    assert f"{path}: not read as rows: Notes" in result.said


def test_each_sheet_of_rows_gets_a_figure(score, tmp_path):
    header = ["response", "gold"]
    book = workbook(A=[header, [1, 1]], B=[header, [1, 2]])
    book.save(path := tmp_path / "a.xlsx")
    figures = {name: own["accuracy"] for name, own in score(path).summary["files"].items()}
    assert figures == {f"{path}/A": 1, f"{path}/B": 0}


def test_lines_that_end_in_a_carriage_return_alone(save):
    assert len(episodes(save(LINES.replace("\n", "\r")))) == 2


def test_a_very_long_cell(save, score):
    text = f'response,gold\n"{"and so on " * 50_000}\\boxed{{4}}",4\n'
    assert score(save(text, "a.csv")).statuses == ["correct"]


GOLDS = ["007", "1/2", "1e5", "NA", "123456789012345678901234567890", "2.50", "-0", "TRUE"]
NUMBERS = ["1e5", "2.50", "123456789012345678901234567890", "0.12345678901234567890123"]


def test_a_gold_in_a_table_stays_text(save):
    text = "response,gold\n" + "".join(f"x,{gold}\n" for gold in GOLDS)
    assert [e.gold for e in episodes(save(text, "a.csv"))] == GOLDS


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".parquet"])
@pytest.mark.parametrize("joined", [False, True])
def test_a_json_number_keeps_its_spelling_in_any_output(save, tmp_path, suffix, joined):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    rows = (f'{{"id": {n}, "response": ["1", "2"], "gold": {x}}}' for n, x in enumerate(NUMBERS))
    source, out = save(f"[{', '.join(rows)}]", "a.json"), tmp_path / f"out{suffix}"
    score_files(source, out=out, golds=source if joined else None)
    assert [str(e.gold) for e in episodes(out)[::2]] == NUMBERS


def test_other_numbers_reach_a_reward_as_numbers(save):
    def weighted(response, weight):
        return 2 * weight

    source = save('[{"response": "a", "weight": 2.5e-1}]', "a.json")
    assert score_files(source, rubric=weighted)["mean_reward"] == 0.5


def test_broken_lines_are_named_and_the_rest_scored(save, score):
    first, second = LINES.splitlines()
    lines = ["[INFO] starting", first, "[1]", '{"gold": "1"}', second, second[:20]]
    result = score(save("\n".join(lines)))
    assert result.statuses == ["correct", "incorrect"]
    assert result.summary["errors"] == 4
    assert [message.split(":")[1] for message in result.said[1:]] == ["1", "3", "4", "6"]


def test_a_gzip_file_that_breaks_off(save, score):
    rows = "".join(f'{{"response": "{n}", "gold": "{n}"}}\n' for n in range(3000))
    result = score(save(gzip.compress(rows.encode())[:-200], "a.jsonl.gz"))
    assert 2000 < result.summary["rows"] < 3000
    assert "cannot read on from here" in result.said[-1]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.jsonl", "", "there are no rows"),
        ("a.json", " \n", "there are no rows"),
        ("a.csv", "response,gold,Gold\n1,1,2\n", "two columns are called 'gold'"),
        ("a.csv", "response,gold\n1,000,1000\n", "a.csv:2: 3 cells under 2 headings"),
        ("a.csv", 'response,gold\n"1,1\n', "a.csv:2: bad quoting"),
        ("a.json", '{\n"rows": [\n{"gold": }]}', "a.json:3: .*not valid JSON"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
        ("a.csv", "response;gold\n1;1.200\n", "a.csv:2: between semicolons, 1.200 in 'gold'"),
        ("a.csv", "response;gold;top_p\nx;3.142;0,7\n", "between semicolons, 3.142 in 'gold'"),
        ("a.xlsx", b"PK\x03\x04", "not a zip file"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(save, score, name, content, complaint):
    with pytest.raises(SetupError, match=complaint):
        score(save(content, name))
