"""Fixtures for the tests that run the real program. Whatever they start, they stop."""

import contextlib

import pytest

from harness import Daemon, Prometheus
from harness.browser import Browser, Proxy
from harness.virtual_node import VirtualNode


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


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """Fails the test if the page has had an error."""
    yield chromium
    complaints = chromium.complaints()
    chromium.close_page()
    assert not complaints


@pytest.fixture
def open_node(browser, demo):
    """Opens the page of a scenario at that second. The Proxy's `daemon` is the node."""
    with contextlib.ExitStack() as opened:
        def open_page(scenario, seconds, view="", edit=None, options=(), **window):
            node = opened.enter_context(VirtualNode(demo, scenario, seconds, *options))
            node.get("/api/v1/gpus")  # The page would not wait for a long scenario to be played.
            proxy = opened.enter_context(Proxy(node, edit))
            browser.open(proxy.url + view, **window)
            return proxy

        yield open_page
        browser.close_page()
