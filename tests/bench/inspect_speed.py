"""Compares the CPU time of `wavegauge inspect` with that of one attach and backtrace by gdb.

Usage: PYTHONPATH=tests/e2e python3 tests/bench/inspect_speed.py
"""

import resource
import statistics

from harness import WAVEGAUGE, require_tool, run
from harness.hip import hip_process

ROUNDS = 9


def children_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(command: list[object], expected: str) -> float:
    start = children_cpu_seconds()
    output = run(*command).stdout
    elapsed = children_cpu_seconds() - start
    assert expected in output, output
    return elapsed


def main() -> None:
    gdb = require_tool("gdb")
    for title, steps in ("small", []), ("500 code objects, 2,000 mappings", ["crowd"]):
        with hip_process(*steps, "collective", "event") as job:
            rounds = [(seconds([WAVEGAUGE, "inspect", job.pid], "ncclDevKernel"),
                       seconds([gdb, "-nx", "-batch", "-p", job.pid, "-ex", "thread apply all bt"],
                               "main"))
                      for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(times) for times in zip(*rounds))
        print(f"{title}: inspect {ours * 1e3:.1f} ms, gdb {theirs * 1e3:.0f} ms, "
              f"ratio {theirs / ours:.0f}")


if __name__ == "__main__":
    main()
