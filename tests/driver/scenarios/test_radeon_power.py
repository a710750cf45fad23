"""No program of ours touches a Radeon that has powered down, wakes it, or keeps it awake."""

import pytest

from rig.power_states import COMMANDS, PowerStates
from rig.truth import absent, exactly
from test_radeon import ALL, COMPUTE, each_chip, newest_only, sensor_facts

pytestmark = [pytest.mark.kernels("6.12", "backport"), pytest.mark.machine(model="navi31")]


@each_chip()
def test_radeon_is_not_harmed_by_the_daemon(node, start_judge, model):
    judge = start_judge()
    PowerStates(node).visit_all()

    judge.fair_findings = {"gpu_reset"}
    node.start(4, **COMPUTE)
    judge.agree(judge.growth("gpu_events_total", {"kind": "reset"}, 1), *sensor_facts(node))
    node.forget()


def test_radeon_is_not_harmed_by_reading_all_registers(node, start_judge):
    start_judge(ALL)
    PowerStates(node).visit_all()
    node.forget()


@newest_only
def test_radeon_is_not_harmed_by_the_commands(node):
    node.forget()
    PowerStates(node, COMMANDS).visit_all()
    node.forget()


@newest_only
def test_radeon_control_a_bare_read_of_occupancy_fails_the_audit(node):
    """If this passed, the scenarios above would prove nothing about GFXOFF."""
    node.forget()
    node.guest.write("/tmp/wavegauge-bare", "#!/bin/sh\n"
                     "read -r units </sys/class/kfd/kfd/proc/$1/stats_$2/cu_occupancy\n")
    client = node.start(1, aql=1)
    states = PowerStates(node, [
        "chmod +x /tmp/wavegauge-bare && sleep 1 && "
        f"/tmp/wavegauge-bare {client.pid} {client.partition.gpu_id}"])
    with pytest.raises(AssertionError, match="'in_gfxoff': [1-9]"):
        states.observe("with an idle queue", 0)


def test_radeon_asleep_is_served_as_such(node, start_judge):
    judge = start_judge()
    gpu = {"gpu": node.machine.addresses[0]}
    node.wait_for(node.is_suspended, "the GPU to suspend")
    judge.agree(exactly("gpu_state", {**gpu, "state": "suspended"}, 1),
                absent("gpu_temperature_celsius", gpu))


def test_radeon_with_idle_queues_is_given_no_work(node, start_judge):
    """Each open of the render node would put jobs on the copy engine."""
    def jobs_after(seconds):
        node.guest.run(f"sleep {seconds}")
        return node.scrape().value("wavegauge_ring_jobs_completed_total", engine="dma")

    start_judge()
    node.start(1, aql=2)
    before = jobs_after(65)
    assert before is not None and jobs_after(65) == before
