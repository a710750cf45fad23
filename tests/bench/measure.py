"""Measures wavegauge beside node_exporter and rocm-smi, and prints a table in Markdown.

Exits 1 if a figure misses its bound. tests/driver/cost counts the register accesses.
"""

import argparse
import collections
import contextlib
import math
import os
import pathlib
import shutil
import statistics
import sys
import tempfile
import time

from harness import BUILD_DIR, WAVEGAUGE, Daemon, Metrics, Server, require_tool, run
from harness.ranks import RankNode
import job_queues
import run_overhead
from probes import Scraper, cpu_seconds, memory_mib

TOOLS = BUILD_DIR / "tests/bench"
SLOW_PERIOD = 30  # seconds; a window of this length has each collector's runs in it
ROUND_SECONDS = 1.03  # the scan, slots and waves have run again, and the phase moves on
SETTLING_SECONDS = 35  # new processes are looked at more closely, which a crowded node feels

# rocm-smi knows no other root than /. The clock starts inside, so that the mounts cost it nothing.
TIMED_ON_TREE = ('mount --bind "$0" /sys && mount -t tmpfs none /dev/shm && began=$EPOCHREALTIME '
                 '&& "$@"; echo "$? $began $EPOCHREALTIME"')
ROCM_SMI_GPU_LINE = "GPU use (%)"

missed = []


def spread(values, unit=""):
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:.3g}{unit} ({low:.3g} to {high:.3g})"


def note(what, text, must=""):
    print(f"| {what} | {text} | {must} |", flush=True)


def report(what, values, unit, at_least=0.0, at_most=math.inf):
    must = f"at least {at_least}{unit}" if at_least else f"at most {at_most}{unit}"
    if not at_least <= statistics.median(values) <= at_most:
        missed.append(what)
        must += ": **missed**"
    note(what, spread(values, unit), must)


def ratios(numerators, denominators):
    return [above / below for above, below in zip(numerators, denominators)]


def make_tree(directory, scenario):
    root = directory / scenario
    if not root.exists():
        root.mkdir()
        run(TOOLS / "bench_tree", scenario, root, timeout=600)
    return root


def add_what_peers_need(root):
    """node_exporter sees only card0 to card9, and each must be a GPU."""
    for card in root.glob("sys/class/drm/card*"):
        shutil.rmtree(card)
    for index, device in enumerate(sorted(root.glob("sys/bus/pci/devices/*"))):
        (root / f"sys/class/drm/card{index}").mkdir()
        (root / f"sys/class/drm/card{index}/device").symlink_to(os.path.relpath(
            device, root / f"sys/class/drm/card{index}"))
        (device / "uevent").write_text("DRIVER=amdgpu\n")
    (root / "sys/class/hwmon").mkdir()
    for index, hwmon in enumerate(sorted(root.glob("sys/bus/pci/devices/*/hwmon/hwmon*"))):
        (root / f"sys/class/hwmon/hwmon{index}").symlink_to(
            os.path.relpath(hwmon, root / "sys/class/hwmon"))
        (hwmon / "device").symlink_to("../..")


@contextlib.contextmanager
def quiet(server):
    """The harness prints a server's log when it ends."""
    try:
        yield server
    finally:
        with contextlib.redirect_stdout(None):
            server.close()


def wavegauge(root, *options):
    return quiet(Daemon("--path.rootfs", root, *options, program=(
        "env", f"LD_PRELOAD={TOOLS / 'libbench_banks.so'}", WAVEGAUGE)))


def node_exporter(root):
    server = Server()
    server.start([require_tool("prometheus-node-exporter"), "--web.listen-address=127.0.0.1:0",
                  f"--path.sysfs={root}/sys", "--collector.disable-defaults", "--collector.drm",
                  "--collector.hwmon"], r"Listening on.* address=\S+:(\d+)\s", ready=False)
    return quiet(server)


