"""Data augmentation: what a judge is tuned on beside the answers that the rules left open."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from markscheme.fitting.answers import Answer
from markscheme.fitting.decoys import Decoys
from markscheme.judges.verifier import Case

_DECIDED = 0.3
"""How many answers that the rules decided are added for each open answer."""
_REWORDED = {False: 0.2, True: 0.1}
"""How many wrong and right answers with a reworded gold are added for each open answer."""
_SENTENCE = range(7, 31)
"""The length in words of an answer that counts as a sentence."""


def decoys_from(answers: Sequence[Answer]) -> Decoys:
    return Decoys(own.case for own in answers if own.case and own.label)


def extras(answers: Sequence[Answer], open_count: int) -> Iterator[list[tuple[Case, bool]]]:
    """A new draw for each epoch. From the open answers alone, a judge learns little but style."""
    rng, decoys = random.Random(0), decoys_from(answers)
    decided = [(own.case, own.label) for own in answers if own.case and not own.is_open]
    while True:
        drawn = rng.sample(decided, min(round(_DECIDED * open_count), len(decided)))
        for label, share in _REWORDED.items():
            cases = islice(_reworded(answers, label, rng), round(share * open_count))
            drawn += [(case, label) for case in cases]
        yield drawn + decoys.for_training(open_count)


def _reworded(answers: Sequence[Answer], label: bool, rng: random.Random) -> Iterator[Case]:
    """Answers with this `label`, whose gold is replaced by a right sentence for the question.

    A wrong answer shares most words with that too, so the judge learns that overlap is not enough.
    """
    sentences = defaultdict(list)
    for own in answers:
        if own.case and own.label and own.is_paid and len(own.case.answer.split()) in _SENTENCE:
            sentences[own.question].append(own.case.answer)
    for own in rng.sample(answers, len(answers)):
        if own.case and own.label == label and len(own.case.answer.split()) < _SENTENCE.stop:
            if others := [text for text in sentences[own.question] if text != own.case.answer]:
                yield own.case._replace(golds=(rng.choice(others),))
