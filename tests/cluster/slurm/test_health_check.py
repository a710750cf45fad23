"""The shipped health check, as slurmd runs it every two seconds."""

import contextlib
import pathlib

import pytest

import node
from harness import run, wait_for
from harness.stand_in import StandIn

SETTINGS = pathlib.Path("/etc/default/wavegauge-slurm")
PCI = pathlib.Path("/run/node/sys/bus/pci")
GPU = "0000:15:00.0"
RUNS = node.SCRATCH / "health-checks"


@contextlib.contextmanager
def options(text=""):
    """The settings are shell, so they can also count the script's runs."""
    SETTINGS.write_text(f'WAVEGAUGE_CHECK_OPTIONS="{text}"\necho >>{RUNS}\n')
    try:
        yield
    finally:
        SETTINGS.unlink()


@contextlib.contextmanager
def hidden(path):
    path.rename("/run/node/hidden")
    try:
        yield
    finally:
        pathlib.Path("/run/node/hidden").rename(path)


@contextlib.contextmanager
def uncorrectable_errors(service):
    """A restart spares the wait for the next reading of the counts."""
    counts = PCI / "devices" / GPU / "ras/umc_err_count"
    counts.write_text("ue: 2\nce: 0\n")
    service.restart()
    wait_for(lambda: f"drain|wavegauge: CRITICAL: {GPU} has 2" in node.state(), "the drain")
    try:
        yield
    finally:
        counts.write_text("ue: 0\nce: 0\n")
        service.restart()


def assert_it_stays_drained():
    RUNS.write_text("")

    def has_run_three_times():
        assert node.state().startswith("drain|wavegauge: ")
        return len(RUNS.read_text()) > 3

    wait_for(has_run_three_times, "three health checks")


def test_it_drains_and_resumes_the_node():
    with options("--expect-gpus=9"):
        wait_for(lambda: node.state().startswith("drain|wavegauge: CRITICAL: "), "the drain")
        assert "8 of 9 GPUs" in node.state()
    wait_for(lambda: node.state() == "idle|none", "the resumption")


@pytest.mark.parametrize("lost", [f"{GPU}/driver", GPU])
def test_a_drained_node_stays_drained_when_the_daemon_comes_back_without_its_gpu(service, lost):
    with options(), uncorrectable_errors(service), contextlib.ExitStack() as stack:
        service.close()
        assert_it_stays_drained()
        (PCI / "drivers/amdgpu" / GPU).unlink()
        stack.callback((PCI / "drivers/amdgpu" / GPU).symlink_to, f"../../devices/{GPU}")
        stack.enter_context(hidden(PCI / "devices" / lost))
        service.start()
        assert_it_stays_drained()


def test_a_node_that_the_last_release_drained_stays_drained_through_the_upgrade(service):
    """That release's reason has no count of GPUs, and its daemon knew the fault from the log."""
    log = pathlib.Path("/run/node/dev/kmsg")
    reason = f"wavegauge: CRITICAL: {GPU} is down after a failed reset"

    with options():
        service.close()
        log.write_text(f"3,2,2,-;amdgpu {GPU}: GPU reset end with ret = -62\n")
        run("scontrol", "update", "NodeName=localhost", "State=DRAIN", f"Reason={reason}")
        try:
            service.start()
            assert_it_stays_drained()
            assert node.state() == f"drain|{reason} (node of 8 GPUs)"
        finally:
            log.unlink()
            service.restart()


@pytest.mark.parametrize("text", ["", "--url=http://127.0.0.1:10075"])
def test_whoever_takes_the_port_while_the_daemon_is_down_is_not_asked(service, text):
    well = {"verdict": "ok", "gpus_present": 8, "findings": [], "unjudged_gpus": [],
            "judged_gpus": [path.name for path in (PCI / "devices").iterdir()]}

    with options(text), uncorrectable_errors(service):
        service.close()
        with StandIn(well, port=10075) as impostor:
            assert_it_stays_drained()
        service.start()
        assert impostor.requests == []
