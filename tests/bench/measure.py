"""Measures wavegauge beside its last release and its peers, and prints tables in Markdown.

Exits 1 if a figure misses its bound. tests/driver/cost counts the register accesses.
"""

import argparse
import collections
import contextlib
import os
import pathlib
import statistics
import sys
import tempfile
import time

from harness import WAVEGAUGE, Metrics, run
from harness.ranks import RankNode
import every_command
import job_queues
import run_overhead
import top_speed
from figures import guard, missed, note, print_head, ratios, report, spread
from nodes import add_what_peers_need, make_largest_tree, make_tree, node_exporter, wavegauge
from probes import Scraper, cpu_seconds, memory_mib

RELEASE = pathlib.Path(os.environ["WG_RELEASE"])
SLOW_PERIOD = 30  # seconds; a window of this length has each collector's runs in it
ROUND_SECONDS = 1.03  # the scan, slots and waves have run again, and the phase moves on
SETTLING_SECONDS = 35  # new processes are looked at more closely, which a crowded node feels

# rocm-smi knows no other root than /. The clock starts inside, so that the mounts cost it nothing.
TIMED_ON_TREE = ('mount --bind "$0" /sys && mount -t tmpfs none /dev/shm && began=$EPOCHREALTIME '
                 '&& "$@"; echo "$? $began $EPOCHREALTIME"')
ROCM_SMI_GPU_LINE = "GPU use (%)"


def compare_scrapes(ours, root, rounds):
    with node_exporter(root) as peer, wavegauge(root, program=RELEASE) as release:
        theirs = Metrics(peer.get("/metrics").text)
        assert len(theirs.select("node_drm_gpu_busy_percent")) == 8, "node_exporter sees no GPUs"
        assert theirs.select("node_hwmon_temp_celsius"), "node_exporter sees no sensors"

        scrapers = {server: Scraper(server, True) for server in (ours, release, peer)}
        times, memory = collections.defaultdict(list), collections.defaultdict(list)
        for scraper in scrapers.values():
            scraper.seconds()

        # The scrapes are evenly spaced, so that each meets cold caches and new data.
        for _ in range(rounds):
            for server, scraper in scrapers.items():
                time.sleep(ROUND_SECONDS / len(scrapers))
                times[server].append(scraper.seconds() * 1000)
                memory[server].append(memory_mib(server))
        series = {server: len(Metrics(server.get("/metrics").text).samples) for server in scrapers}

    guard("Fresh gzip scrape, for each series", *(
        [1e6 * each / series[server] for each in times[server]] for server in (ours, release)),
        " ns")
    report("Anonymous and shared memory, with the store: times smaller than node_exporter's",
           ratios(memory[peer], memory[ours]), "×", at_least=1)
    for name, server in ("wavegauge", ours), ("The release", release), ("node_exporter", peer):
        note(f"{name}, {series[server]:,} series",
             f"{spread(times[server], ' ms')}, {statistics.median(memory[server]):.1f} MiB")


def time_command(root, *command):
    """Milliseconds from its start to its exit, its status and its output."""
    result = run("unshare", "-Urm", "env", "LC_ALL=C.UTF-8", "bash", "-c", TIMED_ON_TREE,
                 root / "sys", *command, timeout=120)
    *output, status, began, ended = result.stdout.split()
    return (float(ended) - float(began)) * 1000, int(status), " ".join(output) + result.stderr


def compare_commands(ours, root, rounds):
    times = collections.defaultdict(list)
    for _ in range(rounds):
        elapsed, status, output = time_command(
            root, "/usr/bin/python3", os.environ["WG_ROCM_SMI"],
            "--showuse", "--showmemuse", "--showtemp", "--showpower")
        assert status == 0 and output.count(ROCM_SMI_GPU_LINE) == 8, output
        times["rocm-smi"].append(elapsed)

        for command in "check", "top --once":
            elapsed, status, output = time_command(root, WAVEGAUGE, *command.split(),
                                                   f"--url=127.0.0.1:{ours.port}")
            assert status in (0, 1) and "GPU" in output, output
            times[command].append(elapsed)

    for command in "check", "top --once":
        report(f"`{command}`, start to exit: times faster than rocm-smi",
               ratios(times["rocm-smi"], times[command]), "×", at_least=5)
    note(", ".join(f"`{name}`" for name in times),
         ", ".join(spread(values, " ms") for values in times.values()))


def period(metrics, collector):
    return metrics.value("wavegauge_collector_period_seconds", collector=collector)


def total(metrics, family):
    return sum(each.value for each in metrics.select(family))


def compare_sampling(directory, windows):
    """There is no budget, with which a daemon could meet the bound by sampling less."""
    titles = {"spx": "Sampling, with the register reads", "spx-idle": "With no GPU process"}
    with contextlib.ExitStack() as running:
        daemons = {(scenario, program): running.enter_context(wavegauge(
            make_tree(directory, scenario), "--sample.budget=100%", program=program))
            for scenario in titles for program in (WAVEGAUGE, RELEASE)}
        time.sleep(SETTLING_SECONDS)
        percents = collections.defaultdict(list)
        for _ in range(windows):
            before = {key: cpu_seconds(daemon) for key, daemon in daemons.items()}
            time.sleep(SLOW_PERIOD)
            for key, daemon in daemons.items():
                percents[key].append(100 * (cpu_seconds(daemon) - before[key]) / SLOW_PERIOD)

        for program in WAVEGAUGE, RELEASE:
            metrics = daemons["spx", program].metrics()
            assert total(metrics, "wavegauge_hqd_slots_occupied") == 64, "no registers were read"
            assert (period(metrics, "waves"), period(metrics, "hqd")) == (0.1, 1), "stretched"

    for scenario, title in titles.items():
        guard(f"{title}: of a core", percents[scenario, WAVEGAUGE], percents[scenario, RELEASE],
              "%")


