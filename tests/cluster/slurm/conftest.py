"""One Slurm and one daemon for all tests, each of which leaves the node idle."""

import contextlib
import socket

import pytest

import node
from harness import run, wait_for


def pytest_ignore_collect(collection_path):
    """A guest is slow, so the newer Slurm gets only the tests of what is new in it."""
    name = collection_path.name
    return name.startswith("test_") and (name == "test_sluids.py") != node.HAS_SLUIDS or None


def pytest_configure():
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not node.KFD.exists():
        pytest.exit("these tests must be started by tests/cluster/slurm/run")


@pytest.fixture(scope="session")
def service():
    node.ALLOCATIONS.mkdir(parents=True)
    with contextlib.closing(node.Service()) as started:
        node.start_slurm()
        yield started


@pytest.fixture
def daemon(service):
    return service.daemon


@pytest.fixture(autouse=True)
def idle_node(service):
    yield
    node.SKIP_EPILOG.unlink(missing_ok=True)
    run("scancel", "--partition=mi300")
    wait_for(lambda: node.state() == "idle|none", "an idle node that nothing has drained")
