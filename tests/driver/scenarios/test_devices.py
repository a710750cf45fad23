"""GPUs that reset, change their partitions, go away, or lack some of their dies."""

import pytest

from rig.truth import absent, at_most, exactly, iq_facts

WORK = {"aql": 2, "waves": 320, "backlog": 3,
        "sdma": 1, "sdma_done": 32, "sdma_us": 250000, "sdma_waiting": 64}

with_partitions = pytest.mark.kernels("6.12", "backport")


def test_reset(node, start_judge):
    judge = start_judge("--sample.queues=250ms")
    gpu = {"gpu": node.machine.addresses[0]}
    node.start(1, **WORK)
    judge.agree()

    judge.fair_findings = {"gpu_reset"}
    for resets in 1, 2:
        node.reset()
        node.stop()
        node.start(1 + resets, **WORK)
        judge.agree(exactly("gpu_events_total", {**gpu, "kind": "reset"}, resets),
                    exactly("gpu_state", {**gpu, "state": "active"}, 1), *iq_facts(node, 0))

    audit = node.audit()
    assert audit["reads"] > 0 and audit["in_reset"] == 0
    node.forget()


@with_partitions
def test_repartition(node, judge):
    node.start(1, **WORK)
    judge.agree()
    node.stop()

    node.repartition("CPX")
    assert len(node.partitions) == 8
    node.start(2, on=0, **WORK)
    node.start(3, on=2, aql=25, waves=8)
    for _ in range(7):
        node.start(4, on=3, aql=1, waves=96)
    node.start(5, on=7, **{**WORK, "waves": 96, "backlog": 7, "sdma_waiting": 128})
    judge.agree()
    judge.capture("cpx")
    node.stop()

    for mode in "DPX", "SPX":
        node.repartition(mode)
        node.start(6, on=-1, **WORK)
        judge.agree()
        node.stop()


def test_unbind_and_unload_under_the_daemon(node, judge):
    machine = node.machine
    node.start(1, **WORK)
    judge.agree()
    node.stop()

    judge.fair_findings = {"gpu_removed", "gpu_reset"}  # 6.1 resets an MI210 as it lets go
    node.unbind()
    judge.agree(at_most("gpu_up", {}, 0))
    node.unload()
    judge.agree(at_most("gpu_up", {}, 0))

    node.load(machine)
    judge.fair_findings = {"gpu_reset"}
    node.start(2, **WORK)
    judge.agree(exactly("gpu_up", {}, 1), *iq_facts(node, 0))
    node.forget()


@pytest.mark.machine(gpus=2)
def test_two_gpus_with_confined_jobs(node, judge):
    node.start(1, on=0, confined=True, **WORK)
    judge.agree(*iq_facts(node, 0))

    if node.kernel.version >= (7, 3):  # before, any process bars it
        for mode in "CPX", "SPX":
            node.repartition(mode, gpu=1)
            judge.agree()

    node.start(2, on=1, confined=True, **{**WORK, "aql": 3, "backlog": 1, "sdma_waiting": 96})
    judge.agree(*iq_facts(node, 0), *iq_facts(node, 1))
    judge.capture("two-gpus")


@with_partitions
@pytest.mark.machine(model="mi308x")
def test_harvested_xccs(node, start_judge):
    """Where the driver does not say which are harvested, the slots come from hqds."""
    judge = start_judge("--sample.waves=500ms", "--sample.slow=3s")
    node.start(1, **WORK)
    marks = node.guest.run("cat /sys/bus/pci/drivers/amdgpu/*/ip_discovery/die/0/GC/*/harvest")
    if any(int(mark, 16) for mark in marks.split()):
        judge.agree(*iq_facts(node, 0))
    else:
        judge.agree(absent("iq_wait_setting", {}))
        assert judge.reason("iq")[1]
    node.stop()

    node.repartition("CPX")
    for index in range(4):
        node.start(2 + index, on=index, **{**WORK, "backlog": 1 + index,
                                           "sdma_waiting": 64 + 32 * index})
    judge.agree()
    judge.capture("harvested")
    assert node.audit()["on_harvested_xcc"] == 0


@pytest.mark.kernels("6.1")
@pytest.mark.last
def test_lockdown(node, start_judge):
    """As under Secure Boot: amdgpu_regs2 cannot be opened, so the slots come from hqds."""
    node.guest.run("test -e /sys/kernel/security/lockdown ||"
                   " mount -t securityfs none /sys/kernel/security")
    node.guest.run("echo integrity >/sys/kernel/security/lockdown")
    judge = start_judge("--sample.waves=500ms", "--sample.slow=3s")
    node.start(1, **WORK)
    assert "wavegauge_iq_wait_setting" not in judge.agree().names
    assert judge.reason("iq")[1]
