"""The commands that look once, on a tree in which a FIFO stands for a file that blocks."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Metrics, run_wavegauge
from harness.cards import add_card, add_partitions, write_files


def add_process(root, pid, job):
    write_files(root / f"sys/class/kfd/kfd/proc/{pid}", {
        "pasid": 32768 + pid, "vram_4242": 4096, "stats_4242/evicted_ms": 0})
    (root / f"sys/class/kfd/kfd/proc/{pid}/queues").mkdir()
    write_files(root / f"proc/{pid}", {
        "stat": f"{pid} (train) S" + " 0" * 18 + " 500 0 0",
        "cgroup": f"0::/system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0"})


def timed(*arguments):
    began = time.monotonic()
    result = run_wavegauge(*arguments, check=False)
    assert time.monotonic() - began < 20
    return result


def test_each_ends_in_time_and_keeps_what_the_healthy_gpu_gave(tmp_path):
    tree, copy = tmp_path / "tree", tmp_path / "copy"
    healthy = add_card(tree, {"gpu_busy_percent": 20}, core=(9, 4, 3))
    hung = add_card(tree, {"gpu_busy_percent": 10}, number=1)
    add_partitions(tree, 1)
    add_process(tree, 100, 71)
    add_process(tree, 200, 72)
    (tree / "proc/100/cgroup").unlink()
    os.mkfifo(tree / "proc/100/cgroup")
    os.mkfifo(tree / "sys/bus/pci/devices" / hung / "gpu_metrics")

    with ThreadPoolExecutor() as pool:
        dump, doctor, capture = pool.map(lambda command: timed(*command, f"--path.rootfs={tree}"),
                                         [["dump"], ["doctor"], ["capture", copy]])
    assert (dump.returncode, doctor.returncode, capture.returncode) == (0, 1, 0)
    assert "/proc/100/cgroup" in doctor.stdout and hung in doctor.stdout

    for text in (dump.stdout, timed("dump", f"--path.rootfs={copy}").stdout):
        metrics = Metrics(text)
        assert [metrics.value("wavegauge_gpu_up", gpu=gpu) for gpu in (healthy, hung)] == [1, 0]
        assert [metrics.value("wavegauge_gpu_busy_ratio", gpu=gpu)
                for gpu in (healthy, hung)] == [0.2, None]
        assert {(sample.labels["collector"], sample.labels.get("gpu"))
                for sample in metrics.select("wavegauge_collector_status", status="stuck")} == {
                    ("owners", None), ("sensors", hung)}
        assert sorted(sample.labels["workload_kind"] for sample in
                      metrics.select("wavegauge_process_info")) == ["slurm", "unknown"]


def test_a_blocked_file_in_a_capture_costs_one_process_its_owner(tmp_path):
    run_wavegauge("capture", tmp_path, "--demo.scenario=stall")
    cgroup = min(tmp_path.glob("proc/*/cgroup"))
    cgroup.unlink()
    os.mkfifo(cgroup)

    metrics = Metrics(timed("dump", f"--path.rootfs={tmp_path}").stdout)
    assert [sample.labels["workload_kind"]
            for sample in metrics.select("wavegauge_process_backlog_packets")] == [
                "unknown", "slurm"]
