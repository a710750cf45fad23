#!/usr/bin/python3
"""Times `wavegauge job --prometheus` on a hung job of many simulated GPUs, from stored series.

Prometheus listens on 127.0.0.1 and is stopped at the end. WG_BUILD_DIR says which build to run.
"""

import argparse
import json
import os
import pathlib
import statistics
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

from harness import Prometheus, run_wavegauge  # noqa: E402
from harness.stored_jobs import ODD_NODE, StoredJobs, instance  # noqa: E402

JOB = "5000"
LIMIT_SECONDS = 5
ROUNDS = 3


def time_once(prometheus):
    began = time.monotonic()
    result = run_wavegauge("job", JOB, f"--prometheus={prometheus.url}", "--format=json")
    seconds = time.monotonic() - began

    named = [(odd["kind"], odd["instance"]) for odd in json.loads(result.stdout)["odd_ones"]]
    if named != [("stuck_on_host", instance(JOB, ODD_NODE))]:
        sys.exit(f"the wrong ranks were named: {named}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=64, help="of eight GPUs each")
    parser.add_argument("--minutes", type=int, default=60, help="the length of the job")
    parser.add_argument("--interval", type=int, default=30, help="seconds between scrapes")
    options = parser.parse_args()

    stored = StoredJobs(options.interval)
    stored.add_job(JOB, "stuck_on_host", options.nodes, int(time.time()) - 86400,
                   options.minutes * 60)
    with Prometheus() as prometheus:
        stored.send(prometheus)
        times = [time_once(prometheus) for _ in range(ROUNDS)]

    print(f"{8 * options.nodes} GPUs, {options.minutes} minutes: "
          f"{', '.join(f'{seconds:.2f} s' for seconds in times)}; "
          f"load {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores")
    return statistics.median(times) > LIMIT_SECONDS


if __name__ == "__main__":
    sys.exit(main())