def compare_scrapes(ours, root, rounds):
    with node_exporter(root) as peer:
        theirs = Metrics(peer.get("/metrics").text)
        assert len(theirs.select("node_drm_gpu_busy_percent")) == 8, "node_exporter sees no GPUs"
        assert theirs.select("node_hwmon_temp_celsius"), "node_exporter sees no sensors"

        scrapers = {server: Scraper(server, True) for server in (ours, peer)}
        times, memory = collections.defaultdict(list), collections.defaultdict(list)
        for scraper in scrapers.values():
            scraper.seconds()

        # Evenly spaced, so that both meet cold caches and new data.
        for _ in range(rounds):
            for server, scraper in scrapers.items():
                time.sleep(ROUND_SECONDS / len(scrapers))
                times[server].append(scraper.seconds() * 1000)
                memory[server].append(memory_mib(server))

    report("Fresh gzip scrape: times faster than node_exporter",
           ratios(times[peer], times[ours]), "×", at_least=5)
    report("Anonymous and shared memory: times smaller than node_exporter",
           ratios(memory[peer], memory[ours]), "×", at_least=3)
    for name, server, metrics in [("wavegauge", ours, ours.metrics()),
                                  ("node_exporter", peer, theirs)]:
        note(f"{name}, {len(metrics.samples):,} series",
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


def percent_of_a_core(daemon):
    """Over windows that begin a second apart."""
    marks = []
    for _ in range(SLOW_PERIOD + 6):
        time.sleep(1)
        marks.append((cpu_seconds(daemon), time.monotonic()))
    return [100 * (cpu - cpu_before) / (now - before)
            for (cpu_before, before), (cpu, now) in zip(marks, marks[SLOW_PERIOD:])]


def measure_sampling(directory):
    """With no budget, which would otherwise meet the bound by sampling less."""
    with wavegauge(make_tree(directory, "spx"), "--sample.budget=100%") as daemon:
        time.sleep(SETTLING_SECONDS)
        percent, metrics = percent_of_a_core(daemon), daemon.metrics()
    assert total(metrics, "wavegauge_hqd_slots_occupied") == 64, "the registers were not read"
    assert (period(metrics, "waves"), period(metrics, "hqd")) == (0.1, 1), "periods were stretched"
    report("Sampling, with the register reads: of a core", percent, "%", at_most=0.7)

    with wavegauge(make_tree(directory, "spx-idle")) as daemon:
        report("With no GPU process: of a core", percent_of_a_core(daemon), "%", at_most=0.1)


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


def main():
    parts = ["peers", "sampling", "crowds", "inspect", "rings", "run"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=30, help="of scrapes; commands get a third")
    options = parser.parse_args()
    if options.rounds < 6:
        parser.error("a spread needs at least 6 rounds")
    parts = options.only or parts

    print("| | Median (quartiles) | Must be |\n| --- | --- | --- |")
    # In memory, as sysfs is.
    with tempfile.TemporaryDirectory(prefix="wavegauge-bench-", dir="/dev/shm") as name:
        directory = pathlib.Path(name)
        if "sampling" in parts:
            measure_sampling(directory)
        if "crowds" in parts:
            measure_crowd(make_tree(directory, "cpx-crowded"), 160, longest_period=1)
            measure_crowd(make_tree(directory, "crowded"), 1000, longest_period=3)
        if "rings" in parts:
            measure_rings(make_tree(directory, "crowded"))
        if "inspect" in parts:
            compare_inspect(make_tree(directory, "spx"), options.rounds // 3)
        if "run" in parts:
            measure_run(directory / "ranks", options.rounds // 3)
        if "peers" in parts:
            root = make_tree(directory, "spx")
            add_what_peers_need(root)
            with wavegauge(root) as daemon:
                compare_scrapes(daemon, root, options.rounds)
                compare_commands(daemon, root, options.rounds // 3)

    note("Load average over five minutes", f"{os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
