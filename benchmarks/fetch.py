"""Download the public sets, and write them as the rows that the benchmarks read with --data.

It needs git. A set that is already in DIR is left as it is. The exit status is 1 if any set fails,
or if you name one that this command cannot get.
"""

import argparse
import json
import sys
from pathlib import Path

from common import find_set
from public_sets.files import SourceError, load
from public_sets.sources import SOURCES, UNAVAILABLE


def matching(word):
    """The sets that a word names: `math/hardverify`, `hardverify`, or all of `math`."""
    return [name for name in [*SOURCES, *UNAVAILABLE] if word in (name, *name.split("/"))]


def fetch(name, folder):
    """Write one set, whole or not at all, and return its number of rows."""
    source = SOURCES[name]
    rows = list(source.shape(*map(load, source.inputs)))
    if not rows:
        raise SourceError("the source's files gave no rows")
    partial = folder / f"{name}.partial"
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    partial.replace(folder / f"{name}.jsonl")
    return len(rows)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "sets", metavar="SET", nargs="*", default=[], help="such as nq301 or golds; by default, all"
    )
    args = parser.parse_args(argv)
    every = [*SOURCES, *UNAVAILABLE]
    for word in args.sets:
        if not matching(word):
            parser.error(f"no set is called {word!r}; the sets are {', '.join(every)}")
    named = [name for word in args.sets for name in matching(word)]

    status = 0
    for name in dict.fromkeys(named or every):
        if find_set(args.folder, name):
            outcome = "already there"
        elif name in UNAVAILABLE:
            outcome = f"not fetched: {UNAVAILABLE[name]}"
            if named:
                status = 1
        else:
            try:
                count = fetch(name, args.folder)
                outcome = f"{count:,} rows ({SOURCES[name].measured:,} were measured)"
            except SourceError as error:
                outcome, status = f"FAILED: {error}", 1
            except Exception as error:  # whatever a source holds, the other sets are still tried
                outcome, status = f"FAILED: {type(error).__name__}: {error}", 1
        print(f"{name}: {outcome}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
