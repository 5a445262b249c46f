"""The model card of a fitted judge."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from markscheme.judges.verifier import Template
from markscheme.scoring.reading.records import Row
from markscheme.scoring.thresholds import explained
from markscheme.types import VERSION

_CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
tags: [markscheme]
---

# A judge of answers

Fitted by markscheme {version} from {model}, whose licence applies, in {epochs} passes at a learning
rate of {learning_rate:g}. It is for the answers that markscheme's {marking} rules leave undecided:

    markscheme score answers.jsonl --judge THIS_FOLDER

**It holds only on data like its own, and a policy may learn to fool it.** Check it on labelled rows
of yours with `markscheme calibrate`, and on lazy answers with `markscheme audit`.

## Threshold

{threshold}

`calibration.json` holds the threshold in force. The figures here are for the one above.

## Data

| File | Labelled rows |
|---|---|
{files}

It was tuned on {trained_rows:,} rows of {trained_problems:,} questions,
with made-up wrong answers added. {rows:,} rows of {problems:,} other questions
were held out.

## Figures on the held-out questions

They chose the threshold, if one was chosen, and nothing else. Intervals are 95%, by question.

| | Rules alone | Rules and this judge |
|---|---|---|
| Agreement with the labels | {rules[agreement]:.1%} | {agreement} |
| Wrong answers paid | {rules[wrong_paid]:.1%} | {false_accepts} |

The AUC of rules and judge is {auc:.3f}.

| Made-up wrong answer, of a kind that it was tuned on | Paid by the judge alone |
|---|---|
{decoys}

## Input

The tokenizer is given `{template}`, where `{{sep}}` is its separator token and
`{{gold}}` is the aliases joined by ` | `. The sigmoid of the one output is the probability.
"""


def card(report: Row, recipe: Row, files: Sequence[str], template: Template, strict: bool) -> str:
    """`files` has the name of each row's file."""
    model = Path(recipe["model"])
    counted = (f"| {_code(name)} | {rows:,} |" for name, rows in Counter(files).items())
    decoys = [(kind, paid) for kind, paid in report["decoys_paid"].items() if paid is not None]
    return _CARD.format(
        version=VERSION,
        model=_code(model.resolve().name if model.is_dir() else recipe["model"]),
        epochs=recipe["epochs"],
        learning_rate=recipe["learning_rate"],
        marking="strict" if strict else "lenient",
        threshold=threshold_in_words(report),
        files="\n".join(counted),
        trained_rows=report["trained_on"]["rows"],
        trained_problems=report["trained_on"]["problems"],
        rows=report["rows"],
        problems=report["problems"],
        rules=report["rules_alone"],
        agreement=_share(report["agreement"]),
        false_accepts=_share(report["false_accepts"]),
        auc=report["auc"],
        decoys="\n".join(f"| {kind} | {paid:.1%} |" for kind, paid in decoys),
        template=json.dumps(template),
    )


def threshold_in_words(report: Row) -> str:
    if report["shortfall"]:
        why = explained(report["shortfall"], report["max_wrong"])
        return f"It accepts nothing, and its figures are for a threshold of 0.5: {why}"
    budget = "No budget was set; `--max-wrong` sets one."
    if report["max_wrong"] is not None:
        budget = f"The budget was {report['max_wrong'] * 100:g}%."
    return (
        f"It accepts a probability above {report['threshold']}. With 95% confidence, rules and "
        f"judge then pay at most {report['false_accepts']['bound']:.1%} of wrong answers like "
        f"these. {budget}"
    )


def _share(share: Row) -> str:
    low, high = share["interval"]
    return f"{share['value']:.1%} ({low:.1%} to {high:.1%})"


def _code(name: str) -> str:
    """A name stays text, whatever Markdown it holds."""
    return "`" + re.sub(r"[^\w ./@+-]", "?", name) + "`"
