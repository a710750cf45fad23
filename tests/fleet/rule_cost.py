#!/usr/bin/python3
"""Compares the CPU time that the rules cost Prometheus with that of an earlier release's rules.

Each set of rules gets a Prometheus of its own on 127.0.0.1, with the same stored series of
simulated nodes, and all run at once. WG_BUILD_DIR says which build plays the nodes.
"""

import argparse
import contextlib
import io
import itertools
import pathlib
import re
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD_DIR, SOURCE_DIR, Prometheus, run  # noqa: E402
from harness.history import History, transpose  # noqa: E402
from harness.rules import RULE_FILES, metric_names  # noqa: E402
from measure import INTERVAL_SECONDS, MIX, bounded, own_metric  # noqa: E402

PAST_SECONDS = 300

# Every group's interval divides this.
PERIOD_SECONDS = 120
LEAST_RATIO = 3


def rule_sets(revision):
    present = [path.read_text() for path in RULE_FILES]
    return {
        "earlier": [run("git", "show", f"{revision}:{path.relative_to(SOURCE_DIR)}",
                        cwd=SOURCE_DIR).stdout for path in RULE_FILES],
        "as shipped": present,
        "every group in every round": [re.sub(r" +interval: \w+\n", "", text) for text in present],
    }


def fleet_history(nodes, names, seconds):
    """The series go on for `seconds` after now."""
    count = (PAST_SECONDS + seconds) // INTERVAL_SECONDS
    played = {scenario: [row for row in transpose(run(
        BUILD_DIR / "tests/e2e/play_scenario", scenario, INTERVAL_SECONDS, count, timeout=900
    ).stdout) if row[0]["__name__"] in names] for scenario in set(MIX)}

    history, start = History(), int(time.time()) - PAST_SECONDS
    for node, scenario in zip(range(nodes), itertools.cycle(MIX)):
        for labels, values in [*played[scenario], ({"__name__": "up"}, (1,) * count)]:
            labels = {**labels, "job": "wavegauge", "instance": f"node-{node}"}
            if "workload_id" in labels:
                labels["workload_id"] += f"-{node}"
            history.add(labels, start, INTERVAL_SECONDS, values)
    return history


def measure(sets, options, directory):
    """Returns the CPU seconds of a round, for each set and period."""
    history = fleet_history(options.nodes, metric_names(str(sets)),
                            (options.periods + 1) * PERIOD_SECONDS)
    config = {"global": {"evaluation_interval": f"{INTERVAL_SECONDS}s"}}

    with contextlib.ExitStack() as running:
        servers = [running.enter_context(Prometheus(config=config)) for _ in sets]
        for server in servers:
            history.send(server)
        for server, texts in zip(servers, sets.values()):
            paths = [directory / f"{server.port}-{index}.yml" for index in range(len(texts))]
            for path, text in zip(paths, texts):
                path.write_text(text)
            server.start_rules(paths)

        readings = []
        for seconds in [INTERVAL_SECONDS, *[PERIOD_SECONDS] * options.periods]:
            time.sleep(seconds)
            readings.append([own_metric(server, "process_cpu_seconds_total") for server in servers])
        for server in servers:
            assert own_metric(server, "prometheus_rule_evaluation_failures_total") == 0
            assert own_metric(server, "prometheus_rule_group_iterations_missed_total") == 0

    return {name: [(after - before) * INTERVAL_SECONDS / PERIOD_SECONDS
                   for before, after in zip(totals, totals[1:])]
            for name, totals in zip(sets, zip(*readings))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=bounded(10, 200), default=50)
    parser.add_argument("--periods", type=bounded(1, 3), default=2, help="of two minutes each")
    parser.add_argument("--base", default="28b2d11", help="the earlier revision; by default 0.2.0")
    options = parser.parse_args()

    # The harness prints the log of each server that it stops.
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(io.StringIO()):
        costs = measure(rule_sets(options.base), options, pathlib.Path(directory))

    for name, rounds in costs.items():
        print(f"{name}: {min(rounds):.2f} to {max(rounds):.2f} s of CPU in {INTERVAL_SECONDS} s, "
              f"{sum(costs['earlier']) / sum(rounds):.1f} times as fast")
    return sum(costs["earlier"]) < LEAST_RATIO * sum(costs["as shipped"])


if __name__ == "__main__":
    sys.exit(main())
