"""A judge fitted on evouna_nq, on questions that it has not seen and on two other sources."""

import json
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from common import arguments, present, print_header, print_row, read_rows

from markscheme import Rubric, load_rubric
from markscheme.rewards import FirstOf, FittedJudge, TextAnswer
from markscheme.scoring.calibration.measure import CONTENT_FREE


def run(*words):
    command = [sys.executable, "-m", "markscheme", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def save(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def asked(row):
    return row["question"].lower().strip("? ")


def fifth(row):
    return zlib.crc32(row["question"].encode()) % 5


def print_sets(sets, judge, folder):
    print_header("Set", "Rows", "Rules: agreement", "Wrong paid", "With it", "Wrong paid", "AUC")
    for name, rows in sets.items():
        path, cells = save(folder / f"{name}.jsonl", rows), []
        for options in ([], ["--judge", judge]):
            report = run("calibrate", "qa", path, *options)
            for share in (report["agreement"], report["false_accepts"]):
                low, high = share["interval"]
                cells.append(f"{share['value']:.1%} ({low:.1%} to {high:.1%})")
        print_row(name, len(rows), *cells, f"{report['auc']:.3f}")


def print_content_free(rubric, rows):
    problems = {row["question"]: row["gold"] for row in rows}
    episodes = [
        rubric.read(reply, prompt=question, gold=gold)
        for question, gold in problems.items()
        for reply in CONTENT_FREE
    ]
    paid = sum(marks.reward or 0 for marks in rubric.score_batch(episodes))
    print(f"\nContent-free replies paid: {paid:.0f} of {len(episodes):,}")


def print_speed(judge, rows):
    """Every answer goes to the judge, and none comes twice. The peer is the same model, singly."""
    from transformers import pipeline

    rubric = load_rubric(FittedJudge(model=judge))
    short = [row for row in rows if 0 < len(row["response"].split()) <= 6]
    rows = list({(row["question"], row["response"]): row for row in short}.values())
    episodes = [rubric.read(r["response"], prompt=r["question"], gold=r["gold"]) for r in rows]
    rubric.check_setup()
    classify = pipeline("text-classification", str(judge), device="cpu")
    start = time.perf_counter()
    rubric.score_batch(episodes)
    middle = time.perf_counter()
    for row in rows:
        answer = f"{row['response']} [SEP] {row['question']}"
        classify({"text": " | ".join(row["gold"][:6]), "text_pair": answer})
    ours, peer = middle - start, time.perf_counter() - middle
    print(f"\n{len(rows) / ours:.0f} short answers a second, {peer / ours:.1f} times a pipeline")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "--fifth", type=int, default=0, help="the fifth of the questions to test on"
    )
    parser.add_argument("--rows", type=int, help="fit on only so many rows")
    parser.add_argument("--keep", type=Path, help="a folder for the judge and the rows")
    options, for_fit = parser.parse_known_args()
    evouna, nq301 = (read_rows(options.data / "qa", name) for name in ("evouna_nq", "nq301"))
    in_nq301 = set(map(asked, nq301))
    unseen = [row for row in evouna if fifth(row) == options.fifth]
    rest = [row for row in evouna if fifth(row) != options.fifth and asked(row) not in in_nq301]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        judge, labelled = folder / "judge", save(folder / "labelled.jsonl", rest[: options.rows])
        start = time.perf_counter()
        report = run("fit", labelled, "--out", judge, "--max-wrong", 0.07, *for_fit)
        print(
            f"Fitted on {len(rest[: options.rows]):,} rows in {time.perf_counter() - start:.0f} s"
        )
        print(json.dumps({key: report[key] for key in report if key != "trade_off"}, indent=1))
        print_content_free(Rubric(FirstOf([TextAnswer(), FittedJudge(model=judge)])), unseen)
        audit = run("audit", "qa", save(folder / "unseen.jsonl", unseen), "--judge", judge)
        print("\nThe audit's faults:", audit["faults"])
        sets = {"unseen": unseen, "nq301": nq301}
        if options.fifth == 0:
            print_speed(judge, nq301)
            if present(options.data / "qa", "semeval"):
                sets["semeval"] = read_rows(options.data / "qa", "semeval")
        print_sets(sets, judge, folder)
