"""Findings from the real program: dead GPUs on a tree with a kernel log, and the API's filters."""

import pytest

from harness import run_wavegauge, wait_for
from harness.cards import add_card, write_files

# Lines of the kernel log, with the finding and the event that each must give.
DEATHS = [
    (["amdgpu: device lost from bus!"], "gpu_lost", "lost"),
    (["GPU reset begin!", "device lost from bus!", "GPU reset end with ret = -19"],
     "gpu_lost", "lost"),
    (["amdgpu: GPU reset begin!", "amdgpu: GPU reset(1) failed"], "reset_failed", "reset_failed"),
    (["GPU reset begin!. Source:  1", "GPU reset(3) failed with error -62"],
     "reset_failed", "reset_failed"),
]


def add_cards(root, count):
    """A plain file stands in for /dev/kmsg."""
    write_files(root, {"dev/kmsg": "6,1,1,-;an old line"})
    return [add_card(root, {"gpu_busy_percent": 10}, number=number) for number in range(count)]


def log(root, gpu, lines):
    with open(root / "dev/kmsg", "a") as kmsg:
        kmsg.writelines(f"3,2,2,-;amdgpu {gpu}: {line}\n" for line in lines)


def critical(daemon):
    findings = daemon.json("/api/v1/findings")["findings"]
    return {(found["gpu"], found["finding"]) for found in findings if found["level"] == "critical"}


def test_a_dead_gpu_is_down_and_the_others_stay_up(tmp_path, start_daemon):
    *dying, faulty, well = add_cards(tmp_path, len(DEATHS) + 2)
    daemon = start_daemon(f"--path.rootfs={tmp_path}")

    for gpu, (lines, _, _) in zip(dying, DEATHS):
        log(tmp_path, gpu, lines)
    log(tmp_path, faulty, ["{2}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!"])
    log(tmp_path, well, ["{2}[Hardware Error]: Accelerator Check Architecture events logged"])
    expected = {(gpu, death[1]) for gpu, death in zip(dying, DEATHS)} | {(faulty, "fatal_error")}
    wait_for(lambda: critical(daemon) == expected, "the findings")

    metrics = daemon.metrics()
    for gpu, (_, _, kind) in zip(dying, DEATHS):
        assert metrics.value("wavegauge_gpu_up", gpu=gpu) == 0
        assert metrics.value("wavegauge_gpu_events_total", gpu=gpu, kind=kind) == 1
    assert metrics.value("wavegauge_gpu_events_total", gpu=faulty, kind="fatal_error") == 1
    assert metrics.value("wavegauge_gpu_healthy", gpu=well) == 1
    assert daemon.json("/api/v1/findings")["gpus_present"] == 4

    log(tmp_path, dying[-1], ["GPU reset begin!", "GPU reset(4) succeeded!"])
    wait_for(lambda: daemon.metrics().value("wavegauge_gpu_up", gpu=dying[-1]), "the recovery")


def test_a_capture_holds_nothing_of_the_kernel_log(tmp_path):
    add_cards(tmp_path / "node", 1)
    run_wavegauge("capture", tmp_path / "capture", f"--path.rootfs={tmp_path / 'node'}")

    files = [path for path in (tmp_path / "capture").rglob("*") if path.is_file()]
    assert files and not [path for path in files
                          if path.name == "kmsg" or b"an old line" in path.read_bytes()]


@pytest.fixture
def sick(start_daemon):
    return start_daemon("--demo", "--demo.scenario=sick", "--expect-gpus=8")


def test_filters_narrow_the_lists_and_never_the_verdict(sick):
    def names(query):
        reply = sick.json(f"/api/v1/findings?{query}")
        assert (reply["verdict"], reply["gpus_present"]) == ("critical", 7)
        return [found["finding"] for found in reply["findings"] if found["subject"] == "hardware"]

    assert names("") == ["ecc_uncorrectable", "pages_failed", "gpus_missing"]
    assert names("gpu=0000:12:00.0") == ["ecc_uncorrectable", "gpus_missing"]
    assert names("workload_id=4242") == ["ecc_uncorrectable"]
    assert names("workload_id=none") == []

    for name in "gpus", "processes", "workloads", "queues", "history", "events":
        items = wait_for(lambda: sick.json(f"/api/v1/{name}?workload_id=4242")[name], name)
        assert {item["gpu"] for item in items} == {"0000:12:00.0"}
        assert sick.json(f"/api/v1/{name}?workload_id=none")[name] == []
