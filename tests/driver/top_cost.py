"""Prints what `top` with no daemon costs beside Debian's nvtop, as the pretend Radeon counts it.

Both refresh once a second, on a terminal of the same size. Exits 1 if a ratio misses its bound.
"""

import argparse
import collections
import csv
import statistics
import sys

from cost import COUNTS, SETTLING_SECONDS, WINDOW_SECONDS, print_row, spread
from rig import DEBIAN_KERNELS, Guest, Kernel, Machine, Node
from rig.monitors import NVTOP, TOP, Monitor, add_nvtop

LEAST_RATIO = 2

# The driver sends some messages from its own threads, such as the one that ends a hold on GFXOFF.
# They count for the monitor, since an unwatched GPU gets none.
NAMES = {NVTOP: ("nvtop", "(kernel)"), TOP: ("wavegauge", "wavegauge-clien", "(kernel)")}
COLUMNS = {"calls": "system calls", "messages": "firmware messages"}
LOADS = {"two busy processes": {"aql": 2, "waves": 320}, "two idle processes": {"aql": 2}}


def count(guest, command, windows):
    """Returns each column's rate in each window."""
    rates = collections.defaultdict(list)
    with Monitor(guest, command):
        guest.run(f"sleep {SETTLING_SECONDS}")
        for _ in range(windows):
            table = guest.run(f"echo >{COUNTS}; sleep {WINDOW_SECONDS}; cat {COUNTS}")
            rows = [row for row in csv.DictReader(table.splitlines(), delimiter="\t")
                    if row["comm"] in NAMES[command]]
            for column in COLUMNS:
                rates[column].append(sum(int(row[column]) for row in rows) / WINDOW_SECONDS)
    return rates


def main():
    parser = argparse.ArgumentParser(prog="tests/driver/top-cost", description=__doc__)
    parser.add_argument("--kernel", choices=list(DEBIAN_KERNELS)[1:], default="backport")
    parser.add_argument("--windows", type=int, default=3, help=f"of {WINDOW_SECONDS} s each")
    options = parser.parse_args()
    missed = False

    with Guest(Kernel.debian(options.kernel), name="top-cost", counted_time=True,
               additions=[add_nvtop]) as guest:
        node = Node(guest)
        node.load(Machine(model="navi31"))
        print_row(f"A second, on {guest.kernel.release}", "nvtop", "`top`", "Times fewer")
        print_row("---", *["--:"] * 3)
        for title, work in LOADS.items():
            for job in 1, 2:
                node.start(job, **work)
            theirs, ours = (count(guest, command, options.windows) for command in (NVTOP, TOP))
            node.stop()
            for column, name in COLUMNS.items():
                ratios = [above / below for above, below in zip(theirs[column], ours[column])]
                is_short = statistics.median(ratios) < LEAST_RATIO
                missed |= is_short
                print_row(f"{title}: {name}", spread(theirs[column]), spread(ours[column]),
                          spread(ratios, "×") + ": **missed**" * is_short)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
