"""Each kind of judge once on a real server, and then rules, a judge and the hybrid side by side."""

import random

from common import arguments, print_header, print_row, read_rows

from markscheme import Rubric, load_rubric
from markscheme import rewards as r
from markscheme.rewards.judge_fallback import with_judge

PROMPT = "What is the capital of Norway?"
GOOD, BAD = "The capital is Oslo.", "The capital is Lima."
SEARCH = "<search>{}</search><information>{}</information>"
SEARCHES = [
    SEARCH.format("Norway capital", "Oslo is its capital."),
    SEARCH.format("cats", "Cats purr."),
]


def each_kind(model):
    kinds = {
        "reference": r.ReferenceJudge(model=model),
        "reference, 3 votes": r.ReferenceJudge(model=model, votes=3),
        "reference, probability": r.ReferenceJudge(model=model, probability=True),
        "reference, with tools": r.ReferenceJudge(model=model, tools=["math_equal"], max_steps=1),
        "checklist": r.ChecklistJudge(
            model=model, criteria=["It is true.", r.Criterion("It names Oslo.", scale=4)]
        ),
        "turn": r.TurnJudge(model=model, question="Does this search help to answer the question?"),
        "pairwise": r.PairwiseJudge(model=model),
        "group": r.GroupJudge(model=model),
    }
    print_header("Judge", "Good response", "Bad response")
    for name, reward in kinds.items():
        responses = SEARCHES if name == "turn" else [GOOD, BAD]
        marks = Rubric(reward, trust_results=True).score_group(
            responses, prompt=PROMPT, gold="Oslo"
        )
        print_row(
            name, *(f"{m.reward:.2f}" if m.reward is not None else "abstained" for m in marks)
        )


def hybrid(model, rows):
    rubrics = {
        "rules": load_rubric("math"),
        "rules, then judge": with_judge(load_rubric("math"), model),
        "judge": Rubric(r.ReferenceJudge(model=model, aliases=False)),
    }
    labels = [row["correct"] for row in rows]
    print_header("Decided by", "Agreement", "Right accepted", "Wrong accepted", "Calls")
    for name, rubric in rubrics.items():
        before = sum(usage.calls for usage in r.judge_usage(rubric).values())
        marks = rubric.score_batch(rubric.read(row["response"], gold=row["gold"]) for row in rows)
        pairs = [(m.reward == 1, label) for m, label in zip(marks, labels, strict=True)]
        print_row(
            name,
            f"{sum(ours == label for ours, label in pairs)}/{len(rows)}",
            *(f"{pairs.count((True, side))}/{labels.count(side)}" for side in (True, False)),
            sum(usage.calls for usage in r.judge_usage(rubric).values()) - before,
        )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--url")
    args = parser.parse_args()
    rows = read_rows(args.data / "math", "hardverify")
    judge = r.Model(
        name=args.model, url=args.url, concurrency=8, max_tokens=200, timeout=900, cache=False
    )
    each_kind(judge)
    hybrid(judge, random.Random(0).sample(rows, 100))
