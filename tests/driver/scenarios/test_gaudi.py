"""The real habanalabs on a pretend Gaudi2, in a guest of its own."""

import pytest

from rig import Guest, Judge, Kernel, Node
from rig.image import gaudi_for
from rig.node import COMPLAINT
from rig.truth import at_least, exactly

GPU = {"gpu": "0000:50:00.0"}
DEVICE = "/sys/class/accel/accel0/device"
KNOBS = "/sys/kernel/debug/fakegaudi"
SINGLE_BIT_ERROR, POWER_THROTTLE_BEGINS, POWER_THROTTLE_ENDS = 235, 1253, 1254


def gauge(name, value, **labels):
    return exactly(f"gpu_{name}", {**GPU, **labels}, value)


@pytest.mark.kernels("6.12", "backport")
def test_gaudi(bench, kernel_name):
    bench.close()
    kernel = Kernel.debian(kernel_name)
    with Guest(kernel, name=f"{kernel_name}-gaudi", counted_time=True,
               additions=[gaudi_for(kernel)]) as guest:
        node = Node(guest)
        guest.run("cd /modules && insmod fakegaudi.ko && for module in $(cat gaudi-order); do"
                  " grep -q ^${module%.ko} /proc/modules || insmod $module; done")
        node.wait_for(lambda: guest.succeeds(f"grep Operational {DEVICE}/status"), "the Gaudi")
        node.serve()
        judge = Judge(node, guest.results / "test_gaudi")
        judge.agree_on(gauge("info", 1, model="HL225", architecture="gaudi2"), gauge("idle", 1),
                       gauge("power_watts", 321), gauge("power_cap_watts", 600),
                       gauge("clock_hertz", 1650e6), gauge("clock_max_hertz", 1800e6),
                       gauge("temperature_celsius", 43, sensor="temp3"),
                       gauge("memory_used_bytes", 0))

        guest.run(f"cd {KNOBS}; echo 4 >busy_tpcs; echo {SINGLE_BIT_ERROR} >event;"
                  f"sleep 0.1; echo {POWER_THROTTLE_BEGINS} >event")
        corrected = gauge("ecc_errors_total", 1, block="hbm_controller", severity="correctable")
        judge.agree_on(gauge("engines_busy", 4), gauge("idle", 0), corrected,
                       gauge("throttled", 1, cause="power"), gauge("throttled", 0, cause="thermal"))
        guest.run(f"cd {KNOBS}; echo 0 >busy_tpcs; echo {POWER_THROTTLE_ENDS} >event")
        judge.agree_on(gauge("throttled", 0, cause="power"), gauge("idle", 1),
                       at_least("gpu_throttled_seconds_total", {**GPU, "cause": "power"}, 0.1))

        judge.fair_findings = {"gpu_reset"}
        guest.run(f"echo 1 >{DEVICE}/hard_reset")
        judge.agree_on(gauge("resets_total", 1, kind="hard"), gauge("state", 1, state="active"),
                       gauge("events_total", 1, kind="reset"), corrected)
        assert not list(filter(COMPLAINT.search, node.kernel_log().splitlines()))

        # DRM refuses this driver's compute node, for want of FOP_UNSIGNED_OFFSET. Once this
        # fails, a job's memory and its owner can be tested.
        assert "Invalid argument" in guest.run("gaudiclient 6", check=False)
        assert "drm_open_helper" in node.kernel_log()
