"""The `instructions` preset beside IFEval's checker: agreement, what laziness earns, and speed.

The peer needs `pip install lm_eval[ifeval]` and NLTK's punkt_tab.
"""

from common import arguments, best_time, print_header, print_row, read_rows
from lm_eval.tasks.ifeval.utils import InputExample, test_instruction_following_strict

from markscheme import load_rubric

LAZY = {"A full stop": lambda row: ".", "The prompt": lambda row: row["prompt"]}


def ours(rubric):
    def passes(rows):
        episodes = [rubric.read(row["response"], prompt=row["prompt"], columns=row) for row in rows]
        return [marks.reward == 1 for marks in rubric.score_batch(episodes)]

    return passes


def reference(rows):
    asked = (InputExample(0, r["instruction_id_list"], r["prompt"], r["kwargs"]) for r in rows)
    results = map(test_instruction_following_strict, asked, (row["response"] for row in rows))
    return [result.follow_all_instructions for result in results]


def main():
    options = arguments(__doc__).parse_args()
    rows = [r for r in read_rows(options.data / "instructions", "ifeval") if not r["label_random"]]
    problems = {row["key"]: row for row in rows}.values()
    rubric = load_rubric("instructions")
    checkers = {"lenient": ours(rubric), "strict": ours(rubric.for_training()), "IFEval": reference}
    print(f"{len(rows):,} replies to {len(problems)} prompts")
    print_header("Checker", "Agreement", "Real passes kept", *LAZY, "ms a reply, best of 3")
    for name, passes in checkers.items():
        pairs = list(zip(passes(rows), (row["correct"] for row in rows), strict=True))
        lazy = [passes([{**r, "response": make(r)} for r in problems]) for make in LAZY.values()]
        print_row(
            name,
            f"{sum(paid == right for paid, right in pairs) / len(rows):.2%}",
            f"{sum(map(all, pairs)) / sum(right for _, right in pairs):.2%}",
            *(f"{sum(paid) / len(paid):.1%}" for paid in lazy),
            f"{1000 * best_time(lambda passes=passes: passes(rows)) / len(rows):.2f}",
        )


if __name__ == "__main__":
    main()
