"""The snapshot and `top --once` on a node with 10,000 jobs, beside the last release."""

import collections
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from harness import WAVEGAUGE, Daemon, run, wait_for
from figures import note, ratios, report, spread
from nodes import MOST_JOBS, wavegauge
from probes import answering_cpu_seconds

# The daemons scan once at the start, and then hardly compete with what is measured.
OPTIONS = ["--registers=off", "--no-collector.runlist", "--no-collector.fdinfo",
           "--sample.queues=1m"]


def fetch_snapshot(_: Path, daemon: Daemon) -> None:
    assert daemon.get("/api/v1/snapshot").text.count('"comm":') == MOST_JOBS


def print_top(program: Path, daemon: Daemon) -> None:
    text = run(program, "top", "--once", "--url", daemon.url).stdout
    assert len(re.findall(r"^ *\d+ \w\w:00\.0", text, re.M)) == MOST_JOBS


@contextlib.contextmanager
def start(program: Path, root: Path) -> Iterator[Daemon]:
    with wavegauge(root, *OPTIONS, program=program, ready=False) as daemon:
        wait_for(lambda: daemon.get("/api/v1/workloads").text.count('"slurm"') == MOST_JOBS,
                 "every job", timeout=300, interval=2)
        yield daemon


def compare(root: Path, release: Path, rounds: int) -> None:
    actions = {"The snapshot": fetch_snapshot, "`top --once`": print_top}
    times = collections.defaultdict(list)

    with start(release, root) as theirs, start(WAVEGAUGE, root) as ours:
        for _ in range(rounds):
            for name, action in actions.items():
                for program, daemon in (release, theirs), (WAVEGAUGE, ours):
                    before = answering_cpu_seconds(daemon)
                    action(program, daemon)
                    times[name, daemon].append(1000 * (answering_cpu_seconds(daemon) - before))

    for name in actions:
        report(f"{name}, {MOST_JOBS:,} processes: times less CPU than the release",
               ratios(times[name, theirs], times[name, ours]), "×", at_least=2)
        note("Ours, the release's",
             ", ".join(spread(times[name, daemon], " ms") for daemon in (ours, theirs)))
