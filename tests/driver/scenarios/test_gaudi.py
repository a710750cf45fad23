"""The real habanalabs on a pretend Gaudi2."""

import pytest

from harness import SOURCE_DIR
from rig import Guest, Judge, Kernel, Node, gaudi
from rig.clients import Process
from rig.node import COMPLAINT
from rig.truth import absent, at_least, exactly

GPU = {"gpu": gaudi.ADDRESS}
SINGLE_BIT_ERROR, POWER_THROTTLE_BEGINS, POWER_THROTTLE_ENDS = 235, 1253, 1254
GIB = 1 << 30


def gauge(name, value, **labels):
    return exactly(f"gpu_{name}", {**GPU, **labels}, value)


def assert_no_complaint(node):
    assert not list(filter(COMPLAINT.search, node.kernel_log().splitlines()))


@pytest.mark.kernels("6.12", "backport")
@pytest.mark.last
def test_gaudi(node):
    guest = node.guest
    node.forget()
    node.unload()
    gaudi.plug_in(node)
    node.serve()
    judge = Judge(node, guest.results / "test_gaudi")
    idle = [gauge("info", 1, model="HL225", architecture="gaudi2"), gauge("idle", 1),
            gauge("power_watts", 321), gauge("power_cap_watts", 600), gauge("clock_hertz", 1650e6),
            gauge("clock_max_hertz", 1800e6), gauge("temperature_celsius", 43, sensor="temp3"),
            gauge("memory_used_bytes", 0), gauge("engines_busy", 0), gauge("up", 1),
            gauge("state", 1, state="active")]
    judge.agree_on(*idle)
    judge.capture_of("gaudi2", idle)

    guest.run(f"cd {gaudi.KNOBS}; echo 4 >busy_tpcs; echo {SINGLE_BIT_ERROR} >event;"
              f"sleep 0.1; echo {POWER_THROTTLE_BEGINS} >event")
    corrected = gauge("ecc_errors_total", 1, block="hbm_controller", severity="correctable")
    judge.agree_on(gauge("engines_busy", 4), gauge("idle", 0), corrected,
                   gauge("throttled", 1, cause="power"), gauge("throttled", 0, cause="thermal"))
    guest.run(f"cd {gaudi.KNOBS}; echo 0 >busy_tpcs; echo {POWER_THROTTLE_ENDS} >event")
    judge.agree_on(gauge("throttled", 0, cause="power"), gauge("idle", 1),
                   at_least("gpu_throttled_seconds_total", {**GPU, "cause": "power"}, 0.1))

    judge.fair_findings = {"gpu_reset"}
    guest.run(f"echo 1 >{gaudi.DEVICE}/hard_reset")
    judge.agree_on(gauge("resets_total", 1, kind="hard"), gauge("state", 1, state="active"),
                   gauge("events_total", 1, kind="reset"), corrected)
    assert_no_complaint(node)

    # Once this fails, Debian's driver has been mended, and docs/support.md is out of date.
    assert "Invalid argument" in guest.run("gaudiclient 6", check=False)
    assert "drm_open_helper" in node.kernel_log()


@pytest.mark.kernels("6.12")
@pytest.mark.slow
def test_a_job_on_a_mended_habanalabs(bench, kernel_name):
    def grant_ptrace(tree):
        tree.copy(SOURCE_DIR / "systemd/examples/fdinfo.conf",
                  "/etc/systemd/system/wavegauge.service.d/fdinfo.conf")

    bench.close()
    kernel = Kernel.debian(kernel_name)
    additions = [gaudi.addition(kernel, gaudi.driver_that_opens(kernel)), grant_ptrace]
    with Guest(kernel, name="gaudi-job", counted_time=True, additions=additions) as guest:
        node = Node(guest)
        gaudi.plug_in(node)
        node.serve()
        judge = Judge(node, guest.results / "evidence")
        judge.agree_on(gauge("memory_used_bytes", 0))

        job = Process(guest, 77, "gaudiclient 6")
        node.other_processes.append(job)
        owner = {**GPU, "workload_kind": "slurm", "workload_id": "77"}
        process = {**owner, "pid": str(job.pid)}
        judge.agree_on(gauge("memory_used_bytes", 6 * GIB),
                       exactly("process_info", {**process, "comm": "gaudiclient"}, 1),
                       exactly("process_vram_bytes", process, 6 * GIB),
                       exactly("workload_vram_bytes", owner, 6 * GIB))
        report = guest.run(f"wavegauge gaudi-memory {gaudi.ADDRESS}")
        assert f"Allocations: 1, of {6 * GIB} bytes" in report
        assert f"Mappings of device memory: 1, of {6 * GIB} bytes" in report

        # The reset that follows each job is neither counted nor a finding.
        guest.run(f"kill {job.pid}; sleep 15")
        judge.agree_on(gauge("memory_used_bytes", 0), absent("process_info", process),
                       gauge("state", 1, state="active"), gauge("resets_total", 0, kind="hard"),
                       gauge("resets_total", 0, kind="soft"))
        assert_no_complaint(node)
