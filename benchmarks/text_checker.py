"""verify_text against people's labels, beside substring matching and exact match."""

from common import arguments, present, print_header, print_row, read_rows

from markscheme import exact_match, verify_text

CHECKERS = {
    "exact match": exact_match,
    "substring": lambda response, gold: any(alias.lower() in response.lower() for alias in gold),
    "verify_text": verify_text,
}

if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    print_header("Set", "Checker", "Agreement", "Right accepted", "Wrong accepted")
    for name in present(data / "qa", "evouna_nq", "nq301"):
        rows = read_rows(data / "qa", name)
        for checker, check in CHECKERS.items():
            pairs = [
                (bool(check(row["response"], gold=row["gold"])), row["correct"]) for row in rows
            ]
            right = [ours for ours, label in pairs if label]
            wrong = [ours for ours, label in pairs if not label]
            agreed = [ours == label for ours, label in pairs]
            print_row(name, checker, *(f"{sum(x) / len(x):.2%}" for x in (agreed, right, wrong)))
