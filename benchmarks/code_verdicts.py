"""How often the code preset agrees with the benchmarks' own harnesses."""

from collections import Counter, defaultdict

from common import arguments, print_header, print_row, read_rows

from markscheme import load_rubric


def as_shipped(problem):
    """The problem's tests, in the columns that its own data set uses."""
    tests = problem["tests"]
    if problem["style"] == "check":
        return {"prompt": problem["prompt"], "entry_point": problem["entry_point"], "test": tests}
    if problem["style"] == "asserts":
        return {"test_list": tests}
    cases = {f"{side}s": [case[side] for case in tests] for side in ("input", "output")}
    return {**cases, "fn_name": problem["entry_point"]}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="print each disagreement")
    args = parser.parse_args()
    problems = {row["problem_id"]: row for row in read_rows(args.data / "code", "problems")}
    rows = [row for row in read_rows(args.data / "code", "solutions") if not row["disputed"]]
    rubric = load_rubric("code")
    print_header("Given", "Tests", "Agree", "Right paid", "Wrong paid", "Abstained")
    for given in ("response", "code"):
        episodes = [
            rubric.read(row[given] or row["code"], columns=as_shipped(problems[row["problem_id"]]))
            for row in rows
        ]
        counts = defaultdict(Counter)
        for row, marks in zip(rows, rubric.score_batch(episodes), strict=True):
            for style in (problems[row["problem_id"]]["style"], "all"):
                counts[style][row["correct"], marks.reward] += 1
            if args.show and marks.reward != row["correct"]:
                print(row["id"], row["detail"][:80], "|", marks.answer_score.reason)
        for style, tally in sorted(counts.items()):
            right = sum(n for (correct, _), n in tally.items() if correct)
            print_row(
                given,
                style,
                f"{(tally[True, 1] + tally[False, 0]) / tally.total():.2%} of {tally.total():,}",
                f"{tally[True, 1]:,}/{right:,}",
                f"{tally[False, 1]}/{tally.total() - right:,}",
                tally[True, None] + tally[False, None],
            )


if __name__ == "__main__":
    main()
