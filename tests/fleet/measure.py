#!/usr/bin/python3
"""Counts a node's series, and has Prometheus evaluate the shipped rules over simulated nodes.

Everything listens on 127.0.0.1 and is stopped at the end. WG_BUILD_DIR says which build to run.
"""

import argparse
import collections
import contextlib
import gzip
import io
import itertools
import os
import pathlib
import re
import statistics
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

from harness import WAVEGAUGE, Daemon, Prometheus  # noqa: E402
from harness.boards import BOARDS, queries  # noqa: E402
from harness.rules import RULE_FILES  # noqa: E402

COUNTED = ["spx-idle", "demo", "spx-crowded", "cpx-idle", "cpx", "cpx-crowded"]
COUNTED_SECONDS = 6

# Of every ten nodes. Far more are in trouble than in a real fleet, as alerts cost most when active.
MIX = ["demo"] * 4 + ["cpx"] * 2 + ["oversubscription", "stall", "spx-crowded", "cpx-crowded"]

INTERVAL_SECONDS = 15

# Real nodes bring their own cores. These have the same series, but leave the machine to Prometheus.
SLOW_SAMPLING = ["--sample.waves=5s", "--sample.queues=5s", "--sample.sensors=10s"]
YIELDING = ("nice", "-n", "10", WAVEGAUGE)


def simulated(scenario, *arguments, **options):
    return Daemon("--demo", f"--demo.scenario={scenario}", *arguments, **options)


def print_table(head, rows):
    for row in [head, ["---"] * len(head), *rows]:
        cells = [f"{cell:,}" if isinstance(cell, int) else cell for cell in row]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def kind_of(sample):
    found = re.match(r"wavegauge_(process|workload|collector)_", sample.name)
    return found[1] if found else "partition" if "gpu_partition" in sample.labels else "device"


def fullest_scrape(daemon):
    """Some series need a collector's second run, and some come and go."""
    scrapes = []
    for _ in range(COUNTED_SECONDS):
        time.sleep(1)
        scrapes.append(daemon.metrics())
    return max(scrapes, key=lambda metrics: len(metrics.samples))


def count_series():
    kinds = ["device", "collector", "partition", "workload", "process"]
    rows = []
    for scenario in COUNTED:
        with simulated(scenario) as daemon:
            metrics = fullest_scrape(daemon)
        counts = collections.Counter(map(kind_of, metrics.samples))
        body = metrics.text.encode()
        rows.append([f"`{scenario}`", *(counts[kind] for kind in kinds), len(metrics.samples),
                     len(body) // 1000, len(gzip.compress(body, 1)) // 1000])
    return ["Scenario", *map(str.capitalize, kinds), "All", "kB", "kB, gzip"], rows


def own_metric(prometheus, name):
    """Sums one of Prometheus's metrics about itself."""
    values = re.findall(rf"(?m)^{name}(?:{{.*}})? (\S+)$", prometheus.get("/metrics").text)
    assert values, f"Prometheus has no {name}"
    return sum(map(float, values))


def watch_rules(prometheus, seconds):
    """Returns the milliseconds that each evaluation took, by group."""
    evaluations = collections.defaultdict(dict)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for group in prometheus.json("/api/v1/rules")["data"]["groups"]:
            evaluations[group["name"]][group["lastEvaluation"]] = group["evaluationTime"] * 1000
        time.sleep(INTERVAL_SECONDS / 3)
    return {name: list(times.values()) for name, times in evaluations.items()}


def fleet_dashboard_ms(prometheus):
    started = time.monotonic()
    for _, expression in queries(BOARDS["fleet"]):
        prometheus.query(expression)
    return round((time.monotonic() - started) * 1000)


def run_fleet(nodes, warm_up, seconds):
    with contextlib.ExitStack() as running:
        daemons = [
            running.enter_context(simulated(name, *SLOW_SAMPLING, program=YIELDING, ready=False))
            for name in itertools.islice(itertools.cycle(MIX), nodes)]
        interval = f"{INTERVAL_SECONDS}s"
        prometheus = running.enter_context(Prometheus(
            *daemons, rule_files=RULE_FILES,
            config={"global": {"scrape_interval": interval, "evaluation_interval": interval}}))

        def value(expression):
            return round(sum(sample.value for sample in prometheus.query(expression)))

        def own(name):
            return round(own_metric(prometheus, name))

        time.sleep(warm_up)
        cpu_before = own_metric(prometheus, "process_cpu_seconds_total")
        times = watch_rules(prometheus, seconds)
        cpu = own_metric(prometheus, "process_cpu_seconds_total") - cpu_before

        failures = {
            "Failed scrapes": value("count_over_time(up[1h]) - sum_over_time(up[1h])"),
            "Nodes never scraped": nodes - value("count(up)"),
            "Failed rule evaluations": own("prometheus_rule_evaluation_failures_total"),
            "Failed templates": own("prometheus_template_text_expansion_failures_total"),
            "Missed rounds": own("prometheus_rule_group_iterations_missed_total"),
        }
        figures = {
            "Nodes": nodes,
            "Series scraped": value("scrape_samples_scraped"),
            "Series recorded": value('count({__name__=~".+:wavegauge_.+"})'),
            "Series in memory": own("prometheus_tsdb_head_series"),
            "Alerts pending or firing": value("count(ALERTS)"),
            "Prometheus, resident MiB": own("process_resident_memory_bytes") >> 20,
            "Prometheus, share of a core": f"{cpu / seconds:.1%}",
            "Fleet dashboard, all queries at one instant, ms": fleet_dashboard_ms(prometheus),
            "Load average of the machine": f"{os.getloadavg()[1]:.1f}",
            "Rule evaluations": own("prometheus_rule_evaluations_total"),
            **failures,
        }
    return figures, times, any(failures.values())


def bounded(least, most):
    def parse(text):
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    parse.__name__ = "number"
    return parse


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=bounded(0, 200), default=50, help="0 only counts series")
    parser.add_argument("--warm-up", type=bounded(30, 1800), default=315, metavar="SECONDS",
                        help="the default fills the rules' five-minute windows")
    parser.add_argument("--seconds", type=bounded(15, 1200), default=120, help="time measured")
    options = parser.parse_args()
    if not WAVEGAUGE.exists():
        parser.error(f"{WAVEGAUGE} is not built")

    # The harness prints the log of each server that it stops.
    with contextlib.redirect_stdout(io.StringIO()):
        counts = count_series()
    print_table(*counts)
    if options.nodes == 0:
        return 0

    with contextlib.redirect_stdout(io.StringIO()):
        figures, times, failed = run_fleet(options.nodes, options.warm_up, options.seconds)
    print_table(["Figure", "Value"], figures.items())
    print_table(["Rule group", "Median, ms", "Slowest, ms"],
                [[f"`{name}`", round(statistics.median(taken)), round(max(taken))]
                 for name, taken in times.items()])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
