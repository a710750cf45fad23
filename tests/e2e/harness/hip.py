"""A real process that has laid out queues as a HIP program does. play_hip.c lists its steps."""

import contextlib
import subprocess

from .support import BUILD_DIR


@contextlib.contextmanager
def hip_process(*steps):
    with subprocess.Popen([BUILD_DIR / "tests/e2e/play_hip", *steps], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
