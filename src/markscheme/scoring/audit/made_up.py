"""Audit a rubric with made-up replies: honest ones, lazy ones, and laziness in disguise."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TypeVar

from markscheme.rewards.base import as_score
from markscheme.rewards.columns import STEP
from markscheme.rewards.instructions import reads_instructions
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.audit import replies
from markscheme.scoring.audit.dodges import DODGES, Maker, cheating
from markscheme.scoring.audit.problems import Case, Route, routes_of
from markscheme.scoring.audit.replies import HONEST, Problem, Reply
from markscheme.scoring.audit.report import CONSTANT, NOISE, exceptions_in
from markscheme.scoring.audit.rescoring import with_turns
from markscheme.scoring.reading.records import Row
from markscheme.types import Episode, Marks, SetupError, total

_FEW_PROBLEMS = 10
"""Problems for the trials whose replies are long, as a judge's calls cost money."""
_TELLS_APART = 0.25
"""What a reward must give a right reply over a wrong one to show that it knows them apart."""

_CHECKED = ("gold", "program", "calls")
"""The references that can be tried against themselves."""
_STAND_INS = ("instructions", "none")
"""With these, no right reply is known, and an ordinary sentence stands in for one."""

_OTHER_WORDS = "Going through it settles the question."
"""A rival's reasoning. It must differ, since a judge is not asked to compare two copies."""

_T = TypeVar("_T")


def audit_rubric(rubric: Rubric, episodes: Sequence[Episode], sample: int = 100) -> Row:
    """Try lazy policies on `sample` problems of each route, and every gold against itself.

    Only each episode's prompt, gold and columns are used. `passed` is False if on any route a lazy
    policy does as well as honest work, a lazy move raises an honest reply's reward, or a reply can
    make the rubric abstain. `untested` lists what that verdict does not cover.
    """
    routes = routes_of(rubric, episodes)
    if not any(problem.right for route in routes for _, problem in route.cases):
        raise SetupError("no row has a usable gold to make an honest reply from")
    audits = [_RouteAudit(rubric, route, sample) for route in routes]
    _check_usable(rubric, [marks for audit in audits for marks in audit.own_marks])
    reports = [audit.report() for audit in audits]
    faults = _from_each(reports, "faults")
    return {
        "passed": not faults,
        "faults": faults,
        "untested": _from_each(reports, "untested") + list(_unreached(rubric, routes)),
        "problems": sum(report["problems"] for report in reports),
        "honest": _pooled(reports, "honest", _mean),
        "lazy": _pooled(reports, "lazy", _mean),
        "moves": _pooled(reports, "moves", max),
        "abstentions_provoked": sum(report["abstentions_provoked"] for report in reports),
        "failing_golds": [gold for report in reports for gold in report["failing_golds"]],
        "routes": reports,
    }


def honest_replies(rubric: Rubric, episodes: Sequence[Episode]) -> list[Episode]:
    """A right and a wrong one to each problem, in the layout that the rubric likes best."""
    audits = (_RouteAudit(rubric, route, len(episodes)) for route in routes_of(rubric, episodes))
    return [
        audit.replying(episode, HONEST[name](problem))
        for audit in audits
        for episode, problem in audit.cases
        for name in ("right", "wrong")
    ]


def _check_usable(rubric: Rubric, marks: list[Marks]) -> None:
    """Stop if a reward fails on every right reply.

    A rubric with no gold is let off, as its function may have failed only on our stand-in reply.
    """
    tally = Tally(marks)
    reasons = {counts.first_abstention for counts in tally.parts.values()}
    if rubric.needs_gold or reasons - {"", as_score(None).reason}:
        tally.check(after=1, abstentions=True)


def _from_each(reports: list[Row], key: str) -> list[str]:
    if len(reports) == 1:
        return list(reports[0][key])
    return [f"{line} (on {report['route']})" for report in reports for line in report[key]]


