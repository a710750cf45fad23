"""The daemon's live back end, with real system calls, against a driver played by FUSE."""

import errno
import json
import subprocess
import tarfile

import pytest

from harness import BUILD_DIR, PATIENCE, Daemon, run_wavegauge, unavailable, wait_for
from harness.cards import reference

CAPTURE = "captures/hosts/mi308x-spx-x8-debugfs"
BUSY, OTHER, IDLE = "0000:05:00.0", "0000:15:00.0", "0000:25:00.0"
CANNOT_MOUNT = 77

# FUSE is dear, so with the usual budget the periods would stretch.
QUICK = ("--sample.queues=250ms", "--sample.sensors=250ms", "--sample.slow=1s",
         "--sample.budget=100%")


class Node:
    """A running fuse_node. Its source file describes the commands."""

    def __init__(self, process, mount):
        self.process = process
        self.rootfs = f"--path.rootfs=/proc/{process.pid}/root{mount}"

    def command(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@pytest.fixture
def node(tmp_path):
    program = BUILD_DIR / "tests/fuse/fuse_node"
    if not program.exists():
        unavailable("libfuse3-dev is not installed")

    with tarfile.open(reference(f"{CAPTURE}/root.tar.gz")) as archive:
        (tmp_path / "hqds").write_bytes(archive.extractfile("sys/kernel/debug/kfd/hqds").read())
    (tmp_path / "root").mkdir()

    with subprocess.Popen([program, tmp_path / "root", tmp_path / "hqds"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        node = Node(process, tmp_path / "root")
        if not process.stdout.readline():
            assert process.wait(PATIENCE) == CANNOT_MOUNT
            unavailable("mounting FUSE needs root and /dev/fuse")
        yield node
        report = node.command("clear")
        assert (report["harm"], report["writers"]) == ("", 0)


@pytest.fixture
def daemon(node):
    with Daemon(node.rootfs, *QUICK) as started:
        yield started


def scrape_when(daemon, condition, what):
    return wait_for(lambda: condition(metrics := daemon.metrics()) and metrics, what, interval=0.1)


def occupied(metrics):
    return [metrics.value("wavegauge_hqd_slots_occupied", gpu=gpu) for gpu in (BUSY, OTHER, IDLE)]


def has_status(metrics, collector, gpu, status):
    return metrics.value("wavegauge_collector_status", collector=collector, gpu=gpu,
                         status=status) == 1


def test_slots_are_those_of_the_captured_registers(node, daemon):
    def owned_queues():
        queues = daemon.json("/api/v1/queues")["queues"]
        return queues and all(queue["pid"] for queue in queues) and queues

    captured = json.loads(reference(f"{CAPTURE}/expected.json").read_text())
    expected = {(slot["header"], int(slot["vmid_reg"], 16) & 0xf,
                 8 << (int(slot["pq_control"], 16) & 0x3f))
                for slot in captured["hqds"]["active_cp_queues"]
                if slot["header"].startswith("Inst 0,")}

    queues = wait_for(owned_queues, "slots with owners")
    assert len(queues) == 5
    assert {(f"Inst 0, CP Pipe {queue['pipe']}, Queue {queue['queue']}", queue["vmid"],
             queue["ring_bytes"]) for queue in queues} == expected
    assert {(queue["gpu"], queue["pid"], queue["format"], queue["backlog_bytes"])
            for queue in queues} == {(BUSY, captured["pid"], "aql", 0)}

    metrics = scrape_when(daemon, lambda now: None not in occupied(now) and
                          has_status(now, "iq", BUSY, "ok"), "every GPU's slots")
    assert metrics.value("wavegauge_build_info", backend="live") == 1
    assert occupied(metrics) == [5, 0, 0]
    assert metrics.value("wavegauge_iq_wait_setting", gpu=BUSY, wait="gws") == 0x43
    assert node.command("report")["captured_reads"] > 0


def test_dump_asks_libdrm_and_joins_slots_in_one_pass(node):
    snapshot = json.loads(run_wavegauge("dump", "--format=json", node.rootfs).stdout)

    assert [queue["pid"] for queue in snapshot["queues"]] == [94314] * 5
    assert [gpu["vram_lost_total"] for gpu in snapshot["gpus"]] == [1, 0, 0]
    assert node.command("report")["drm_queries"] > 0


FAILURES = [
    ("*/0000:05:00.0/amdgpu_regs2", errno.EIO, "hqd", "error", "hqd_slots_occupied"),
    ("*/0000:05:00.0/amdgpu_regs2", errno.EINVAL, "iq", "error", "iq_wait_setting"),
    ("*/94314/*/cu_occupancy", errno.ETIMEDOUT, "waves", "error", "waves_in_flight"),
    ("*/0000:05:00.0/power_dpm_state", errno.EPERM, "hqd", "unsafe", "hqd_slots_occupied"),
    ("*/0000:05:00.0/mem_info_*_used", errno.EACCES, "memory", "denied", "gpu_memory_used_bytes"),
    ("dev/dri/renderD128", errno.ENODEV, "drm", "error", None),
]


def test_an_error_costs_its_own_value_and_only_while_it_lasts(node, daemon):
    for pattern, error, collector, status, name in FAILURES:
        scrape_when(daemon, lambda now: has_status(now, collector, BUSY, "ok"), f"{collector} ok")
        node.command("fail", pattern, error)
        metrics = scrape_when(daemon, lambda now: has_status(now, collector, BUSY, status) and
                              has_status(now, collector, OTHER, "ok"), f"{collector} {status}")
        if name:
            assert not metrics.select(f"wavegauge_{name}", gpu=BUSY)
            assert metrics.select(f"wavegauge_{name}", gpu=OTHER)

        node.command("clear")
        metrics = scrape_when(daemon, lambda now: has_status(now, collector, BUSY, "ok"),
                              f"{collector} to recover")
        assert not name or metrics.select(f"wavegauge_{name}", gpu=BUSY)


def test_a_blocked_gpu_costs_only_itself(node, daemon):
    def sampled(metrics):
        return metrics.value("wavegauge_wave_sampled_seconds_total", gpu=BUSY)

    def is_unresponsive(metrics):
        assert daemon.get("/-/healthy").status == 200
        return metrics.value("wavegauge_gpu_state", gpu=OTHER, state="unresponsive") == 1

    def block():
        node.command("block", f"*/{OTHER}/gpu_metrics")
        wait_for(lambda: node.command("report")["blocked"], "a read to block")

    block()
    metrics = scrape_when(daemon, is_unresponsive, "the GPU to be given up")
    assert metrics.value("wavegauge_collector_age_seconds", collector="sensors", gpu=OTHER) >= 15
    assert has_status(metrics, "sensors", OTHER, "stuck")
    assert [metrics.value("wavegauge_gpu_up", gpu=gpu) for gpu in (BUSY, OTHER, IDLE)] == [1, 0, 1]
    assert metrics.value("wavegauge_gpu_power_watts", gpu=OTHER) is None
    assert metrics.value("wavegauge_waves_in_flight", gpu=OTHER) is None
    assert metrics.value("wavegauge_queues", gpu=OTHER, type="compute") == 1

    fresh = scrape_when(daemon, lambda now: sampled(now) > sampled(metrics) and
                        occupied(now) == [5, None, 0] and has_status(now, "sensors", BUSY, "ok"),
                        "new samples")
    assert fresh.value("wavegauge_gpu_busy_ratio", gpu=BUSY) == 0.5

    node.command("clear")
    metrics = scrape_when(daemon, lambda now: now.select("wavegauge_gpu_busy_ratio", gpu=OTHER),
                          "the GPU to answer again")
    assert metrics.value("wavegauge_gpu_up", gpu=OTHER) == 1

    block()
    assert daemon.stop() == 0
    assert node.command("report")["blocked"] == 1
