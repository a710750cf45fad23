"""Booting is slow, so a guest is reused until its kernel complains or a test fails in it."""

import pytest

from debug_kernel import debug_kernel
from debug_node import DebugNode, boot


@pytest.fixture(scope="session")
def spare_nodes():
    """Holds the guest that the last test left fit for another."""
    nodes = []
    yield nodes
    for node in nodes:
        node.guest.close()


@pytest.fixture
def node(spare_nodes, request):
    name = f"harm-{request.node.name}"
    node = spare_nodes.pop() if spare_nodes else DebugNode(boot(debug_kernel(), name))
    failures = request.session.testsfailed
    yield node
    if request.session.testsfailed == failures and node.checks_locks():
        spare_nodes.append(node)
    else:
        node.guest.close()
