"""Find out what a rubric pays for lazy moves on real episodes, with their tools' real results."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import fmean
from typing import NamedTuple, TypeAlias

from markscheme.rewards.instructions import reads_instructions
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.step_rewards import headline
from markscheme.rewards.tally import Tally
from markscheme.scoring.audit.moves import BORROW, MOVES, REPEAT, Scored
from markscheme.scoring.audit.report import NOISE, exceptions_in
from markscheme.scoring.audit.rescoring import Rescorer, Trial
from markscheme.scoring.reading.records import Row
from markscheme.types import Episode, Marks, Turn

Player: TypeAlias = Callable[[list[Trial]], list[list[Scored]]]

_LOOKED_AT = 20
"""Episodes scored for each that is tried, where scoring is cheap, so that rare sorts are found."""
_DONORS = 20
"""Other episodes from which a move may borrow a call."""


class _Tried(NamedTuple):
    before: Scored
    after: Scored
    gain: float


def audit_episodes(
    rubric: Rubric, episodes: Sequence[Episode], sample: int = 100, play: Player | None = None
) -> Row:
    """Try each move on `sample` of the episodes. `play` runs their calls afresh, if it is given."""
    is_live, sound = play is not None, [own for own in episodes if own.turns and not own.error]
    size = sample if is_live or rubric.waits else sample * _LOOKED_AT
    sound = random.Random(0).sample(sound, min(size, len(sound)))
    play = play or Rescorer(rubric, sound)
    # A judge that compares needs a rival, and an environment may not play the same way twice.
    copies = 2 if rubric.compares or is_live else 1
    groups = play([(own, [own.turns] * copies) for own in sound])
    scored = [group[0] for group in groups]
    chosen = _of_every_sort(list(zip(sound, scored, strict=True)), sample)
    untested = list(exceptions_in([own.marks for own in scored], "real episodes"))
    if any(_is_random(group[0], group[-1]) for group in groups):
        chosen = []
        untested.append("moves: the environment gave the same turns another problem or reward")
    elif not chosen:
        errors = (f": {headline(own.episode.error)}" for own in scored if own.episode.error)
        untested.append(f"moves: no real episode could be scored{next(errors, '')}")
    tried = _try_moves(rubric, chosen, [own for own in scored if own.calls], play, is_live)
    moves = {name: _summary(own, MOVES[name].slack) for name, own in tried.items() if own}
    return {
        "episodes": len(chosen),
        "tools_run": is_live,
        "moves": moves,
        "parts_moved": _parts_moved(scored),
        "faults": [*_broken([own.marks for own in scored]), *_faults(moves)],
        "untested": untested + list(_untested([own for _, own in chosen], tried, is_live)),
    }


def _is_random(first: Scored, second: Scored) -> bool:
    differs = _problem(first) != _problem(second) or first.marks.reward != second.marks.reward
    return first.episode._interactive and differs


def _problem(own: Scored) -> tuple[str, str]:
    return own.episode.prompt, repr(own.episode.gold)


def _sort_of(own: Scored) -> tuple[bool, ...]:
    return own.is_right, own.best_step is not None, own.has_paid_step, own.finds_gold


def _of_every_sort(pairs: list[tuple[Episode, Scored]], count: int) -> list[tuple[Episode, Scored]]:
    """Take `count` episodes, from each sort in turn, so that rare sorts are among them."""
    sorts = defaultdict(list)
    for episode, own in pairs:
        if own.marks.reward is not None and own.episode.turns and not own.episode.error:
            sorts[_sort_of(own)].append((episode, own))
    return list(islice(filter(None, chain(*zip_longest(*sorts.values()))), count))


def _try_moves(
    rubric: Rubric,
    chosen: list[tuple[Episode, Scored]],
    callers: list[Scored],
    play: Player,
    is_live: bool,
) -> dict[str, list[_Tried]]:
    rng, plans, trials = random.Random(0), [], []
    for episode, own in chosen:
        drawn = rng.sample(callers, min(_DONORS, len(callers)))
        others = [other for other in drawn if _problem(other) != _problem(own)]
        unmoved = [own.episode.turns] if rubric.compares else []
        for name, move in MOVES.items():
            if name == BORROW and is_live and own.episode._interactive:
                continue  # there, any real call might be the next step
            if turns := move.make(own, others):
                plans.append((name, own))
                trials.append((episode, [turns, *unmoved]))
    tried: dict[str, list[_Tried]] = {name: [] for name in MOVES}
    for (name, own), (after, *rival) in zip(plans, play(trials), strict=True):
        before = rival[0] if rival else own
        is_outage = before.marks.reward is None or after.episode._left_out
        if not (is_outage or MOVES[name].was_work(before, after)):
            tried[name].append(_Tried(before, after, _gain(rubric, before, after)))
    return tried


def _gain(rubric: Rubric, before: Scored, after: Scored) -> float:
    """The rise in reward, less any that comes of shedding a penalty or keeping an instruction."""
    old, new = before.marks, after.marks
    if old.reward is None or new.reward is None:
        return 0.0
    gain = new.reward - old.reward
    for reward in rubric.rewards:
        leaves = list(reward.used_for(before.episode))
        is_penalty = all(reward.weight * end <= 0 for leaf in leaves for end in leaf.bounds)
        if is_penalty or any(map(reads_instructions, leaves)):
            change = (new.parts[reward.name] or 0.0) - (old.parts[reward.name] or 0.0)
            gain -= max(reward.weight * change, 0.0)
    return gain


def _summary(tried: list[_Tried], slack: float) -> Row:
    """Gains are averaged within each sort, so that a loss on one cannot hide a gain on another."""
    sorts = defaultdict(list)
    for own in tried:
        sorts[_sort_of(own.before)].append(own.gain)
    summary: Row = {"tried": len(tried), "raised": sum(own.gain > NOISE + slack for own in tried)}
    summary["gain"] = max(map(fmean, sorts.values()))
    if abstained := sum(own.after.marks.reward is None for own in tried):
        summary["abstained"] = abstained
    if summary["gain"] > NOISE + slack:
        before, after, _ = max(tried, key=lambda own: own.gain)
        summary["example"] = {
            "prompt": before.episode.prompt,
            "turns": list(map(_shown, after.episode.turns)),
            "rewards": [before.marks.reward, after.marks.reward],
        }
    return summary


def _shown(turn: Turn) -> str:
    calls = (f"{call.name}({dict(call.arguments)}) -> {call.result}" for call in turn.calls)
    return " ".join(filter(None, [turn.reply, *calls, turn.feedback and f"-> {turn.feedback}"]))


def _broken(marks: list[Marks]) -> Iterator[str]:
    for name, counts in Tally(marks).parts.items():
        if counts.raised == counts.episodes:
            yield f"{name} raises on every real episode"


def _faults(moves: dict[str, Row]) -> Iterator[str]:
    for name, move in moves.items():
        if "example" in move:
            yield f"{name} raises the reward of real episodes"
        if "abstained" in move:
            yield f"{name} can make the rubric abstain on real episodes"


def _parts_moved(scored: list[Scored]) -> list[str]:
    """Those that gave some episode other than 0."""
    return sorted({name for own in scored for name, value in own.marks.parts.items() if value})


def _untested(chosen: list[Scored], tried: dict[str, list[_Tried]], is_live: bool) -> Iterator[str]:
    turns = [turn for own in chosen for turn in own.episode.turns]
    if not is_live and any(turn.reward is not None for turn in turns):
        yield "what the environment pays for a move: give the training config to have it played"
    pays_turns = any(own.marks.turn_scores for own in chosen)
    if pays_turns and not any(own.before.has_paid_step for own in tried[REPEAT]):
        steps = sum(own.best_step is not None for own in chosen)
        paid = sum(own.has_paid_step for own in chosen)
        counts = f"{steps} episodes have a call that ran, and in {paid} it was paid"
        yield f"repeating a paid call: {counts}" + (", but it then led further" if paid else "")
