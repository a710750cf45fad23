"""Measures wavegauge beside node_exporter and a bare HTTP server. Exits 1 if a must is missed."""

import argparse
import collections
import contextlib
import math
import pathlib
import shutil
import statistics
import sys
import tempfile
import time

from harness import BUILD_DIR, Daemon, Metrics, Server, require_tool, run
from probes import Scraper, cpu_seconds, pss_mib

TOOLS = BUILD_DIR / "tests/bench"
SLOW_PERIOD = 30  # seconds; a window of this length has each collector's runs in it
ROUND_SECONDS = 2.03  # every collector but the slow ones has run again, and the phase moves on
NO_BUDGET = "--sample.budget=100%"

missed = []


def spread(values, unit=""):
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:.3g}{unit} ({low:.3g} to {high:.3g})"


def report(what, values, unit, at_least=0.0, at_most=math.inf):
    holds = at_least <= statistics.median(values) <= at_most
    must = f"at least {at_least}" if at_least else f"at most {at_most}"
    print(f"| {what} | {spread(values, unit)} | {must}{unit}{'' if holds else ': MISSED'} |",
          flush=True)
    if not holds:
        missed.append(what)


def note(what, text):
    print(f"| {what} | {text} | |", flush=True)


def ratios(numerators, denominators):
    return [above / below for above, below in zip(numerators, denominators)]


def make_tree(directory, scenario, divisor=1):
    root = directory / f"{scenario}-{divisor}"
    root.mkdir()
    run(TOOLS / "bench_tree", scenario, divisor, root, timeout=600)

    # What node_exporter needs beyond that. It sees only card0 to card9, and each must be a GPU.
    for card in root.glob("sys/class/drm/card*"):
        shutil.rmtree(card)
    for index, device in enumerate(sorted(root.glob("sys/bus/pci/devices/*"))):
        (root / f"sys/class/drm/card{index}").mkdir()
        (root / f"sys/class/drm/card{index}/device").symlink_to(device)
        (device / "uevent").write_text("DRIVER=amdgpu\n")
    (root / "sys/class/hwmon").mkdir()
    for index, hwmon in enumerate(sorted(root.glob("sys/bus/pci/devices/*/hwmon/hwmon*"))):
        (root / f"sys/class/hwmon/hwmon{index}").symlink_to(hwmon)
        (hwmon / "device").symlink_to("../..")
    return root


def start(stack, command, port_pattern):
    server = Server()
    server.start(command, port_pattern, ready=False)
    return stack.enter_context(quiet(server))


@contextlib.contextmanager
def quiet(server):
    """The harness prints a server's log when it ends."""
    try:
        yield server
    finally:
        with contextlib.redirect_stdout(None):
            server.close()


def start_wavegauge(stack, root, *options):
    return stack.enter_context(quiet(Daemon("--path.rootfs", root, *options)))


def time_scrapes(scrapers, rounds, each_round):
    """One scrape of each in a round, evenly spaced, so that all meet cold caches and new data."""
    times = collections.defaultdict(list)
    for scraper in scrapers.values():
        scraper.seconds()
    for _ in range(rounds):
        for name, scraper in scrapers.items():
            time.sleep(ROUND_SECONDS / len(scrapers))
            times[name].append(scraper.seconds() * 1000)
        each_round()
    return times


def compare_scrapes(directory, root, rounds):
    with contextlib.ExitStack() as stack:
        ours = start_wavegauge(stack, root)
        time.sleep(ROUND_SECONDS)
        reply = ours.get("/metrics").text
        (directory / "reply").write_text(reply)

        floor = start(stack, [TOOLS / "bench_floor", directory / "reply"], r"on \S+:(\d+)\s")
        peer = start(stack, [
            require_tool("prometheus-node-exporter"), "--web.listen-address=127.0.0.1:0",
            f"--path.sysfs={root}/sys", "--collector.disable-defaults", "--collector.drm",
            "--collector.hwmon"], r"Listening on.* address=\S+:(\d+)\s")
        theirs = Metrics(peer.get("/metrics").text)
        assert len(theirs.select("node_drm_gpu_busy_percent")) == 8, "node_exporter sees no GPUs"
        assert theirs.select("node_hwmon_temp_celsius"), "node_exporter sees no sensors"

        memory = []
        times = time_scrapes({
            "ours gzip": Scraper(ours, True), "floor gzip": Scraper(floor, True),
            "ours plain": Scraper(ours, False), "floor plain": Scraper(floor, False),
            "peer gzip": Scraper(peer, True),
        }, rounds, lambda: memory.append([pss_mib(server) for server in (ours, peer, floor)]))
    our_memory, peer_memory, floor_memory = zip(*memory)

    report("Fresh gzip scrape: times faster than node_exporter",
           ratios(times["peer gzip"], times["ours gzip"]), "×", at_least=5)
    report("Fresh plain scrape: times the floor's",
           ratios(times["ours plain"], times["floor plain"]), "×", at_most=2)
    report("PSS: times smaller than node_exporter",
           ratios(peer_memory, our_memory), "×", at_least=2.5)
    note(f"wavegauge, {len(Metrics(reply).samples)} series in {len(reply) // 1000} kB",
         f"gzip {spread(times['ours gzip'], ' ms')}, plain {spread(times['ours plain'], ' ms')}, "
         f"{statistics.median(our_memory):.1f} MiB")
    note(f"node_exporter, {len(theirs.samples)} series",
         f"gzip {spread(times['peer gzip'], ' ms')}, {statistics.median(peer_memory):.1f} MiB")
    note("The floor",
         f"gzip {spread(times['floor gzip'], ' ms')}, plain {spread(times['floor plain'], ' ms')}, "
         f"{statistics.median(floor_memory):.1f} MiB")


