"""Prints what reading costs the GPU, as the pretend chip counts it. These are not times.

Exits 1 if the daemon makes more register accesses than its last release.
"""

import argparse
import collections
import csv
import os
import statistics
import sys

from rig import DEBIAN_KERNELS, Guest, Kernel, Node

SETTLING_SECONDS = 35  # New processes are looked at more closely.
WINDOW_SECONDS = 30  # Every collector runs within it.
ENVIRONMENTS = {"ours": "", "release": "PATH=/opt/release:$PATH"}
COUNTS = "/sys/kernel/debug/fakegpu/cost"
COLUMNS = {"reads": "Register reads", "writes": "Writes", "messages": "Firmware messages",
           "calls": "System calls"}
BUSY = {"waves": 96, "backlog": 2, "sdma": 1, "sdma_done": 32, "sdma_us": 1000, "sdma_waiting": 64}

# A title, the number of processes, each one's work, and the daemon's options.
LOADS = [
    ("no process", 0, {}, []),
    ("2 processes of 4 idle queues", 2, {"aql": 4, "sdma": 1}, []),
    ("2 processes of 4 busy queues", 2, {"aql": 4, **BUSY}, []),
    ("the same with `--sample.waves=1s`", 2, {"aql": 4, **BUSY}, ["--sample.waves=1s"]),
    ("8 processes of 3 busy queues", 8, {"aql": 3, **BUSY}, []),
]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def spread(values, unit=""):
    def show(value):
        return f"{value:,.{0 if value >= 100 else 1}f}"

    return f"{show(statistics.median(values))}{unit} ({show(min(values))} to {show(max(values))})"


def add_release(tree):
    tree.add_program(os.environ["WG_RELEASE"], "/opt/release/wavegauge")


def counts_by_file(guest, process):
    """Since the counts were last cleared."""
    files = collections.defaultdict(collections.Counter)
    for row in csv.DictReader(guest.run(f"cat {COUNTS}").splitlines(), delimiter="\t"):
        if row["comm"] == process:
            files[row["file"]].update({column: int(row[column]) for column in COLUMNS})
    return files


def count_single_reads(node):
    client = node.start(1, aql=4, **BUSY)
    node.start(2, aql=4, **BUSY)
    node.guest.run("sleep 0.1")  # some ticks of the chip, which starts their work
    for path in (f"/sys/class/kfd/kfd/proc/{client.pid}/stats_*/cu_occupancy",
                 f"{node.device()}/gpu_metrics", "/sys/kernel/debug/kfd/rls",
                 "/sys/kernel/debug/kfd/hqds"):
        name = path.rpartition("/")[2]
        node.guest.run(f"echo >{COUNTS} && /bin/dd if=$(echo {path}) of=/dev/null bs=1M")
        counts = counts_by_file(node.guest, "dd")[name]
        print_row(f"One `{name}`, freshly opened, beside 8 busy queues",
                  *(f"{counts[column]:,}" for column in COLUMNS))
    node.stop()


def count_windows(node, options, environment, windows):
    """Returns the counts by file for each window."""
    node.serve(*options, environment=environment)
    node.guest.run(f"sleep {SETTLING_SECONDS}")
    counts = []
    for _ in range(windows):
        node.guest.run(f"echo >{COUNTS}; sleep {WINDOW_SECONDS}")
        counts.append(counts_by_file(node.guest, "wavegauge"))
    slots = node.scrape().select("wavegauge_hqd_slots_occupied")
    assert slots and slots[0].value >= len(node.clients), "the registers were not read"
    node.stop_serving()
    return counts


def count_daemon(node, load, windows, by_file):
    """Returns whether our median is within the release's highest count."""
    title, processes, work, options = load
    for job in range(processes):
        node.start(1 + job, **work)
    counts = {name: count_windows(node, options, environment, windows)
              for name, environment in ENVIRONMENTS.items()}
    node.stop()

    def rates(program, *columns):
        return [sum(file[column] for file in files.values() for column in columns) / WINDOW_SECONDS
                for files in counts[program]]

    ours, released = (rates(program, "reads", "writes") for program in ("ours", "release"))
    holds = statistics.median(ours) <= max(released)
    print_row(title, spread(ours), spread(released) + ": **missed**" * (not holds),
              spread(rates("ours", "messages")), spread(rates("ours", "calls")))
    for name, file in sorted(counts["ours"][-1].items(), key=lambda item: -item[1]["reads"]):
        if by_file and (accesses := file["reads"] + file["writes"]):
            print_row(f"... of which `{name}`", f"{accesses / WINDOW_SECONDS:,.1f}", "", "", "")
    return holds


def main():
    parser = argparse.ArgumentParser(prog="tests/driver/cost", description=__doc__)
    parser.add_argument("--kernel", choices=list(DEBIAN_KERNELS), default="6.12")
    parser.add_argument("--windows", type=int, default=3, help=f"of {WINDOW_SECONDS} s each")
    parser.add_argument("--by-file", action="store_true", help="list what touched the chip")
    options = parser.parse_args()

    # The guest's clock counts its instructions, so a busy host makes the daemon miss no period.
    # It has no systemd, because the release does not know the flags in today's unit.
    with Guest(Kernel.debian(options.kernel), name="cost", counted_time=True, systemd=False,
               additions=[add_release]) as guest:
        node = Node(guest)
        node.load()
        print_row(f"One {node.machine.model.upper()} on {guest.kernel.release}", *COLUMNS.values())
        print_row("---", *["--:"] * len(COLUMNS))
        count_single_reads(node)

        print()
        print_row("The daemon, a second", "Register accesses", "The release's",
                  COLUMNS["messages"], COLUMNS["calls"])
        print_row("---", *["--:"] * 4)
        return int(not all([count_daemon(node, load, options.windows, options.by_file)
                            for load in LOADS]))


if __name__ == "__main__":
    sys.exit(main())
