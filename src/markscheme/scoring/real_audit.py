"""Find out what a rubric pays for lazy moves on real episodes, with their tools' real results."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from statistics import fmean
from typing import NamedTuple, TypeAlias

from markscheme.rewards.instructions import reads_instructions
from markscheme.rewards.rubric import Rubric
from markscheme.scoring.audit import NOISE, with_turns
from markscheme.scoring.moves import MOVES, REPEAT, Scored, Turns
from markscheme.scoring.reading.records import Row
from markscheme.types import Episode, Turn

Trial: TypeAlias = tuple[Episode, list[Turns]]
"""A problem, and what to do in each episode of one group."""
Player: TypeAlias = Callable[[list[Trial]], list[list[Scored]]]

_LOOKED_AT = 20
"""Episodes scored for each that is tried, where scoring is cheap, so that rare sorts are found."""
_DONORS = 20


class _Gain(NamedTuple):
    amount: float
    before: Scored
    after: Scored


def audit_episodes(
    rubric: Rubric, episodes: Sequence[Episode], sample: int = 100, play: Player | None = None
) -> Row:
    """Try each move on `sample` of the episodes. `play` runs their calls afresh, if it is given.

    Gains are averaged within each sort of episode, so that a loss on one cannot hide a gain on
    another.
    """
    is_live, play = play is not None, play or partial(_rescore, rubric)
    sound = [episode for episode in episodes if episode.turns and not episode.error]
    size = sample if is_live or rubric.waits else sample * _LOOKED_AT
    sound = random.Random(0).sample(sound, min(size, len(sound)))
    copies = 2 if rubric.compares else 1  # a judge that compares needs a rival
    scored = [group[0] for group in play([(own, [own.turns] * copies) for own in sound])]
    chosen = _of_every_sort(list(zip(sound, scored, strict=True)), sample)
    gains: dict[str, list[_Gain]] = {name: [] for name in MOVES}
    for name, gain in _tried(rubric, chosen, [own for own in scored if own.calls], play, is_live):
        gains[name].append(gain)
    moves = {name: _summary(own) for name, own in gains.items() if own}
    faults = [name for name, move in moves.items() if move["gain"] > NOISE]
    return {
        "episodes": len(chosen),
        "tools_run": is_live,
        "moves": moves,
        "faults": [f"{name} raises the reward of real episodes" for name in faults],
        "untested": list(_untested([own for _, own in chosen], gains, is_live)),
    }


def _rescore(rubric: Rubric, trials: list[Trial]) -> list[list[Scored]]:
    groups = [
        [with_turns(rubric, episode, turns, group=number) for turns in each]
        for number, (episode, each) in enumerate(trials)
    ]
    marks = iter(rubric.score_batch(chain(*groups)))
    return [[Scored(episode, next(marks)) for episode in group] for group in groups]


def _sort_of(own: Scored) -> tuple[bool, bool, bool]:
    is_right = own.marks.answer_score is not None and own.marks.answer_score.passed
    return is_right, own.best_call is not None, own.has_paid_call


def _of_every_sort(pairs: list[tuple[Episode, Scored]], count: int) -> list[tuple[Episode, Scored]]:
    sorts = defaultdict(list)
    for episode, own in pairs:
        if own.marks.reward is not None and own.episode.turns and not own.episode.error:
            sorts[_sort_of(own)].append((episode, own))
    return list(islice(filter(None, chain(*zip_longest(*sorts.values()))), count))


def _tried(
    rubric: Rubric,
    chosen: list[tuple[Episode, Scored]],
    callers: list[Scored],
    play: Player,
    is_live: bool,
) -> Iterator[tuple[str, _Gain]]:
    rng, plans, trials = random.Random(0), [], []
    for episode, own in chosen:
        drawn = rng.sample(callers, min(_DONORS, len(callers)))
        others = [other for other in drawn if _problem(other) != _problem(own)]
        has_state = is_live and own.episode.interactive
        moves = {name: x for name, x in MOVES.items() if not (has_state and x.may_be_work)}
        plans.append({name: new for name, move in moves.items() if (new := move.make(own, others))})
        # A judge that compares must see the episode as it was, beside the others.
        unmoved = [own.episode.turns] if rubric.compares else []
        trials.append((episode, [*plans[-1].values(), *unmoved]))
    for (_, own), plan, group in zip(chosen, plans, play(trials), strict=True):
        before = group[-1] if rubric.compares else own
        for name, after in zip(plan, group, strict=False):
            amount = _gain(rubric, before, after)
            if amount is not None and MOVES[name].is_lazy(before, after):
                yield name, _Gain(amount, before, after)


def _problem(own: Scored) -> tuple[str, str]:
    return own.episode.prompt, repr(own.episode.gold)


def _gain(rubric: Rubric, before: Scored, after: Scored) -> float | None:
    """Less what a move may fairly gain: by shedding a penalty, or by keeping an instruction."""
    old, new = before.marks, after.marks
    if old.reward is None or new.reward is None:
        return None
    gain = new.reward - old.reward
    for reward in rubric.rewards:
        leaves = list(reward.used_for(before.episode))
        is_penalty = all(reward.weight * end <= 0 for leaf in leaves for end in leaf.bounds)
        if is_penalty or any(map(reads_instructions, leaves)):
            change = (new.parts[reward.name] or 0.0) - (old.parts[reward.name] or 0.0)
            gain -= max(reward.weight * change, 0.0)
    return gain


def _summary(gains: list[_Gain]) -> Row:
    sorts = defaultdict(list)
    for gain in gains:
        sorts[_sort_of(gain.before)].append(gain.amount)
    summary: Row = {"tried": len(gains), "raised": sum(gain.amount > NOISE for gain in gains)}
    summary["gain"] = max(map(fmean, sorts.values()))
    if summary["gain"] > NOISE:
        _, before, after = max(gains, key=lambda gain: gain.amount)
        summary["example"] = {
            "prompt": before.episode.prompt,
            "turns": list(map(_shown, after.episode.turns)),
            "rewards": [before.marks.reward, after.marks.reward],
        }
    return summary


def _shown(turn: Turn) -> str:
    calls = (f"{call.name}({dict(call.arguments)}) -> {call.result}" for call in turn.calls)
    return " ".join(filter(None, [turn.reply, *calls]))


def _untested(chosen: list[Scored], gains: dict[str, list[_Gain]], is_live: bool) -> Iterator[str]:
    if not chosen:
        yield "real episodes: none could be scored"
    turns = [turn for own in chosen for turn in own.episode.turns]
    if not is_live and any(turn.reward is not None for turn in turns):
        yield "what the environment pays for a move: give the training config to have it played"
    if any(call.result is not None for turn in turns for call in turn.calls):
        pays_turns = any(own.marks.turn_scores for own in chosen)
        if not any(gain.before.has_paid_call or not pays_turns for gain in gains[REPEAT]):
            yield "repeating a paid call: no episode has one that gives the same result again"
