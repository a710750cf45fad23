"""Measures the snapshot and `top --once` on a node with 10,000 jobs, beside another build.

It prints a table in Markdown, and exits 1 if a figure misses its bound.
"""

import argparse
import collections
import pathlib
import re
import resource
import sys
import tempfile

from harness import WAVEGAUGE, Daemon, run, wait_for
from measure import make_tree, missed, note, quiet, ratios, report, spread

JOBS = 10_000
KFD = "sys/class/kfd/kfd/proc"

# The daemons scan once at the start, and then hardly compete with what is measured.
OPTIONS = ["--registers=off", "--no-collector.runlist", "--no-collector.fdinfo",
           "--sample.queues=1m"]


def multiply_processes(root):
    """Copies the processes of the tree, each into a job of its own, until there are enough."""
    originals = sorted(int(each.name) for each in (root / KFD).iterdir())
    for pid in range(100_000, 100_000 + JOBS - len(originals)):
        original = str(originals[pid % len(originals)])
        for directory in root / KFD, root / "proc":
            (directory / str(pid)).mkdir()
            for entry in (directory / original).iterdir():
                copy = directory / str(pid) / entry.name
                if entry.name == "cgroup":
                    copy.write_text(re.sub(r"job_\d+", f"job_{pid}", entry.read_text()))
                else:
                    copy.symlink_to(f"../{original}/{entry.name}")


def cpu_ms(daemon):
    """That of the daemon's event loop and of our finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    server_ns = int(pathlib.Path(f"/proc/{daemon.pid}/schedstat").read_text().split()[0])
    return server_ns / 1e6 + (children.ru_utime + children.ru_stime) * 1000


def fetch_snapshot(_, daemon):
    assert daemon.get("/api/v1/snapshot").text.count('"comm":') == JOBS


def print_top(program, daemon):
    text = run(program, "top", "--once", "--url", daemon.url).stdout
    assert len(re.findall(r"^ *\d+ \w\w:00\.0", text, re.M)) == JOBS


def start(program, root):
    daemon = Daemon("--path.rootfs", root, *OPTIONS, program=(program,), ready=False)
    wait_for(lambda: daemon.get("/api/v1/workloads").text.count('"slurm"') == JOBS, "every job",
             timeout=300, interval=2)
    return quiet(daemon)


def main():
    parser = argparse.ArgumentParser(prog="tests/bench/top-speed", description=__doc__)
    parser.add_argument("other", type=pathlib.Path, help="the program `wavegauge` of that build")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    actions = {"The snapshot": fetch_snapshot, "`top --once`, with the daemon's part": print_top}
    times = collections.defaultdict(list)

    with tempfile.TemporaryDirectory(prefix="wavegauge-bench-", dir="/dev/shm") as directory:
        root = make_tree(pathlib.Path(directory), "crowded")
        multiply_processes(root)
        with start(options.other, root) as theirs, start(WAVEGAUGE, root) as ours:
            for _ in range(options.rounds):
                for name, action in actions.items():
                    for program, daemon in (options.other, theirs), (WAVEGAUGE, ours):
                        before = cpu_ms(daemon)
                        action(program, daemon)
                        times[name, daemon].append(cpu_ms(daemon) - before)

    print("| | Median (quartiles) | Must be |\n| --- | --- | --- |")
    for name in actions:
        report(f"{name}: times less CPU", ratios(times[name, theirs], times[name, ours]), "×",
               at_least=2)
        note("The other build, this one",
             ", ".join(spread(times[name, daemon], " ms") for daemon in (theirs, ours)))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
