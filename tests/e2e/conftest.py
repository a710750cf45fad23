"""Fixtures for the tests that run the real program. Whatever they start, they stop."""

import contextlib

import pytest

from harness import Daemon, Prometheus


@contextlib.contextmanager
def starter(kind):
    with contextlib.ExitStack() as started:
        yield lambda *arguments, **options: started.enter_context(kind(*arguments, **options))


@pytest.fixture
def start_daemon():
    """Takes the arguments of harness.Daemon."""
    with starter(Daemon) as start:
        yield start


@pytest.fixture
def start_prometheus():
    """Takes the arguments of harness.Prometheus."""
    with starter(Prometheus) as start:
        yield start


@pytest.fixture(scope="module")
def demo():
    """One daemon on the demo node, for all the tests of a file."""
    with Daemon("--demo") as daemon:
        yield daemon
