"""Simulated nodes as trees of plain files, and the servers that read them."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import BUILD_DIR, WAVEGAUGE, Daemon, Server, require_tool, run

TOOLS = BUILD_DIR / "tests/bench"
ON_TREE = ("env", f"LD_PRELOAD={TOOLS / 'libbench_banks.so'}")
KFD = "sys/class/kfd/kfd/proc"
MOST_JOBS = 10_000


def make_tree(directory: Path, scenario: str, name: str = "") -> Path:
    root = directory / (name or scenario)
    if not root.exists():
        root.mkdir()
        run(TOOLS / "bench_tree", scenario, root, timeout=600)
    return root


def make_largest_tree(directory: Path) -> Path:
    """Copies the processes of `crowded`, each into a job of its own, until there are enough."""
    root = make_tree(directory, "crowded", "largest")
    originals = sorted(int(each.name) for each in (root / KFD).iterdir())
    for pid in range(100_000, 100_000 + MOST_JOBS - len(originals)):
        original = str(originals[pid % len(originals)])
        for parent in root / KFD, root / "proc":
            (parent / str(pid)).mkdir()
            for entry in (parent / original).iterdir():
                copy = parent / str(pid) / entry.name
                if entry.name == "cgroup":
                    copy.write_text(re.sub(r"job_\d+", f"job_{pid}", entry.read_text()))
                else:
                    copy.symlink_to(f"../{original}/{entry.name}")
    return root


def add_what_peers_need(root: Path) -> None:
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
def quiet(server: Server) -> Iterator[Any]:
    """The harness prints a server's log when it ends."""
    try:
        yield server
    finally:
        with contextlib.redirect_stdout(None):
            server.close()


def wavegauge(root: Path, *options: object, program: Path = WAVEGAUGE,
              ready: bool = True) -> contextlib.AbstractContextManager[Daemon]:
    return quiet(Daemon("--path.rootfs", root, *options, program=(*ON_TREE, program), ready=ready))


def node_exporter(root: Path) -> contextlib.AbstractContextManager[Server]:
    server = Server()
    server.start([require_tool("prometheus-node-exporter"), "--web.listen-address=127.0.0.1:0",
                  f"--path.sysfs={root}/sys", "--collector.disable-defaults", "--collector.drm",
                  "--collector.hwmon"], r"Listening on.* address=\S+:(\d+)\s", ready=False)
    return quiet(server)
