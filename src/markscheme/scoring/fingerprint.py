"""A fingerprint of a rubric's settings, so that a run resumes only under the same ones.

The text is a stored format. It looks like `repr`, but the names in it and their order come from
the table below, and any other option of ours is written only when it is not at its default. So a
run resumes after a class is renamed or an option is added, and not once that option is used.
"""

from __future__ import annotations

import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, fields
from functools import partial
from typing import Any

from markscheme import rewards
from markscheme.integrations.server import RemoteRubric
from markscheme.parsers.transcripts.formats import ToolTags
from markscheme.rewards.base import Reward
from markscheme.rewards.rubric import Rubric
from markscheme.tools import Search

_PART = "name weight only_if scale_by"
_ASKING = "model votes probability tools max_steps show_thinking max_chars"
_READING = "thinking tool_format trust_results"
_FORMAT_1: dict[type, str] = {
    Reward: f"Reward {_PART}",
    ToolTags: "ToolTags call result tool argument",
    rewards.BadCall: f"BadCall {_PART}",
    rewards.BudgetCeiling: f"BudgetCeiling {_PART} budget cost",
    rewards.BudgetTarget: f"BudgetTarget {_PART} budget cost",
    rewards.ByColumn: f"ByColumn {_PART} column cases default",
    rewards.Calibrated: f"Calibrated {_PART} reward calibration",
    rewards.CallCost: f"CallCost {_PART} cost free",
    rewards.CallRan: f"CallRan {_PART} once",
    rewards.CallWellFormed: f"CallWellFormed {_PART} once",
    rewards.ChecklistJudge: f"ChecklistJudge {_PART} {_ASKING} criteria criteria_column",
    rewards.ChoiceAnswer: f"ChoiceAnswer {_PART} strict choices_column",
    rewards.Criterion: "Criterion text weight scale",
    rewards.ExactMatch: f"ExactMatch {_PART} strict",
    rewards.FirstOf: f"FirstOf {_PART} rewards",
    rewards.Function: f"Function {_PART} function if_failed",
    rewards.GroupJudge: f"GroupJudge {_PART} {_ASKING} question",
    rewards.JsonSchema: f"JsonSchema {_PART} schema",
    rewards.MathAnswer: f"MathAnswer {_PART} strict rel_tol checker",
    rewards.MinimalDiff: f"MinimalDiff {_PART} reference_column allowed_files",
    rewards.Model: (
        "Model name url provider api_key_env temperature max_tokens reasoning_effort structured"
    ),
    rewards.OneBox: f"OneBox {_PART}",
    rewards.Overlong: f"Overlong {_PART} limit buffer",
    rewards.PairwiseJudge: f"PairwiseJudge {_PART} {_ASKING} question against_column neighbours",
    rewards.ReferenceJudge: f"ReferenceJudge {_PART} strict {_ASKING} show_question aliases",
    rewards.RepeatedCall: f"RepeatedCall {_PART}",
    rewards.Repetition: f"Repetition {_PART} words free",
    rewards.ResultUseful: f"ResultUseful {_PART} once allow_supplied",
    rewards.RewardModel: f"RewardModel {_PART} model device",
    rewards.SubstringMatch: f"SubstringMatch {_PART} strict",
    rewards.TagFormat: f"TagFormat {_PART} tags partial_credit",
    rewards.TextAnswer: f"TextAnswer {_PART} strict",
    rewards.TokenCost: f"TokenCost {_PART} cost",
    rewards.TokenF1: f"TokenF1 {_PART} strict",
    rewards.TurnJudge: f"TurnJudge {_PART} {_ASKING} question calls_only max_turns",
}
"""Each class's stored name, then the options that are always written. No row's text may change.

A class with no row is written under its own name, with the options of its nearest base that has
one. It needs a row, to that same effect, only when it is renamed.
"""


def digest(rubrics: Iterable[Rubric]) -> str:
    """Of the rubrics' settings, and of the source of the user's functions in them."""
    texts = []
    for rubric in rubrics:
        texts.append(stored_text(rubric))
        for reward in rubric.walk():
            if isinstance(reward, rewards.Function) and not _is_ours(reward.function):
                with suppress(OSError, TypeError):
                    texts.append(inspect.getsource(reward.function))
            else:
                texts.append(_own_class(reward))
            texts[-1] += getattr(reward, "made_with", "")
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def _own_class(reward: Reward) -> str:
    """The source of a user's direct subclass of `Reward`, and what its own constructor keeps."""
    kind = type(reward)
    if _is_ours(kind) or next(filter(_is_ours, kind.__mro__)) is not Reward:
        return ""
    text = stored_text({key: value for key, value in vars(reward).items() if key != "supplied"})
    with suppress(OSError, TypeError):
        text += inspect.getsource(kind)
    return text


def stored_text(value: object) -> str:
    """It holds no memory address, so it is the same in the process that resumes a run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", _text(value))


def is_default(field: Field[Any], value: object) -> bool:
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return (value == default) is True  # an array answers with an array


def _text(value: Any) -> str:
    kind: Any = type(value)
    if kind is list:
        return f"[{', '.join(map(_text, value))}]"
    if kind is tuple:
        return f"({_text(value[0])},)" if len(value) == 1 else _call("", value, {})
    if kind in (set, frozenset) and value and all(type(item) is str for item in value):
        return f"{{{', '.join(sorted(map(repr, value)))}}}"  # their order differs by process
    if kind is dict:
        return "{" + ", ".join(f"{key!r}: {_text(item)}" for key, item in value.items()) + "}"
    if kind is partial:
        return _call("functools.partial", [value.func, *value.args], value.keywords)
    if kind is Search:
        return "<markscheme.tools.search.Search object>"
    if kind is RemoteRubric:
        return _call("RemoteRubric", [value.url], {})
    if kind.__repr__ is Rubric.__repr__:
        return _rubric_text(value)
    if not _FORMAT_1.keys().isdisjoint(kind.__mro__):
        return _settings_text(value)
    return repr(value)


def _rubric_text(rubric: Rubric) -> str:
    options = {name: rubric.reading[name] for name in _READING.split()}
    parameters = inspect.signature(Rubric).parameters
    for name in sorted(rubric.reading.keys() - options.keys()):
        if rubric.reading[name] != parameters[name].default:
            options[name] = rubric.reading[name]
    return _call("Rubric", rubric.rewards, options)


def _settings_text(value: Any) -> str:
    """A user's subclass keeps its name, and all the options that it adds itself."""
    kind = type(value)
    listed = next(base for base in kind.__mro__ if base in _FORMAT_1)
    stored_name, *names = _FORMAT_1[listed].split()
    ours = {field.name for field in fields(next(filter(_is_ours, kind.__mro__)))}
    others = [field for field in fields(value) if field.repr and field.name not in names]
    names += [field.name for field in others if field.name not in ours]
    names += sorted(
        field.name
        for field in others
        if field.name in ours and not is_default(field, getattr(value, field.name))
    )
    options = {name: getattr(value, name) for name in names}
    return _call(stored_name if kind is listed else kind.__qualname__, [], options)


def _call(name: str, arguments: Iterable[object], options: Mapping[str, object]) -> str:
    named = (f"{key}={_text(value)}" for key, value in options.items())
    return f"{name}({', '.join([*map(_text, arguments), *named])})"


def _is_ours(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] == "markscheme"
