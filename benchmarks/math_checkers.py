"""Accuracy and speed beside math-verify and mathruler: one pass each, in a fresh process."""

import logging
import signal
import time

from common import (
    ORDINARY,
    arguments,
    in_fresh_process,
    present,
    print_header,
    print_row,
    read_rows,
)

SETS = "edge_cases hardverify math500_15_models verifybench_hard gaokao_cloze mathodyssey"
SETS += " gsm8k_solutions qwen_groups ordinary boxed"
MIXTURES = ("ordinary", "boxed")


def markscheme():
    from markscheme import verify_math

    return lambda response, gold: str(verify_math(response, gold=gold).status)


def math_verify():
    from math_verify import parse, verify

    return lambda response, gold: verify(parse(rf"\boxed{{{gold}}}"), parse(response))


def mathruler():
    from mathruler.grader import extract_boxed_content, grade_answer

    def give_up(*_):
        raise TimeoutError

    def check(response, gold):
        signal.alarm(5)  # it has no timeout of its own
        try:
            return grade_answer(extract_boxed_content(response), gold)
        except TimeoutError:
            return False
        finally:
            signal.alarm(0)

    signal.signal(signal.SIGALRM, give_up)
    return check


CHECKERS = {"math-verify": math_verify, "mathruler": mathruler, "markscheme": markscheme}


def one_pass(name, rows):
    """The package's import is not timed, but whatever it loads on first use is."""
    logging.disable()
    check = CHECKERS[name]()
    start = time.perf_counter()
    results = [check(row["response"], str(row["gold"])) for row in rows]
    seconds = time.perf_counter() - start
    status_of = {True: "correct", False: "incorrect"}  # the peers return booleans
    return [status_of.get(result, result) for result in results], seconds


def share(statuses, rows, label, status):
    among = [s for s, row in zip(statuses, rows, strict=True) if row.get("correct") is label]
    return f"{among.count(status)}/{len(among)}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("sets", nargs="*", default=SETS.split())
    args = parser.parse_args()
    folder = args.data / "math"
    columns = ("Right accepted", "Right called incorrect", "Wrong accepted", "Undecided")
    print_header("Set", "Checker", *columns, "ms a row", "Speed")
    for name in args.sets:
        files = present(folder, *ORDINARY) if name in MIXTURES else present(folder, name)
        if not files:
            continue
        rows = read_rows(folder, *files)
        if name == "boxed":  # the ordinary rows that end with a box
            rows = [row for row in rows if r"\boxed" in row["response"][-80:]]
        results = {checker: in_fresh_process(one_pass, checker, rows) for checker in CHECKERS}
        for checker, (statuses, seconds) in results.items():
            print_row(
                name,
                checker,
                share(statuses, rows, True, "correct"),
                share(statuses, rows, True, "incorrect"),
                share(statuses, rows, False, "correct"),
                f"{statuses.count('undecided') / len(rows):.1%}",
                f"{1000 * seconds / len(rows):.3f}",
                f"{results['math-verify'][1] / seconds:.1f}x",
            )


if __name__ == "__main__":
    main()
