"""A Navi 31 goes through its power states, and neither the kernel nor the chip may complain."""

import dataclasses

import pytest

from debug_kernel import debug_kernel
from debug_node import NAVI31, DebugNode, boot
from rig.power_states import COMMANDS, PowerStates


@pytest.fixture(scope="module")
def radeon(spare_nodes):
    """Its time is counted, or a busy host would make every hold on GFXOFF run out."""
    while spare_nodes:
        spare_nodes.pop().guest.close()
    with boot(debug_kernel(), "harm-radeon", counted_time=True) as guest:
        yield DebugNode(guest)


def assert_unharmed(node):
    node.assert_no_complaint()
    assert node.checks_locks(), "lockdep has given up"


@pytest.mark.parametrize("registers", ["safe", "all"])
def test_radeon_under_the_daemon(radeon, registers):
    radeon.use(NAVI31)
    radeon.serve(f"--registers={registers}")
    PowerStates(radeon).visit_all()
    radeon.stop_serving()
    assert_unharmed(radeon)


def test_radeon_under_the_commands(radeon):
    radeon.use(NAVI31)
    PowerStates(radeon, COMMANDS).visit_all()
    assert_unharmed(radeon)


def test_radeon_whose_registers_are_all_read(radeon):
    """This kernel is too slow to read them within one hold, so GFXOFF is turned off."""
    radeon.use(dataclasses.replace(NAVI31, amdgpu="ppfeaturemask=0xfff73fff"))
    job = radeon.start(1, aql=1, waves=256, backlog=2, sdma=1, sdma_waiting=64)
    radeon.serve("--registers=all", "--sample.waves=3s", "--sample.queues=3s")
    for name in "waves_in_flight", "backlog_packets", "sdma_backlog_bytes":
        radeon.wait_for(lambda: radeon.scrape().value(f"wavegauge_process_{name}",
                                                      pid=str(job.pid)), name, patience=30)
    radeon.stop_serving()
    radeon.stop()
    assert_unharmed(radeon)
