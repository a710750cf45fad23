"""What `wavegauge run` adds to a job of eight ranks, each of which keeps its GPU busy."""

import contextlib
import shutil
import subprocess
import time

from harness import WAVEGAUGE
from probes import cpu_seconds

SETTLING_SECONDS = 3
WINDOW_SECONDS = 10


@contextlib.contextmanager
def job(node, watched):
    """Yields its first process, and a list that gets the seconds of its start and of its end."""
    ranks = "".join(f"{node.rank(gpu, 'busy', units=200)} <&3 & " for gpu in range(8))
    prefix = [WAVEGAUGE, "run", node.option, "--kill-on-hang", "--"] * watched
    began = time.monotonic()
    with subprocess.Popen([*prefix, "sh", "-c", f"echo; exec 3<&0; {ranks} wait"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        seconds = [time.monotonic() - began]
        time.sleep(SETTLING_SECONDS)
        yield process, seconds

        began = time.monotonic()
        report = process.communicate()[1]
        seconds.append(time.monotonic() - began)
    assert process.returncode == 0
    assert not watched or ("all 8" in report and "gemm_kernel" in report), report
    for directory in node.root.glob("sys/class/kfd/kfd/proc/*"):
        shutil.rmtree(directory)


def added_seconds(node, rounds):
    def seconds_of(watched):
        with job(node, watched) as (_, seconds):
            pass
        return sum(seconds)

    return [seconds_of(True) - seconds_of(False) for _ in range(rounds)]


def percents_of_a_core(node, windows):
    with job(node, True) as (front, _):
        marks = []
        for window in range(windows + 1):
            time.sleep(WINDOW_SECONDS * bool(window))
            marks.append((time.monotonic(), cpu_seconds(front)))
    return [100 * (used - used_before) / (now - before)
            for (before, used_before), (now, used) in zip(marks, marks[1:])]
