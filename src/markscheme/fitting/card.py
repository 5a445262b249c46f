"""The model card of a fitted judge."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path

from markscheme.judges.verifier import Template
from markscheme.scoring.calibration.thresholds import FIGURES, explained
from markscheme.scoring.reading.records import Row
from markscheme.scoring.scored import KEY
from markscheme.types import VERSION

_CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
tags: [markscheme]
---

# A judge of answers

Fitted by markscheme {version} from {model}, whose licence applies, in {epochs} passes at a
learning rate of {learning_rate:g}. It is for answers that the {marking} rules leave undecided:

    markscheme score answers.jsonl --judge THIS_FOLDER

**It holds only on data like its own, and a policy may learn to fool it.** Check it on labelled rows
of yours with `markscheme calibrate`, and on lazy answers with `markscheme audit`.

## Threshold

{in_words}

`calibration.json` holds the threshold in force. The figures here are for the one above.

## Data

| File | Labels | Rows |
|---|---|---|
{files}
{caveat}
It was tuned on {trained_on[rows]:,} rows of {trained_on[problems]:,} questions, with made-up wrong
answers added. {held_out[rows]:,} rows of {held_out[problems]:,} other questions were held out, and
chose the threshold.

## Figures

The judge's part in each is from the held-out rows, and the rules' part from all rows.

| | Rules alone | With this judge |
|---|---|---|
{figures}

The AUC of rules and judge on the held-out rows is {auc:.3f}.

| Made-up wrong answer, of a kind that it was tuned on | Paid by the judge alone |
|---|---|
{decoys}

## Input

The tokenizer is given `{template}`, where `{{sep}}` is its separator token and
`{{gold}}` is the aliases joined by ` | `. The sigmoid of the one output is the probability.
"""
_BY_A_JUDGE = """
Labels in `markscheme` are a chat model's verdicts. It was not asked about the answers that the
rules decided, so the figures leave out its mistakes and theirs.
"""


def card(
    report: Row, recipe: Row, files: Mapping[tuple[str, str], int], template: Template, strict: bool
) -> str:
    """`files` counts the rows by their file and their labels' column."""
    model, alone = Path(recipe["model"]), report["rules_alone"]
    figures = (f"| {FIGURES[key]} | {alone[key]:.1%} | {report[key]:.1%} |" for key in FIGURES)
    return _CARD.format(
        **report,
        version=VERSION,
        model=_code(model.resolve().name if model.is_dir() else recipe["model"]),
        epochs=recipe["epochs"],
        learning_rate=recipe["learning_rate"],
        marking="strict" if strict else "lenient",
        in_words=threshold_in_words(report),
        files="\n".join(
            f"| {_code(f)} | {_code(x)} | {rows:,} |" for (f, x), rows in files.items()
        ),
        caveat=_BY_A_JUDGE if any(column == KEY for _, column in files) else "",
        figures="\n".join(figures),
        decoys="\n".join(f"| {kind} | {x:.1%} |" for kind, x in report["decoys_paid"].items()),
        template=json.dumps(template),
    )


def threshold_in_words(report: Row) -> str:
    if report["shortfall"]:
        why = explained(report["shortfall"], report["max_wrong"])
        return f"It accepts nothing, since no threshold will do: {why}"
    return (
        f"It accepts a probability above {report['threshold']}. With 95% confidence, rules and "
        f"judge then pay at most {report['wrong_paid_bound']:.1%} of wrong answers like these, "
        f"within a budget of {report['max_wrong'] * 100:g}%."
    )


def _code(name: str) -> str:
    """A name stays text, whatever Markdown it holds."""
    return "`" + re.sub(r"[^\w ./@+-]", "?", name) + "`"
