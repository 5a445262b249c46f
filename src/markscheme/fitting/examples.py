"""What a judge is tuned on in one pass, beside the answers that the rules left open."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from markscheme.fitting.answers import Answer
from markscheme.fitting.decoys import Decoys
from markscheme.judges.verifier import Case

_DECIDED = 0.3
_REWORDED = {False: 0.2, True: 0.1}
"""Like `_DECIDED`, how many to add for each open answer; here by their label."""
_SENTENCE = range(7, 31)
"""Words."""


def decoys_from(answers: Sequence[Answer]) -> Decoys:
    return Decoys(own.case for own in answers if own.case and own.label)


def extras(answers: Sequence[Answer], open_count: int) -> Iterator[list[tuple[Case, bool]]]:
    """A new draw for each pass. The open answers alone teach little but their style."""
    rng, decoys = random.Random(0), decoys_from(answers)
    decided = [(own.case, own.label) for own in answers if own.case and not own.is_open]
    while True:
        drawn = rng.sample(decided, min(round(_DECIDED * open_count), len(decided)))
        for label, share in _REWORDED.items():
            cases = islice(_reworded(answers, label, rng), round(share * open_count))
            drawn += [(case, label) for case in cases]
        yield drawn + decoys.for_training(open_count)


def _reworded(answers: Sequence[Answer], label: bool, rng: random.Random) -> Iterator[Case]:
    """Answers set against a right sentence in place of their gold.

    It shares most words with a wrong answer too, so the judge learns that overlap is not enough.
    """
    sentences = defaultdict(list)
    for own in answers:
        if own.case and own.label and own.is_paid and len(own.case.answer.split()) in _SENTENCE:
            sentences[own.question].append(own.case.answer)
    for own in rng.sample(answers, len(answers)):
        if own.case and own.label == label and len(own.case.answer.split()) < _SENTENCE.stop:
            if others := [text for text in sentences[own.question] if text != own.case.answer]:
                yield own.case._replace(golds=(rng.choice(others),))
