"""Measures the collector `rings` on 1,000 real processes of four queues, in the default budget.

The driver's files are a simulated tree. Each process's maps, pagemap and mem are the kernel's own.
Usage: PYTHONPATH=tests/e2e python3 tests/bench/rings_crowd.py
"""

import contextlib
import io
import pathlib
import resource
import tempfile
import time

import psutil

from harness import BUILD_DIR, Daemon, run
from harness.hip import hip_process

SETTLE_SECONDS = 20
SECONDS = 30


def start_processes(root: pathlib.Path, stack: contextlib.ExitStack) -> int:
    directories = list(root.glob("sys/class/kfd/kfd/proc/*"))
    for directory in directories:
        queues = [queue for queue in directory.glob("queues/*")
                  if (queue / "type").read_text() == "0"]
        process = stack.enter_context(hip_process(
            f"gpu={(queues[0] / 'gpuid').read_text()}", f"queues={len(queues)}", "collective"))
        for name in "maps", "pagemap", "mem":
            link = root / "proc" / directory.name / name
            link.unlink(missing_ok=True)
            link.symlink_to(f"/proc/{process.pid}/{name}")
    return len(directories)


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with (tempfile.TemporaryDirectory(prefix="wavegauge-bench-", dir="/dev/shm") as directory,
          contextlib.ExitStack() as stack):
        run(BUILD_DIR / "tests/bench/bench_tree", "crowded", directory, timeout=600)
        count = start_processes(pathlib.Path(directory), stack)
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))  # The daemon's log.
        daemon = stack.enter_context(Daemon(f"--path.rootfs={directory}", "--collector.rings",
                                            f"--collector.workload.limit={count}"))
        process = psutil.Process(daemon.sampler_pid)

        def totals() -> tuple[float, float, float]:
            metrics = daemon.metrics()
            return (time.monotonic(), sum(process.cpu_times()[:2]),
                    metrics.value("wavegauge_collector_cpu_seconds_total", collector="rings"))

        time.sleep(SETTLE_SECONDS)
        before = totals()
        time.sleep(SECONDS)
        seconds, sampler, rings = (b - a for a, b in zip(before, totals()))

        metrics = daemon.metrics()
        followed = sum(sample.value == 1
                       for sample in metrics.select("wavegauge_workload_backlog_packets"))
        periods = {name: metrics.value("wavegauge_collector_period_seconds", collector=name)
                   for name in ("rings", "process")}
    print(f"{followed} of {count} processes followed; periods in seconds: {periods}; "
          f"of a core: rings {rings / seconds:.2%}, the sampler {sampler / seconds:.2%}")


if __name__ == "__main__":
    main()
