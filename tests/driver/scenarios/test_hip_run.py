"""`wavegauge run` around AMD's real HIP, for an ordinary user whom Yama allows only descendants."""

import json
import shlex

import pytest

from hip import AS_OWNER
from test_hip import FILL, VRAM_ACCESS, WAIT, traced, written

PARAMETERS = "/sys/module/fakegpu/parameters"

# In watts. The pretend MI300X always draws this.
POWER = 321


def run_hipclient(node, steps, *options):
    """The client is an orphan in a session of its own. Returns the status, stderr and report."""
    guest = node.guest
    script = f"(echo streams; echo work; {steps}) | (setsid hipclient <&3 &) 3<&0 | cat >/dev/null"
    guest.run("chmod 666 /dev/kfd /dev/dri/*; chmod 1777 /tmp")
    with written(guest, "/proc/sys/kernel/yama/ptrace_scope", 1):
        told, status = guest.run(
            f"{AS_OWNER} wavegauge run --kill-on-hang=25s --output=/tmp/report {' '.join(options)} "
            f"-- sh -c {shlex.quote(script)} 2>&1; echo status $?").rsplit("status ", 1)
    return int(status), told, guest.run("cat /tmp/report")


@pytest.mark.kernels("6.12")
def test_hip_run_ends_a_spinning_program_and_spares_a_slow_one(node):
    guest = node.guest
    node.forget()
    refusals = guest.run("dmesg").count("ptrace attach of")

    with (written(guest, f"{PARAMETERS}/memory_load", 0),
          traced(guest, VRAM_ACCESS) as calls):
        status, told, report = run_hipclient(node, "echo spin; echo sync; sleep 300")
    (guest.results / "run-hung.txt").write_text(report)
    assert (status, calls) == (124, []), report
    assert f"in {WAIT}, 1 workgroup\n" in told and f"%  {WAIT}\n" in report
    assert "incomplete" not in report and not guest.succeeds("pidof hipclient")

    # One kernel that moves memory takes longer than the limit.
    status, told, text = run_hipclient(
        node, "echo spin; echo sync; sleep 60; echo release; echo busy; sleep 5; echo release",
        "--format=json")
    report = json.loads(text)
    row, = report["gpus"]
    assert (status, report["inspection"], report["complete"]) == (0, None, True), text
    assert "wavegauge:" not in told and not any("unknown" in each for each in report["warnings"])
    assert [kernel["name"] for kernel in report["kernels"]] == [WAIT, FILL]
    assert row["energy_joules"] == pytest.approx(POWER * report["duration_seconds"], rel=0.1)
    assert row["vram_peak_bytes"] >= 1 << 20 and row["occupancy_mean_ratio"] is not None
    assert report["duration_seconds"] > 55 and row["stalled_seconds"] == 0
    assert guest.run("dmesg").count("ptrace attach of") == refusals
    node.forget()


@pytest.mark.kernels("backport")
@pytest.mark.machine(model="navi31")
def test_radeon_audit_sees_the_process_in_which_run_samples(node):
    node.forget()
    node.start(1, aql=2, waves=320, backlog=3)
    before = node.audit()["reads"]
    node.guest.run("wavegauge run -- sleep 4")
    assert node.audit()["reads"] > before
    node.forget()