Usage = collections.namedtuple("Usage", "percent mib scrape_ms metrics")


def measure_alone(root, windows, *options):
    """Alone, as two copies would share their pages and each other's wake-ups."""
    with contextlib.ExitStack() as stack:
        daemon = start_wavegauge(stack, root, *options)
        time.sleep(10)  # for the budget to settle
        percent, mib = [], []
        for _ in range(windows):
            before, began = cpu_seconds(daemon), time.monotonic()
            time.sleep(SLOW_PERIOD)
            percent.append(100 * (cpu_seconds(daemon) - before) / (time.monotonic() - began))

        times = time_scrapes({"gzip": Scraper(daemon, True)}, 5,
                             lambda: mib.append(pss_mib(daemon)))
        return Usage(percent, mib, times["gzip"], daemon.metrics())


def period(usage, collector):
    return usage.metrics.value("wavegauge_collector_period_seconds", collector=collector)


def measure_sampling(directory, root, windows):
    busy = measure_alone(root, windows)
    assert (period(busy, "waves"), period(busy, "process")) == (0.1, 1), "periods were stretched"
    report("Sampling at the default periods, of a core", busy.percent, "%", at_most=0.5)

    idle = measure_alone(make_tree(directory, "spx-idle"), windows)
    report("With no GPU process, of a core", idle.percent, "%", at_most=0.1)


def measure_scale(directory, windows):
    root = make_tree(directory, "crowded")
    crowded = measure_alone(root, windows)
    assert sum(each.value for each in crowded.metrics.select("wavegauge_queues")) == 5000
    dropped = sum(each.value
                  for each in crowded.metrics.select("wavegauge_collector_dropped_runs_total"))
    report("64 partitions, 1,000 processes, 5,000 queues: PSS", crowded.mib, " MiB", at_most=24)
    report("The same: of a core", crowded.percent, "%", at_most=2)
    report("The same: dropped runs", [dropped] * 2, "", at_most=0)
    note("The same: periods in force", ", ".join(
        f"`{name}` {period(crowded, name):g} s" for name in ("waves", "process", "runlist")))

    many = measure_alone(root, 2, NO_BUDGET)
    few = measure_alone(make_tree(directory, "crowded", 10), 2, NO_BUDGET)
    report("1,000 processes against 100, with no budget: CPU",
           ratios(many.percent, few.percent), "×", at_most=12)
    report("The same: gzip scrape", ratios(many.scrape_ms, few.scrape_ms), "×", at_most=12)
    report("The same: PSS", ratios(many.mib, few.mib), "×", at_most=12)


def main():
    parts = ["scrapes", "sampling", "scale", "reads"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=40, help="of scrapes; at least 2")
    parser.add_argument("--windows", type=int, default=3, help="of 30 s, for CPU; at least 2")
    options = parser.parse_args()
    if min(options.rounds, options.windows) < 2:
        parser.error("a spread needs at least 2 rounds and 2 windows")
    parts = options.only or parts

    print("| | Median (quartiles) | Must be |\n| --- | --- | --- |")
    # In memory, as sysfs is.
    with tempfile.TemporaryDirectory(prefix="wavegauge-bench-", dir="/dev/shm") as name:
        directory = pathlib.Path(name)
        root = make_tree(directory, "spx")
        if "scrapes" in parts:
            compare_scrapes(directory, root, options.rounds)
        if "sampling" in parts:
            measure_sampling(directory, root, options.windows)
        if "scale" in parts:
            measure_scale(directory, options.windows)

    for scenario in ("spx", "spx-idle") if "reads" in parts else ():
        print(f"\nEach second, in the scenario {scenario}:\n")
        print(run(TOOLS / "bench_reads", scenario, timeout=600).stdout, end="")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
