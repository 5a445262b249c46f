"""Every kind of setting that format 1 knew. The source of `never` is part of the digest."""

from functools import partial

from markscheme import Rubric, ToolTags
from markscheme import rewards as r
from markscheme.rewards import Model
from markscheme.settings import settings
from markscheme.tools import Search, calculator


def never(response, unused=None):
    return 0


@settings
class Own(r.MathAnswer):
    extra: int = 3


model = Model(name="judge", url="http://127.0.0.1/v1", temperature=0.5, timeout=5)
shut = {"only_if": "never"}  # so no judge is asked
rubric = Rubric(
    r.MathAnswer(rel_tol=0.01),
    never,
    r.Function(partial(never, unused=r.OneBox()), name="partial"),
    Own(name="own", **shut),
    r.BadCall(**shut),
    r.BudgetCeiling(scale_by="answer", **shut),
    r.BudgetTarget(**shut),
    r.ByColumn("kind", {"a": r.ChoiceAnswer()}, default=r.TextAnswer(), name="routed", **shut),
    r.Calibrated(r.TokenF1(), "calibration-1.json", **shut),
    r.CallCost(**shut),
    r.CallRan(**shut),
    r.CallWellFormed(**shut),
    r.ChecklistJudge(model=model, criteria=[r.Criterion("It is brief.", weight=2)], **shut),
    r.FirstOf((r.ExactMatch(), r.ReferenceJudge(model=model)), **shut),
    r.GroupJudge(model="judge", tools=(calculator, Search(["Lyon wove silk."])), **shut),
    r.JsonSchema(schema={"type": "object", "required": ["a"]}, **shut),
    r.MinimalDiff(**shut),
    r.OneBox(weight=0.5, **shut),
    r.Overlong(limit=100, buffer=10, **shut),
    r.PairwiseJudge(model=model, **shut),
    r.RepeatedCall(**shut),
    r.Repetition(**shut),
    r.ResultUseful(**shut),
    r.RewardModel(model="none", **shut),
    r.SubstringMatch(**shut),
    r.TagFormat(**shut),
    r.TokenCost(**shut),
    r.TurnJudge(model=model, question="Does it help?", tools=("calculator",), **shut),
    tool_format=ToolTags(("<q>", "</q>"), ("<r>", "</r>"), "search"),
)
runs = {
    "out.jsonl": {"rubric": rubric},
    "out.csv": {},
    "out.parquet": {"rubric": "math", "judge": model, "strict": True},
}
