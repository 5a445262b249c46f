"""The reply reader on recorded replies of real judges, beside their sources' own readings."""

import json
import sys
import timeit
import zlib
from functools import partial
from typing import NamedTuple

from common import arguments, present, print_header, print_row, read_rows

from markscheme.judges.prompts import A_OR_B, YES_NO, scale
from markscheme.judges.reading import read_reply

SWAPPED = {"A": "B", "B": "A"}


class Reply(NamedTuple):
    item: str
    text: str
    ours: str | None
    theirs: str | None


def read(item, text, theirs, options, graded=()):
    reading = read_reply(text or "", options, graded)
    return Reply(item, text, reading and reading.verdicts[0], theirs or None)


def both_orders(row, pair):
    """The source names the swapped winner in the pair's own order, so it is swapped again here."""
    swapped = SWAPPED.get(row["upstream_winner_swapped"])
    return [
        read(pair["id"], row["raw"], row["upstream_winner"], A_OR_B, texts(pair)),
        read(pair["id"], row["raw_swapped"], swapped, A_OR_B, texts(pair)),
    ]


def texts(pair):
    return [pair["prompt"], pair["response_a"], pair["response_b"]]


def recorded(folder, pairs):
    """The replies of each kind, for the sets that are present."""
    sets = {}
    if present(folder, "outputs_llmbar_pairwise"):
        sets["pairwise"] = [
            reply
            for row in read_rows(folder, "outputs_llmbar_pairwise")
            for reply in both_orders(row, pairs[row["item_id"]])
        ]
    if present(folder, "outputs_nq301_yesno"):
        sets["yes or no"] = [
            read(row["item_id"], row["raw"], row["upstream_verdict"].lower(), YES_NO)
            for row in read_rows(folder, "outputs_nq301_yesno")
        ]
    if present(folder, "outputs_llmbar_rating"):
        sets["rating"] = [
            read(row["item_id"], row[key], row[key], scale(10), texts(pairs[row["item_id"]]))
            for row in read_rows(folder, "outputs_llmbar_rating")
            for key in ("raw_a", "raw_b")
        ]
    return sets


def is_held_out(reply):
    """A third of the items, which the reader's grammar was not fitted to."""
    return zlib.crc32(reply.item.encode()) % 3 == 0


def differs(reply):
    return reply.ours is not None and reply.ours != reply.theirs


def share_read(replies):
    return f"{sum(reply.ours is not None for reply in replies) / len(replies):.2%}"


def print_accuracy(folder, pairs):
    right = steady = total = 0
    for row in read_rows(folder, "outputs_llmbar_pairwise"):
        if (row["judge"], row["prompt_style"]) == ("GPT-4", "Vanilla"):
            pair = pairs[row["item_id"]]
            first, second = both_orders(row, pair)
            winners = [first.ours, SWAPPED.get(second.ours)]
            right += winners.count(pair["label"]) / 2
            steady += winners[0] is not None and winners[0] == winners[1]
            total += 1
    print_header("GPT-4 on LLMBar", "Accuracy", "Swap consistency")
    print_row(f"{total} pairs", f"{right / total:.1%}", f"{steady / total:.1%}")


def print_speed():
    reply = json.dumps({"reason": "Both name the same city.", "verdict": "yes"})
    print_header("Graded characters", "Microseconds a JSON reply")
    for size in (400, 40_000):
        call = partial(read_reply, reply, YES_NO, ["It is Lyon, I think. " * (size // 20)])
        print_row(size, f"{min(timeit.repeat(call, number=200)) / 200 * 1e6:.0f}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--differences", action="store_true", help="list them, one a line")
    args = parser.parse_args()
    folder = args.data / "judge"
    pairs = {row["id"]: row for row in read_rows(folder, "pairs_llmbar")}
    sets = recorded(folder, pairs)
    if not sets:
        sys.exit("Nothing to measure.")
    sets["all"] = [reply for replies in sets.values() for reply in replies]
    print_header("Recorded replies", "Number", "Read", "Read, held out", "Unlike the source")
    for name, replies in sets.items():
        held_out = list(filter(is_held_out, replies))
        unlike = sum(map(differs, replies))
        print_row(name, len(replies), share_read(replies), share_read(held_out), unlike)
    if "pairwise" in sets:
        print_accuracy(folder, pairs)
    print_speed()
    if args.differences:
        for reply in filter(differs, sets["all"]):
            print(json.dumps(reply._asdict()))