def measure_crowd(root, processes, longest_period):
    with wavegauge(root) as daemon:
        time.sleep(SETTLING_SECONDS)
        scrapes = []
        cpu_before, before = cpu_seconds(daemon), time.monotonic()
        for _ in range(7):
            time.sleep(2)
            scrapes.append(daemon.metrics())
        percent = 100 * (cpu_seconds(daemon) - cpu_before) / (time.monotonic() - before)
        mib = memory_mib(daemon)

    assert total(scrapes[-1], "wavegauge_hqd_slots_occupied") >= 160, "the registers were not read"
    periods = {name: [period(metrics, name) for metrics in scrapes]
               for name in ("process", "hqd", "waves")}
    report(f"{processes:,} processes on 64 partitions: period of the scan",
           periods["process"], " s", at_most=longest_period)
    report("The same: of the slots", periods["hqd"], " s", at_most=longest_period)
    note("The same: of the waves; CPU with a scrape every 2 s; memory; dropped runs",
         f"{spread(periods['waves'], ' s')}; {percent:.2f}%; {mib:.1f} MiB; "
         f"{total(scrapes[-1], 'wavegauge_collector_dropped_runs_total'):g}")


def compare_inspect(root, rounds):
    ours, theirs = zip(*job_queues.time_inspect_and_gdb(root, rounds))
    report("`inspect`, 500 code objects and 2,000 mappings: times less CPU than a backtrace by gdb",
           ratios(theirs, ours), "×", at_least=10)
    note("`inspect`, `gdb`", f"{spread(ours, ' ms')}, {spread(theirs, ' ms')}")


def measure_rings(root):
    with (job_queues.all_in_a_collective(root) as count,
          wavegauge(root, "--collector.rings", f"--collector.workload.limit={count}") as daemon):
        time.sleep(SETTLING_SECONDS)
        marks = []
        for _ in range(7):
            time.sleep(5)
            marks.append((time.monotonic(), daemon.metrics()))

    scrapes = [metrics for _, metrics in marks]
    for metrics in scrapes:
        backlogs = [each.value for each in metrics.select("wavegauge_workload_backlog_packets")]
        assert backlogs == [1] * count, "not every process's queues were read"
    cpu = [(now, total(metrics, "wavegauge_collector_cpu_seconds_total")) for now, metrics in marks]
    percent = [100 * (used - used_before) / (now - before)
               for (before, used_before), (now, used) in zip(cpu, cpu[1:])]
    report(f"With `rings`, {count:,} stalled processes: period of their progress",
           [period(metrics, "rings") for metrics in scrapes], " s", at_most=2)
    note("The same: of the scan; all collectors, of a core",
         f"{spread([period(each, 'process') for each in scrapes], ' s')}; {spread(percent, '%')}")


def measure_run(root, rounds):
    node = RankNode(root)
    with node.firmware(loaded=range(8)):
        report("`run --kill-on-hang`, eight ranks: time added to the bare command",
               [1000 * each for each in run_overhead.added_seconds(node, rounds)], " ms",
               at_most=100)
        report("The same: of a core", run_overhead.percents_of_a_core(node, 5), "%", at_most=1)


def compare_peers(directory, rounds):
    root = make_tree(directory, "spx", "peers")
    add_what_peers_need(root)
    with wavegauge(root, f"--path.state={tempfile.mkdtemp(dir=directory)}") as daemon:
        compare_scrapes(daemon, root, 2 * rounds)
        assert daemon.json("/api/v1/boards")["boards"], "the store is empty"
        compare_commands(daemon, root, rounds // 3)


def main():
    parts = ["sampling", "peers", "crowds", "rings", "top", "inspect", "run", "commands"]
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=30, help="slow parts take a share of these")
    options = parser.parse_args()
    if options.rounds < 12:
        parser.error("a spread needs at least 12 rounds")
    parts, rounds = options.only or parts, options.rounds

    print_head("", "Median (quartiles)", "Must be")
    # The trees are in memory, as sysfs is.
    with tempfile.TemporaryDirectory(prefix="wavegauge-bench-", dir="/dev/shm") as name:
        directory = pathlib.Path(name)
        if "sampling" in parts:
            compare_sampling(directory, rounds // 6)
        if "peers" in parts:
            compare_peers(directory, rounds)
        if "crowds" in parts:
            measure_crowd(make_tree(directory, "cpx-crowded"), 160, longest_period=1)
            measure_crowd(make_tree(directory, "crowded"), 1000, longest_period=3)
        if "rings" in parts:
            measure_rings(make_tree(directory, "crowded", "rings"))
        if "top" in parts:
            top_speed.compare(make_largest_tree(directory), RELEASE, rounds // 3)
        if "inspect" in parts:
            compare_inspect(make_tree(directory, "spx", "inspect"), rounds // 3)
        if "run" in parts:
            measure_run(directory / "ranks", rounds // 3)
        if "commands" in parts:
            every_command.measure(directory, rounds // 6)

    print(f"\nLoad average over five minutes: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
