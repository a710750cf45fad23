"""The real program on a made-up tree with real journal files."""

import time

import pytest

from harness import Metrics, run, run_wavegauge, wait_for
from harness.cards import add_card, write_files

WRITER = "/lib/systemd/systemd-journal-remote"
THIS_BOOT, LAST_BOOT = "1" * 32, "2" * 32
FAILED_RESET = ["GPU reset begin!. Source:  3", "GPU reset end with ret = -62"]


def add_cards(root, count):
    write_files(root, {"proc/sys/kernel/random/boot_id": "11111111-1111-1111-1111-111111111111"})
    return [add_card(root, {"gpu_busy_percent": 10}, number=number) for number in range(count)]


def write_journal(root, name, boot, lines):
    directory = root / "var/log/journal" / ("3" * 32)
    directory.mkdir(parents=True, exist_ok=True)

    # The lines seem older than this boot, as they do after the clock has been set forward.
    start_us = int(time.time() - time.monotonic() - 3600) * 10**6
    run(WRITER, "--split-mode=none", "-o", directory / name, "-", input="".join(
        f"__REALTIME_TIMESTAMP={start_us + index}\n__MONOTONIC_TIMESTAMP={index}\n"
        f"_BOOT_ID={boot}\n_TRANSPORT=kernel\nMESSAGE={line}\n\n"
        for index, line in enumerate(lines, 1)))


def hardware_findings(metrics):
    return {(sample.labels.get("gpu", ""), sample.labels["finding"])
            for sample in metrics.select("wavegauge_finding")
            if sample.labels["subject"] == "hardware"}


def test_the_daemon_dump_doctor_and_a_capture_agree_on_this_boots_deaths(tmp_path, start_daemon):
    root, capture = tmp_path / "node", tmp_path / "capture"
    dead, mended, well = add_cards(root, 3)
    write_journal(root, "system@1.journal", LAST_BOOT, [f"amdgpu {well}: device lost from bus!"])
    write_journal(root, "system.journal", THIS_BOOT, [
        *(f"amdgpu {gpu}: {line}" for gpu in (dead, mended) for line in FAILED_RESET),
        *(f"audit: secret {number}" for number in range(10000)),
        f"[drm] Initialized amdgpu 3.64.0 for {mended} on minor 1",
        "INFO: task secret:4100 blocked for more than 122 seconds.", " f+0x1/0x2 [amdgpu]"])
    expected = {(dead, "reset_failed"), ("", "driver_fault")}

    daemon = start_daemon(f"--path.rootfs={root}")
    wait_for(lambda: daemon.json("/api/v1/findings")["verdict"] == "critical", "the verdict")
    assert hardware_findings(daemon.metrics()) == expected
    assert daemon.metrics().value("wavegauge_gpu_events_total", gpu=dead, kind="reset") == 0

    run_wavegauge("capture", capture, f"--path.rootfs={root}")
    for tree in root, capture:
        dump = Metrics(run_wavegauge("dump", f"--path.rootfs={tree}").stdout)
        assert hardware_findings(dump) == expected
        assert dump.value("wavegauge_gpu_up", gpu=dead) == 0
        doctor = run_wavegauge("doctor", f"--path.rootfs={tree}", check=False)
        assert doctor.returncode != 0 and f"{dead} is down after a failed reset" in doctor.stdout
    assert not [path for path in capture.rglob("*")
                if path.is_file() and b"secret" in path.read_bytes()]


@pytest.mark.parametrize("line, finding", [
    ("GPU reset(1) failed", "reset_failed"),
    ("uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!", "fatal_error")])
def test_the_store_keeps_a_death_that_the_journal_has_dropped(tmp_path, start_daemon, line,
                                                              finding):
    root, state = tmp_path / "node", tmp_path / "state"
    (gpu,) = add_cards(root, 1)
    bound = f"[drm] Initialized amdgpu 3.64.0 for {gpu} on minor 0"
    state.mkdir()

    for lines, expected in [([bound, f"amdgpu {gpu}: {line}"], {(gpu, finding)}),
                            (["a later line"], {(gpu, finding)}),
                            ([bound], set())]:
        for file in root.rglob("*.journal"):
            file.unlink()
        write_journal(root, "system.journal", THIS_BOOT, lines)
        daemon = start_daemon(f"--path.rootfs={root}", f"--path.state={state}")
        wait_for(lambda: daemon.json("/api/v1/findings")["verdict"] != "unknown", "the verdict")
        assert hardware_findings(daemon.metrics()) == expected
        daemon.stop()


def test_a_log_that_breaks_off_among_its_old_lines_gives_no_verdict(tmp_path):
    (gpu,) = add_cards(tmp_path, 1)
    write_files(tmp_path, {"dev/kmsg": "6,1,1,-;an old line\n" + "x" * 10000})

    dump = Metrics(run_wavegauge("dump", f"--path.rootfs={tmp_path}", check=False).stdout)
    assert dump.value("wavegauge_finding", finding="starting") == 1
    assert dump.value("wavegauge_gpu_healthy", gpu=gpu) is None


def test_the_kernels_aer_counts_are_served(tmp_path):
    counts = {"correctable": ("COR", 7), "nonfatal": ("NONFATAL", 2), "fatal": ("FATAL", 0)}
    gpu = add_card(tmp_path, {f"aer_dev_{name}": f"RxErr 5\nBadTLP 4\nTOTAL_ERR_{total} {count}"
                              for name, (total, count) in counts.items()})

    dump = Metrics(run_wavegauge("dump", f"--path.rootfs={tmp_path}").stdout)
    for name, (_, count) in counts.items():
        assert dump.value("wavegauge_gpu_pcie_errors_total", gpu=gpu, kind=f"aer_{name}") == count
