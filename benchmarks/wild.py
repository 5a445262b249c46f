"""Real output of base models, other languages and chat models, and the known kinds of fault."""

from common import arguments, present, print_header, print_row, read_rows

from markscheme import load_rubric

SETS = "wild/base_model wild/mgsm wild/mathvista wild/chinese_simpleqa wild/simpleqa"
SETS += " qa/evouna_nq qa/nq301 faults/verdicts"
PRESETS = {"math": "math", "choice": "choice", "text": "qa"}


def statuses(rows, strict):
    rubrics = {kind: load_rubric(name).replace(strict=strict) for kind, name in PRESETS.items()}
    for row in rows:
        details = {"gold": row["gold"], "prompt": row.get("question") or ""}
        if "options" in row:
            details["choices"] = row["options"]
        marks = rubrics[row.get("checker", "text")].score(row["response"], **details)
        yield row["correct"], marks.answer_score.verdict.status


def share(results, label, status):
    among = [given for correct, given in results if correct is label]
    return f"{among.count(status)}/{len(among)} ({among.count(status) / len(among):.1%})"


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    columns = ("Right accepted", "Right called incorrect", "Wrong accepted", "The same, strict")
    print_header("Set", *columns)
    for name in present(data, *SETS.split()):
        rows = read_rows(data, name)
        lenient, strict = (list(statuses(rows, strict)) for strict in (False, True))
        cells = [share(lenient, True, status) for status in ("correct", "incorrect")]
        cells += [share(results, False, "correct") for results in (lenient, strict)]
        print_row(name.partition("/")[2], *cells)
