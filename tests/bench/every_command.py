"""Times each command and each route, on nodes of four sizes.

`fleet` and `job --prometheus` are timed by tests/fleet/job_report.py.
"""

import collections
import contextlib
import dataclasses
import functools
import os
import shutil
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import WAVEGAUGE, Daemon, run, wait_for
from harness.kubelet import Bridge, Kubelet
from harness.routes import DOCUMENTS, PROBES
from figures import judge, print_head, print_row, spread
from nodes import KFD, ON_TREE, make_largest_tree, make_tree, wavegauge
from probes import answering_cpu_seconds
from stores import FIRST_JOB, make_store

# Work in proportion to the input grows tenfold, and somewhat more as it outgrows the caches.
MOST_GROWTH = 20
GPU = "0000:05:00.0"
DEVICE = {"resource": "amd.com/gpu", "ids": [GPU]}


@dataclasses.dataclass(frozen=True)
class Size:
    tree: Callable[[Path], Path]
    reports: int
    boards: int
    incidents: int


# The second size is ten times the first, and the fourth ten times the third. Its store is full.
SIZES = {
    "16 processes": Size(functools.partial(make_tree, scenario="spx"), 50, 8, 2),
    "160": Size(functools.partial(make_tree, scenario="cpx-crowded"), 500, 8, 20),
    "1,000": Size(functools.partial(make_tree, scenario="crowded"), 4_500, 32, 20),
    "10,000": Size(make_largest_tree, 45_000, 256, 200),
}


def command(*words: object, statuses: tuple[int, ...] = (0,)) -> Callable[[], None]:
    def act() -> None:
        result = run(*ON_TREE, WAVEGAUGE, *words, check=False, timeout=600)
        assert result.returncode in statuses and result.stdout + result.stderr, result

    return act


def route(daemon: Daemon, path: str) -> Callable[[], None]:
    def act() -> None:
        assert daemon.get(path, {"Accept-Encoding": "gzip"}).status == 200, path

    return act


@contextlib.contextmanager
def bridge_round(pods: int) -> Iterator[Callable[[], None]]:
    """The action ends with the bridge's first allocation files. Every tenth pod has a GPU."""
    def act() -> None:
        shutil.rmtree(root / "run/wavegauge/allocations", ignore_errors=True)
        with contextlib.redirect_stdout(None), Bridge(root, interval="1m") as bridge:
            wait_for(lambda: len(list(bridge.allocation_directory.glob("pod-*.json"))) == wanted,
                     "the allocations", interval=0.002)

    with tempfile.TemporaryDirectory() as name:
        root, wanted = Path(name), len(range(0, pods, 10))
        for path in [f"sys/bus/pci/devices/{GPU}/drm/renderD128", "run/wavegauge",
                     "var/lib/kubelet/pod-resources",
                     *(f"var/log/pods/ml_pod-{pod}_{uuid.uuid4()}" for pod in range(pods))]:
            (root / path).mkdir(parents=True)
        kubelet = Kubelet(root / "var/lib/kubelet/pod-resources/kubelet.sock")
        kubelet.pods = [{"name": f"pod-{pod}", "namespace": "ml", "containers": [
            {"name": "main", "devices": [] if pod % 10 else [DEVICE]}]} for pod in range(pods)]
        kubelet.start()
        try:
            yield act
        finally:
            kubelet.stop()


def actions(daemon: Daemon, root: Path, state: Path) -> dict[str, Callable[[], None]]:
    url, rootfs = f"--url=unix:{state}/api.sock", f"--path.rootfs={root}"
    job = daemon.json("/api/v1/workloads?keys=workload_id")["workloads"][-1]["workload_id"]
    paths = {"/api/v1/gpus/GPU": f"/api/v1/gpus/{GPU}",
             "/api/v1/jobs/slurm/OLDEST": f"/api/v1/jobs/slurm/{FIRST_JOB}",
             "/api/v1/snapshot?gpu=GPU": f"/api/v1/snapshot?gpu={GPU}",
             "/api/v1/snapshot?workload_id=ID": f"/api/v1/snapshot?workload_id={job}"}
    return {
        "check": command("check", url, statuses=(0, 1, 2)),
        "top --once": command("top", "--once", url),
        "job": command("job", url),
        "job ID": command("job", job, url),
        "job OLDEST --compare=ID": command("job", FIRST_JOB, f"--compare={job}", url),
        "job UNKNOWN": command("job", "69999", url, statuses=(1,)),
        "history": command("history", url),
        **({"clear GPU": command("clear", GPU, url)} if os.geteuid() == 0 else {}),
        "top --once, with no daemon": command("top", "--once", rootfs),
        "dump": command("dump", rootfs),
        "dump --format=json": command("dump", "--format=json", rootfs),
        "doctor": command("doctor", rootfs, statuses=(0, 1)),
        "capture DIR": lambda: command("capture", tempfile.mkdtemp(dir=state), rootfs)(),
        # The tree has no process's memory, so this times the search for the job.
        "inspect ID": command("inspect", job, rootfs, statuses=(0, 1)),
        "run -- true": command("run", rootfs, "--", "true"),
        "allocation": command("allocation", "slurm/1", "--devices=0"),
        "gaudi-memory": command("gaudi-memory", "--demo.scenario=gaudi", GPU),
        **{path: route(daemon, paths.get(path, path))
           for path in ["/metrics", "/", *PROBES, *sorted([*DOCUMENTS, *paths])]},
    }


def time_node(directory: Path, size: Size, rounds: int) -> dict[str, list[tuple[float, float]]]:
    """Returns the elapsed and the CPU milliseconds of each action in each round."""
    root, state = size.tree(directory), directory / f"state-{size.reports}"
    processes = len(list((root / KFD).iterdir()))
    options = f"--path.state={state}", f"--web.local-socket={state}/api.sock"
    times = collections.defaultdict(list)

    make_store(state, size.reports, size.boards, size.incidents)
    with (wavegauge(root, *options) as daemon,
          bridge_round(processes) as kubelet):
        wait_for(lambda: len(daemon.json("/api/v1/processes?keys=pid")["processes"]) >= processes,
                 "every process", timeout=300, interval=1)
        assert len(daemon.json("/api/v1/boards")["boards"]) == size.boards, "the store is not read"
        for name, act in {"kubelet": kubelet, **actions(daemon, root, state)}.items():
            for _ in range(rounds):
                cpu, began = answering_cpu_seconds(daemon), time.monotonic()
                act()
                times[name].append((1000 * (time.monotonic() - began),
                                    1000 * (answering_cpu_seconds(daemon) - cpu)))
                for captured in state.glob("tmp*"):
                    shutil.rmtree(captured)
    return times


def measure(directory: Path, rounds: int) -> None:
    nodes = [time_node(directory, size, rounds) for size in SIZES.values()]

    print_head("Milliseconds", *SIZES, f"CPU for ten times the size: at most {MOST_GROWTH}×")
    for name in nodes[0]:
        # A cost below a millisecond is mostly noise.
        cpu = [max(statistics.median(used for _, used in node[name]), 1) for node in nodes]
        growths = cpu[1] / cpu[0], cpu[3] / cpu[2]
        print_row(f"`{name}`", *(spread([elapsed for elapsed, _ in node[name]]) for node in nodes),
                  f"{growths[0]:.1f}×, {growths[1]:.1f}×: "
                  + judge(name, max(growths) <= MOST_GROWTH))
