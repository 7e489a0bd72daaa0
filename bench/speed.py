"""Time neurosim beside its peers: ``python bench/speed.py [--data FOLDER] [CONTEST ...]``.

The folder holds the public files of sonar, pendigits and letter. Without it, data of their shapes
are made, and marked with a star.
Names may hold wildcards, as in ``'lvq*'``. A contest whose peer is missing is skipped by name.
The exit status is 1 if a peer computed another result; a missed target is only marked.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import sys
import warnings
from fnmatch import fnmatch

import contests
import filters
import layers
import limits
import overheads
import real_data
import start_up
import streams
import tables
import tools
from timing import HEADING, MissingPeerError, vector_unit

import neurosim as ns

CONTESTS = contests.CONTESTS | filters.CONTESTS | streams.CONTESTS | overheads.CONTESTS
CONTESTS |= layers.CONTESTS | real_data.CONTESTS | limits.CONTESTS
CONTESTS |= tools.CONTESTS | start_up.CONTESTS


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"contests: {', '.join(CONTESTS)}")
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="CONTEST")
    parser.add_argument("--data", metavar="FOLDER")
    options = parser.parse_args()
    patterns, tables.FOLDER = options.patterns, options.data
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in CONTESTS):
            parser.error(f"no contest matches {pattern!r}: choose from {', '.join(CONTESTS)}")

    # Eight bits clip the odd value. The last column shows whether the model learned all the same.
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    print(f"Vector unit: {vector_unit()}\n\n{HEADING}")
    agreed = True
    for name, contest in CONTESTS.items():
        if not any(fnmatch(name, pattern) for pattern in patterns):
            continue
        try:
            for row in contest():
                print(row.line(name), flush=True)
                agreed &= row.check.passed
        except MissingPeerError as missing:
            print(f"| {name} | skipped: {missing} is not installed |", flush=True)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