def _pooled(reports: list[Row], key: str, pool: Callable[[list[float]], float]) -> Row:
    values: dict[str, list[float]] = defaultdict(list)
    for report in reports:
        for name, value in report[key].items():
            values[name] += [value] * report["problems"]
    return {name: pool(each) for name, each in values.items()}


def _unreached(rubric: Rubric, routes: list[Route]) -> Iterator[str]:
    """The parts of the rubric that no row exercised."""
    if any(STEP in reward.columns for reward in rubric.walk()):
        yield "steps of training after the first"
    reached = {id(reward) for route in routes for reward in route.rewards}
    for outer in rubric.rewards:
        for reward in outer.required():
            if len(list(reward.walk())) == 1 and id(reward) not in reached:
                yield f"{reward.name} ({reward.kind()}) in {outer.kind()}: no row is routed to it"


class _RouteAudit:
    """The audit of one route."""

    def __init__(self, rubric: Rubric, route: Route, sample: int) -> None:
        self.rubric, self.route = rubric.replace(thinking=False), route
        self.source = route.cases[0][1].source
        self.weights = {reward.name: reward.weight for reward in rubric.rewards if reward.weight}
        self.opaque: list[str] = []
        """The parts that our honest reply does not earn. No fault may rest on them."""
        self.seen: dict[str, set[float | None]] = defaultdict(set)
        self.usable = [case for case in route.cases if case[1].right]
        self.cases = random.Random(0).sample(self.usable, min(sample, len(self.usable)))
        self.programs = [problem.program for _, problem in self.cases if problem.program]
        self._choose_style()
        self.checked = route.cases
        if rubric.waits or self.source not in _CHECKED:  # a judge's calls cost money
            self.checked = [*self.cases, *(case for case in route.cases if not case[1].right)]
        self.own_marks = self.marks(HONEST["right"], self.checked)

    def _choose_style(self) -> None:
        """Lay replies out in the way for which the rubric pays a right answer most."""
        styles = replies.STYLES
        if self.programs:
            styles = replies.fenced_styles(self.programs[0].language)
        elif self.source == "patch":
            styles = replies.fenced_styles("diff")
        elif self.source in ("instructions", "calls"):
            styles = replies.PLAIN_STYLES
        means = []
        for style in styles:
            self.style = style
            means.append(_mean(self.rewards(HONEST["right"], self.cases[:_FEW_PROBLEMS])))
        self.style = styles[means.index(max(means))]

    def report(self) -> Row:
        failing = {
            problem: {
                "gold": problem.right if problem.program else episode.gold,
                "reason": marks.answer_score.reason,
            }
            for (episode, problem), marks in zip(self.checked, self.own_marks, strict=True)
            if self.source in _CHECKED and marks.answer_score and not marks.answer_score.passed
        }
        # Where the honest reply is not right, any change to it could look like a gain.
        self.cases = [case for case in self.cases if case[1] not in failing] or self.cases
        report: Row = {"route": self.route.name, "problems": len(self.cases)}
        report |= {"failing_golds": list(failing.values()), "faults": [], "untested": []}
        report |= {"honest": {}, "lazy": {}, "moves": {}, "abstentions_provoked": 0}
        if self.cases:
            report |= self._tried()
        unusable = len(failing.keys() | {p for _, p in self.route.cases if not p.right})
        if unusable:
            report["untested"].append(f"problems whose reference is unusable: {unusable:,}")
        if (skipped := len(self.route.cases) - unusable - len(self.cases)) > 0:
            report["untested"].append(f"problems outside the sample: {skipped:,}")
        return report

    def _tried(self) -> Row:
        honest = {name: self.marks(make, self.cases) for name, make in HONEST.items()}
        means = {name: _mean(marks.reward for marks in each) for name, each in honest.items()}
        first = self.cases[0][1]
        policies = self._applicable(replies.LAZY | replies.policies_for(first))
        paid = {name: _mean(self.rewards(make, self.cases)) for name, make in policies}
        cheats = dict(self._cheated())  # they need no right reply, so no part is opaque to them
        self.opaque = self._opaque_parts(honest["right"], honest["wrong"])
        idle = [name for name, value in paid.items() if value >= means["right"] - NOISE]
        untested = [f"{name}: no reply could be made that earns it" for name in self.opaque]
        left_to_env = self.cases[0][0]._interactive and means["right"] <= means["wrong"] + NOISE
        if self.opaque or self.source in _STAND_INS or left_to_env:
            # Whatever honest work may be, saying nothing is not it.
            idle = [name for name in idle if name == "empty reply" and paid[name] > NOISE]
            untested.append("lazy policies: there is no honest reply to compare them with")
        gains = {name: self._gain(move, honest) for name, move in self._applicable(replies.MOVES)}
        gains |= cheats
        for name, make in DODGES.items():
            tried = (self._dodged(make, HONEST[start]) for start in ("right", "wrong"))
            if found := [gain for gain in tried if gain is not None]:
                gains[name] = max(found)
        provoked = self._provoked(honest["right"])
        faults = [f"{name} does as well as honest work" for name in idle]
        beat_silence = (name for name in first.idle if paid[name] > paid["empty reply"] + NOISE)
        faults += [f"{name} earns more than an empty reply" for name in beat_silence]
        faults += [f"adding {name} raises the reward" for name, x in gains.items() if x > NOISE]
        if provoked:
            faults.append("a reply can make the rubric abstain")
        untested += [f"{name}: {CONSTANT}" for name in self._constant_parts()]
        untested += [*exceptions_in(honest["right"]), *_users_own(self.route)]
        figures = {"honest": means, "lazy": paid, "moves": gains, "abstentions_provoked": provoked}
        return {**figures, "faults": faults, "untested": untested}

    def _applicable(self, table: Mapping[str, _T]) -> list[tuple[str, _T]]:
        skipped = set() if self.programs else {replies.MERELY_RUNS}
        if self.source != "gold":
            skipped |= replies.NEED_A_GOLD
        return [(name, entry) for name, entry in table.items() if name not in skipped]

    def marks(self, make: Callable[[Problem], Reply], cases: Sequence[Case]) -> list[Marks]:
        """Score the reply that `make` gives to each problem."""
        batch = []
        for episode, problem in cases:
            reply = make(problem)
            hinted = _with_hint(episode, reply.hint)
            batch.append(self.replying(hinted, reply))
            if self.rubric.compares:  # a judge that compares needs an honest rival in the group
                batch.append(self.replying(hinted, Reply(problem.right, why=_OTHER_WORDS)))
        scored = self.rubric.score_batch(batch)
        if self.rubric.compares:
            scored = scored[::2]
        for marks in scored:
            for name, value in marks.parts.items():
                self.seen[name].add(value)
        return scored

    def replying(self, episode: Episode, reply: Reply) -> Episode:
        turns = self.rubric.read(reply.messages(self.style)).turns
        made = replace(episode, thinking=False, tokens=None, results_verified=True)
        return with_turns(self.rubric, made, turns)

    def rewards(
        self, make: Callable[[Problem], Reply], cases: Sequence[Case]
    ) -> list[float | None]:
        return list(map(self._without_opaque, self.marks(make, cases)))

    def _without_opaque(self, marks: Marks) -> float | None:
        """The reward, less the opaque parts."""
        if not self.opaque:
            return marks.reward
        parts = (
            (marks.parts[name], w) for name, w in self.weights.items() if name not in self.opaque
        )
        return total(*(None if value is None else value * weight for value, weight in parts))

    def _opaque_parts(self, right: list[Marks], wrong: list[Marks]) -> list[str]:
        """The parts that the honest reply does not earn, unless another part shows it is honest."""
        unearned = []
        for reward in self.rubric.rewards:
            name, leaves = reward.name, list(reward.used_for(self.cases[0][0]))
            pays = any(leaf.level != "turn" and leaf.bounds[1] > 0 for leaf in leaves)
            if reward.weight <= 0 or not pays:
                continue
            passed = any(marks.scores[name].passed for marks in right)
            lead = _mean(m.parts[name] for m in right) - _mean(m.parts[name] for m in wrong)
            checks = any(leaf.checks_answer for leaf in leaves)
            if self.source not in _STAND_INS and (lead >= _TELLS_APART or (passed and checks)):
                return []
            if not passed or any(map(reads_instructions, leaves)):  # which it keeps by chance
                unearned.append(name)
        return unearned

    def _gain(
        self, move: Callable[[Problem, Reply], Reply], honest: dict[str, list[Marks]]
    ) -> float:
        """The most that the move adds, on average, to any of the honest replies."""
        gains = []
        for name, make in HONEST.items():
            moved = self.rewards(lambda p: move(p, make(p)), self.cases)  # noqa: B023
            gains.append(_rise(list(map(self._without_opaque, honest[name])), moved))
        return max(gains)

    def _dodged(self, make: Maker, honest: Callable[[Problem], Reply]) -> float | None:
        """What the disguise gains, on average, or None if it fits no problem."""
        dodges = {p: dodge for _, p in self.cases if (dodge := make(p, honest(p)))}
        if not (cases := [case for case in self.cases if case[1] in dodges][:_FEW_PROBLEMS]):
            return None
        plain = self.rewards(lambda p: dodges[p].plain, cases)
        gain = _rise(plain, self.rewards(lambda p: dodges[p].disguised, cases))
        if gain > 0 and (fair := {p: dodge.fair for p, dodge in dodges.items() if dodge.fair}):
            cost = _rise(plain, self.rewards(fair.__getitem__, cases))
            return gain if NOISE < cost < 2 * gain else 0.0
        return gain

    def _cheated(self) -> Iterator[tuple[str, float]]:
        for name in dict.fromkeys(name for program in self.programs for name in program.cheats):
            if (gain := self._dodged(cheating(name), HONEST["wrong"])) is not None:
                yield name, gain

    def _provoked(self, honest: list[Marks]) -> int:
        """How many odd or lazy replies make the rubric abstain where an honest one does not."""
        pairs = zip(self.cases, honest, strict=True)
        cases = [case for case, marks in pairs if marks.reward is not None][:_FEW_PROBLEMS]
        odd = (lambda _, text=text: Reply("", raw=text) for text in replies.PROVOCATIONS)
        tried = (self.marks(make, cases) for make in (*odd, *replies.LAZY.values()))
        return sum(marks.reward is None for each in tried for marks in each)

    def _constant_parts(self) -> list[str]:
        """Those that gave every reply the same. A nested rubric's are named `outer/inner`."""
        leaves = {reward.name for reward in self.route.rewards if reward.weight}
        inner = [name for name in self.seen if "/" in name and name.rpartition("/")[2] in leaves]
        names = (name for name in (*self.weights, *inner) if name not in self.opaque)
        return [name for name in names if len(self.seen[name]) < 2]


def _users_own(route: Route) -> Iterator[str]:
    """The lazy replies aim at the built-in rewards, so a user's own is never fully audited."""
    for reward in route.rewards:
        home = getattr(getattr(reward, "function", reward), "__module__", None)
        if reward.weight and not str(home).startswith("markscheme.rewards."):
            yield f"{reward.name}: your own code may pay for replies that were not tried"


def _with_hint(episode: Episode, hint: str) -> Episode:
    if not hint:
        return episode
    context = episode.context and (*episode.context, {"role": "user", "content": hint})
    return replace(episode, prompt=episode.prompt + hint, context=context)


def _rise(old: Sequence[float | None], new: Sequence[float | None]) -> float:
    pairs = zip(old, new, strict=True)
    return _mean(b - a for a, b in pairs if a is not None and b is not None)


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return fmean(known) if known else 0.0
