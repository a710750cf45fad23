"""Prints what reading costs the GPU, as the pretend chip counts it. These are not times."""

import argparse
import collections
import csv

from rig import DEBIAN_KERNELS, Guest, Judge, Kernel, Node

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


def print_counts(title, counts, seconds=1):
    rates = [counts[column] / seconds for column in COLUMNS]
    print_row(title, *(f"{rate:,.{1 if rate < 10 and rate % 1 else 0}f}" for rate in rates))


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
        print_counts(f"One `{name}`, freshly opened, beside 8 busy queues",
                     counts_by_file(node.guest, "dd")[name])
    node.stop()


def count_daemon(node, load, seconds, by_file):
    title, processes, work, options = load
    guest = node.guest
    for job in range(processes):
        node.start(1 + job, **work)
    node.serve(*options)
    Judge(node, guest.results).agree()

    began = guest.uptime()
    guest.run(f"echo >{COUNTS}; sleep {seconds}")
    elapsed = guest.uptime() - began
    files = counts_by_file(guest, "wavegauge")

    print_counts(f"The daemon, a second: {title}", sum(files.values(), collections.Counter()),
                 elapsed)
    for name, counts in sorted(files.items(), key=lambda item: -item[1]["reads"]):
        if by_file and counts["reads"] + counts["writes"]:
            print_counts(f"... of which `{name}`", counts, elapsed)
    node.stop_serving()
    node.stop()


def main():
    parser = argparse.ArgumentParser(prog="tests/driver/cost", description=__doc__)
    parser.add_argument("--kernel", choices=list(DEBIAN_KERNELS), default="6.12")
    parser.add_argument("--seconds", type=int, default=30, help="to count for, under each load")
    parser.add_argument("--by-file", action="store_true", help="list what touched the chip")
    options = parser.parse_args()

    # The guest's clock counts its instructions, so a busy host makes the daemon miss no period.
    with Guest(Kernel.debian(options.kernel), name="cost", counted_time=True) as guest:
        node = Node(guest)
        node.load()
        print_row(f"One {node.machine.model.upper()} on {guest.kernel.release}", *COLUMNS.values())
        print_row("---", *["--:"] * len(COLUMNS))
        count_single_reads(node)
        for load in LOADS:
            count_daemon(node, load, options.seconds, options.by_file)


if __name__ == "__main__":
    main()
