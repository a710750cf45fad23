#!/usr/bin/python3
"""Times `job --prometheus` and `fleet` on a simulated fleet, and on one of ten times its size.

Prometheus listens on 127.0.0.1 and is stopped at the end. WG_BUILD_DIR says which build to run.
"""

import argparse
import contextlib
import io
import json
import os
import pathlib
import resource
import statistics
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

from harness import Prometheus, run_wavegauge  # noqa: E402
from harness.stored_fleet import make_unlike  # noqa: E402
from harness.stored_jobs import FOR_COMMANDS, ODD_NODE, StoredJobs, instance  # noqa: E402
from measure import own_metric  # noqa: E402

HUNG, HEALTHY = "5000", "5001"
STEP = 30
MOST_TIMES_THE_CPU = 12


def for_commands(node, labels, values):
    return make_unlike(node, labels, values) if labels["__name__"] in FOR_COMMANDS else None


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_once(prometheus, *command):
    """Returns the command's own CPU time, that of Prometheus, and how long it took."""
    theirs = own_metric(prometheus, "process_cpu_seconds_total")
    cpu, began = children_cpu_seconds(), time.monotonic()
    result = run_wavegauge(*command, f"--prometheus={prometheus.url}", "--prometheus.timeout=5m",
                           "--format=json", check=False, timeout=900)
    cpu, elapsed = children_cpu_seconds() - cpu, time.monotonic() - began

    assert result.stdout, result.stderr
    answer = json.loads(result.stdout)
    (job,) = answer.get("jobs", [answer])
    named = [(odd["kind"], odd["instance"]) for odd in job["odd_ones"]]
    assert named == [("stuck_on_host", instance(HUNG, ODD_NODE))], named
    return cpu, own_metric(prometheus, "process_cpu_seconds_total") - theirs, elapsed


def measure(nodes, options):
    """The job has 64 of each 100 nodes. It hangs now, and the series go on for nine minutes."""
    seconds = options.minutes * 60 + 540
    start, hung_nodes = int(time.time()) - options.minutes * 60, nodes * 64 // 100
    stored = StoredJobs(STEP)
    stored.add_job(HUNG, "stuck_on_host", hung_nodes, start, seconds, 960, edit=for_commands)
    stored.add_job(HEALTHY, "healthy", nodes - hung_nodes, start, seconds, edit=for_commands)

    # The harness prints the log of each server that it stops.
    with contextlib.redirect_stdout(io.StringIO()), Prometheus() as prometheus:
        stored.send(prometheus)
        return {command[0]: [time_once(prometheus, *command) for _ in range(options.rounds)]
                for command in (["job", HUNG], ["fleet"])}


def with_spread(values):
    return f"{statistics.median(values):.3f} s ({min(values):.3f} to {max(values):.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100, choices=range(10, 101), metavar="10..100",
                        help="of the smaller fleet, with eight GPUs each")
    parser.add_argument("--minutes", type=int, default=10, choices=range(8, 121), metavar="8..120",
                        help="for how long the job has run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    sizes = {nodes: measure(nodes, options) for nodes in (options.nodes, 10 * options.nodes)}
    ratios = []
    for command in "job", "fleet":
        medians = []
        for nodes, times in sizes.items():
            cpu, theirs, wall = zip(*times[command])
            medians.append(statistics.median(cpu))
            print(f"{command}, {nodes} nodes: CPU {with_spread(cpu)}, "
                  f"Prometheus's {with_spread(theirs)}, in {with_spread(wall)}")
        ratios.append(medians[1] / medians[0])
        print(f"{command}: {ratios[-1]:.1f} times the CPU, at most {MOST_TIMES_THE_CPU}: "
              + ("holds" if ratios[-1] <= MOST_TIMES_THE_CPU else "missed"))
    print(f"load {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores")
    return max(ratios) > MOST_TIMES_THE_CPU


if __name__ == "__main__":
    sys.exit(main())
