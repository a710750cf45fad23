"""Times `wavegauge inspect` beside one attach and backtrace by gdb, on the same crowded process.

Usage: PYTHONPATH=tests/e2e python3 tests/bench/inspect_speed.py
"""

import statistics
import time

from harness import WAVEGAUGE, require_tool, run
from harness.hip import hip_process

ROUNDS = 15


def seconds(command: list[object], expected: str) -> float:
    start = time.perf_counter()
    output = run(*command).stdout
    elapsed = time.perf_counter() - start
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
