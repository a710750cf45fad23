"""Where things are, and how to wait for them."""

import os
import pathlib
import shutil
import subprocess
import time

import pytest

SOURCE_DIR = pathlib.Path(__file__).resolve().parents[3]
BUILD_DIR = pathlib.Path(os.environ.get("WG_BUILD_DIR", SOURCE_DIR / "build/dev")).resolve()
WAVEGAUGE = BUILD_DIR / "wavegauge"

# Seconds. Only a failing test waits this long.
PATIENCE = 60


def unavailable(reason):
    """Skips the test, or fails it in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_tool(name):
    """Returns the program's path."""
    return shutil.which(name) or unavailable(f"{name} is not installed")


def wait_for(condition, what, timeout=PATIENCE, interval=0.05):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return value


def run(*command, check=True, timeout=PATIENCE, **options):
    """Runs a command to its end. A failure shows what it printed."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=timeout, **options)
    assert not check or result.returncode == 0, (
        f"{command} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result
