"""Inspect AI: `Task(scorer=rubric_scorer())`. It measures, so it is lenient by default."""

from __future__ import annotations

from typing import Any

from inspect_ai.scorer import Score, mean, scorer, stderr

from markscheme.integrations.host import Host
from markscheme.rewards.gold_lists import best_of, with_each_gold
from markscheme.rewards.loading import RubricSource
from markscheme.types import Marks

__all__ = ["rubric_scorer"]


@scorer(metrics=[mean(), stderr()], name="markscheme")  # type: ignore[untyped-decorator]
def rubric_scorer(rubric: RubricSource = "math") -> Any:
    """Turn rewards are merged, the parts are in the metadata, and an abstention is unscored."""
    return _Scorer(rubric)


class _Scorer:
    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric, training=False)
        self.__name__ = "markscheme"

    def __reduce__(self) -> tuple[Any, ...]:
        """Inspect attaches metrics that do not pickle, so a copy is made afresh."""
        return rubric_scorer, (self.host.rubric,)

    async def __call__(self, state: Any, target: Any) -> Any:
        row = dict(state.metadata or {})
        if state.choices:
            # After shuffling, Inspect words the answer and the target in the original order.
            in_order = sorted(state.choices, key=lambda choice: choice.original_position)
            row["choices"] = [choice.value for choice in in_order]
        prompt, response = _prompt_and_response(state)
        episode = self.host.read(response, prompt, gold=list(target.target) or None, columns=row)
        return _score(best_of(await self.host.ascore(with_each_gold(episode, self.host.rubric))))


def _prompt_and_response(state: Any) -> tuple[list[Any], list[Any]]:
    """Worked examples in the prompt have the assistant's role too, but were not generated."""
    messages = list(state.messages)
    generated = (
        n for n, own in enumerate(messages) if (own.role, own.source) == ("assistant", "generate")
    )
    start = next(generated, len(messages))
    prompt, response = messages[:start], messages[start:]
    # An agent may submit its answer through a tool, and then only the output holds it.
    said = next((own.text for own in reversed(response) if own.role == "assistant"), "")
    if state.output.completion.split() not in ([], said.split()):
        response.append({"role": "assistant", "content": state.output.completion})
    return prompt, response


def _score(marks: Marks) -> Any:
    details: dict[str, Any] = {"metadata": marks.parts}
    if (main := marks.answer_score) and main.verdict is not None:
        details |= {"answer": main.verdict.answer, "explanation": main.reason}
    if marks.reward is None:
        return Score.unscored(**details)
    return Score(value=marks.reward, **details)
