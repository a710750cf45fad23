"""Waves, queue slots, SDMA, the IQ settings and PTL."""

import pytest

from harness import require_tool, run
from rig import WrongValues
from rig.truth import absent, exactly, iq_facts

COMPUTE = {"aql": 3, "waves": 608, "backlog": 5}
COPIES = {"sdma": 2, "sdma_done": 64, "sdma_us": 1500000, "sdma_waiting": 256}


def assert_confined_by_its_unit(node):
    cgroup = "/sys/fs/cgroup/system.slice/wavegauge.service"
    limit, used = map(int, node.guest.run(f"cd {cgroup}; cat memory.max memory.current").split())
    assert 0 < used < limit == int(node.unit_properties()["MemoryMax"])
    assert "max 0" in node.guest.run(f"cat {cgroup}/memory.events").splitlines()

    pids = node.guest.run(f"cat {cgroup}/cgroup.procs").split()
    assert len(pids) == 2
    for pid in pids:
        status = node.guest.run(f"cat /proc/{pid}/status")
        assert "Uid:\t0\t" not in status and "Seccomp:\t2" in status


def mean_waves(before, after, labels):
    def growth(name):
        return after.value(name, **labels) - before.value(name, **labels)

    return growth("wavegauge_wave_seconds_total") / growth("wavegauge_wave_sampled_seconds_total")


def test_the_five_signals_under_the_shipped_unit(node, start_judge):
    judge = start_judge()
    first = node.start(1, **COMPUTE, **COPIES, vram=64)
    second = node.start(2, aql=1, pm4=1, inactive=1, waves=400, xgmi=1, sdma_waiting=96, vram=16)
    settings = [*iq_facts(node, 0), absent("ptl_state", {})]
    before = judge.agree(*settings)
    after = judge.still_agree(6, *settings)

    labels = first.partition.labels
    assert mean_waves(before, after, labels) == pytest.approx(3 * 608 + 416, rel=0.01)
    status, reason = judge.reason("ptl")
    assert status == "unsupported" and reason
    if not node.driver_counts_sdma_time:
        assert judge.reason("sdma")[1]

    run(require_tool("promtool"), "check", "metrics", input=after.text)
    assert_confined_by_its_unit(node)
    node.guest.run("wavegauge doctor")
    assert node.guest.run("wavegauge check --expect-gpus=1").startswith("OK")
    judge.capture("signals", *settings)

    first.release()
    judge.agree()
    second.destroy_queues()
    judge.agree()
    node.stop()
    judge.agree()


@pytest.mark.kernels("backport")
@pytest.mark.machine(model="mi308x")
def test_ptl_follows_its_setting(node, judge):
    def facts(state, first, second):
        gpu = {"gpu": node.machine.addresses[0]}
        return [exactly("ptl_format_info", {**gpu, "first": first, "second": second}, 1),
                *(exactly("ptl_state", {**gpu, "state": each}, each == state)
                  for each in ("enabled", "disabled", "permanently_disabled"))]

    judge.agree(*facts("disabled", "VECTOR", "F8"))
    node.guest.run(f"cd {node.device()}/ptl && echo enabled >ptl_enable && echo I8,F32 >ptl_format")
    judge.agree(*facts("enabled", "I8", "F32"))
    judge.capture("ptl", *facts("enabled", "I8", "F32"))
    node.guest.run(f"echo disabled >{node.device()}/ptl/ptl_enable")
    judge.agree(*facts("disabled", "I8", "F32"))


def test_control_a_wrong_register_offset_fails_the_check(node, start_judge):
    """If this passed, the other scenarios would prove nothing about the registers."""
    graphics, sdma = 0x2000, 0x1260
    spoilt_by = {
        "iq_wait_setting": graphics + 0x10af,  # the first of the two settings
        "hqd_backlog_bytes": graphics + 0x127b,  # a compute slot's write pointer
        "process_sdma_backlog_bytes": sdma + 0x133,  # the first SDMA slot's read pointer
    }
    judge = start_judge("--sample.waves=500ms", environment="LD_PRELOAD=/lib/misread.so "
                        f"WRONG_REGISTERS={','.join(map(hex, spoilt_by.values()))}")
    node.start(1, **COMPUTE, **COPIES)
    node.wait_for(lambda: {f"wavegauge_{name}" for name in spoilt_by} <= node.scrape().names,
                  "all of the values")

    with pytest.raises(WrongValues) as failure:
        judge.agree(*iq_facts(node, 0), patience=3)
    for name in spoilt_by:
        assert any(line.startswith(f"wavegauge_{name}{{") and " is [" in line
                   for line in str(failure.value).splitlines()), name
