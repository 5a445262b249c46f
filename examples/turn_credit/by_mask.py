"""For trainers that keep an episode as token ids and a mask, as verl and slime do.

The mask says where the turns end, and the text does not. So a result that the model wrote itself
is never paid for, and no reply can put the turns out of step with the mask.
"""

from collections import defaultdict
from itertools import groupby

from markscheme.rl import token_advantages


def messages(tokenizer, ids, mask):
    """Each run of 1s is the model's. Each run of 0s is a reply, with any tools' results in tags."""
    runs = groupby(zip(ids, mask, strict=True), key=lambda pair: pair[1])
    return [
        {"role": "assistant" if own else "user", "content": tokenizer.decode([n for n, _ in run])}
        for own, run in runs
    ]


def advantages(rubric, episodes, masks, **credit):
    """For a whole batch, in any order. The episodes of one problem have the same `group`."""
    marks, groups = rubric.score_batch(episodes), defaultdict(list)
    for n, episode in enumerate(episodes):
        groups[episode.group].append(n)
    found = {}
    for group in groups.values():
        rewards, outcomes = (
            [marks[n].turn_rewards for n in group],
            [marks[n].outcome for n in group],
        )
        by_token = token_advantages(rewards, outcomes, [masks[n] for n in group], **credit)
        found.update(zip(group, by_token, strict=True))
    return [found[n] for n in range(len(episodes))]
