"""A local classifier that reads a question, its gold and an answer, and says if that is right."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from markscheme.background import checkpoint
from markscheme.judges.classifiers import RUNNING, load_trained, token_limit
from markscheme.judges.failures import UnjudgeableError
from markscheme.settings import check_known, require
from markscheme.types import SetupError

Template: TypeAlias = tuple[str, ...]
"""One text or a pair, with {question}, {gold}, {answer} and the tokenizer's {sep} in them."""
Tokens: TypeAlias = Mapping[str, list[int]]

FORMAT_VERSION = 1
KEY = "markscheme"
"""In a fitted model's config, where the format and the template are kept."""
PLAIN: Template = ("Question: {question}\nReference: {gold}\nAnswer: {answer}",)
_EQUIVALENCE: Template = ("{answer}", "{gold} {sep} {question}")
_ENTAILMENT: Template = ("{question} {answer}", "{question} {gold}")
_ACCEPTING = ("correct", "right", "equivalent", "entailment", "match", "true", "yes")
_FIELD = re.compile(r"\{(question|gold|answer|sep)\}")
_ALIASES = 6
_BATCH_TOKENS = 2048
_REMEMBERED = 50_000


class Case(NamedTuple):
    question: str
    golds: tuple[str, ...]
    answer: str


class Verifier:
    def __init__(
        self, tokenizer: Any, model: Any, template: Template = (), label: str = ""
    ) -> None:
        self.tokenizer, self.model = tokenizer, model
        self.limit = token_limit(tokenizer, model)
        self.output = _accepting_output(model.config, label)
        own = getattr(model.config, KEY, {})
        if own.get("format", 1) > FORMAT_VERSION:
            raise SetupError(f"{model.name_or_path} was fitted by a later markscheme")
        self.is_fitted = bool(own)
        self.template = template or tuple(own.get("template", ())) or self._usual_template()
        specials = sorted(tokenizer.all_special_tokens, key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, specials)) or "(?!)", re.IGNORECASE)
        self._known: dict[Case, float] = {}

    def _usual_template(self) -> Template:
        if self.model.config.id2label[self.output].lower() == "entailment":
            return _ENTAILMENT
        return _EQUIVALENCE if self.tokenizer.sep_token else PLAIN

    def probabilities(self, cases: Sequence[Case]) -> list[float | UnjudgeableError]:
        """Each case's probability of being right. Rollouts repeat answers, so it is memoised."""
        with RUNNING, require("torch", "train").inference_mode():
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            refused, inputs = {}, []
            for case in dict.fromkeys(case for case in cases if case not in self._known):
                try:
                    inputs += [(case, tokens) for tokens in self.encode(case)]
                except UnjudgeableError as error:
                    refused[case] = error
            best: dict[Case, float] = {}
            for batch in self._batches(inputs):
                checkpoint()
                logits = self.logits([tokens for _, tokens in batch]).cpu().double()
                chances = logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1)
                for (case, _), chance in zip(batch, chances[:, self.output].tolist(), strict=True):
                    best[case] = max(best.get(case, 0.0), chance)
            self._known |= best
            return [refused.get(case) or self._known[case] for case in cases]

    def encode(self, case: Case) -> list[Tokens]:
        """The model's inputs, of which any one may accept. The answer is read whole or not at all.

        A fitted model has learnt to read several aliases at once, and any other gets them singly.
        """
        answer = self._as_text(case.answer)
        if self.tokenizer.unk_token_id in self._tokens(answer, add_special_tokens=False).input_ids:
            raise UnjudgeableError("the answer has characters that the judge cannot read")
        golds = _closest(case.golds, answer, room=self.limit)
        fields = {"question": self._as_text(case.question[-self.limit :]), "answer": answer}
        fields["sep"] = self.tokenizer.sep_token or "\n"
        if self.is_fitted:
            golds = [" | ".join(golds)]
        inputs: list[Tokens] = []
        for gold in golds:
            fields["gold"] = self._as_text(gold)
            texts = [_FIELD.sub(lambda field: fields[field[1]], text) for text in self.template]
            if len((tokens := self._tokens(*texts)).input_ids) > self.limit:
                raise UnjudgeableError(f"longer than the judge's {self.limit:,} tokens")
            inputs.append(dict(tokens))
        return inputs

    def logits(self, inputs: Sequence[Tokens]) -> Any:
        """Shaped [inputs, labels]."""
        batch = self.tokenizer.pad(inputs, padding=len(inputs) > 1, return_tensors="pt")
        return self.model(**batch.to(self.model.device)).logits

    def _tokens(self, *texts: str, **options: bool) -> Any:
        return self.tokenizer(*texts, verbose=False, **options)

    def _as_text(self, text: str) -> str:
        """Put a space inside each special token, so that a `[SEP]` in an answer does not end it."""
        spaced = self._special.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)
        return spaced.encode(errors="replace").decode()

    def _batches(self, inputs: list[tuple[Case, Tokens]]) -> Iterator[list[tuple[Case, Tokens]]]:
        """Batches of inputs of similar length, so that little is padding."""
        pads = None not in (self.tokenizer.pad_token_id, self.model.config.pad_token_id)
        inputs = sorted(inputs, key=lambda pair: -len(pair[1]["input_ids"]))
        start = 0
        while start < len(inputs):
            size = max(_BATCH_TOKENS // len(inputs[start][1]["input_ids"]), 1) if pads else 1
            yield inputs[start : start + size]
            start += size


def verifier_for(name: str, device: str, template: Template, label: str) -> Verifier:
    with RUNNING:
        return _shared(*load_trained(name, device), template, label)


_shared = lru_cache(maxsize=16)(Verifier)


def _accepting_output(config: Any, label: str) -> int:
    names = [config.id2label[number] for number in range(config.num_labels)]
    if label:
        check_known(label, names, f"{config.name_or_path} has no label")
        return names.index(label)
    if len(names) == 1 or names == ["LABEL_0", "LABEL_1"]:
        return len(names) - 1
    if len(found := [n for n, name in enumerate(names) if name.lower() in _ACCEPTING]) != 1:
        raise SetupError(
            f"which label of {config.name_or_path} means a right answer: {', '.join(names)}? "
            "Give it as the `label` of a fitted_judge in a rubric"
        )
    return found[0]


def _closest(golds: Sequence[str], answer: str, room: int) -> list[str]:
    """The few aliases most like the answer that fit in `room` characters, but at least one."""
    said = _trigrams(answer)
    spelled = {" ".join(gold.split()): _trigrams(gold) for gold in golds}
    ranked = sorted(spelled, key=lambda gold: -len(spelled[gold] & said) / (len(spelled[gold]) + 1))
    chosen = ranked[:_ALIASES]
    while len(chosen) > 1 and sum(map(len, chosen)) > room:
        chosen.pop()
    return chosen


def _trigrams(text: str) -> set[str]:
    padded = f" {text.casefold()} "
    return {padded[start : start + 3] for start in range(len(text))}
