"""A Navi 31 goes through its power states, and neither the kernel nor the chip may complain."""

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
