"""The program under test."""

import pathlib

from .metrics import Metrics
from .server import Server
from .support import WAVEGAUGE, run


def run_wavegauge(*arguments, **options):
    """For the commands that print and exit. Takes the options of harness.run."""
    return run(WAVEGAUGE, *arguments, **options)


class Daemon(Server):
    """Serves on a port of the kernel's choice, and is ready once this returns.

    `program` is a command that stands in for the executable. Other options go to Popen.
    """

    def __init__(self, *arguments, program=(WAVEGAUGE,), listen=("127.0.0.1:0",), ready=True,
                 tls=None, headers=None, **options):
        super().__init__(tls, headers)
        addresses = [f"--web.listen-address={address}" for address in listen]
        self.start([*program, *addresses, *arguments], r"listening on \S+:(\d+)\s", ready,
                   **options)

    @property
    def sampler_pid(self):
        children = pathlib.Path(f"/proc/{self.pid}/task/{self.pid}/children")
        (child,) = children.read_text().split()
        return int(child)

    def metrics(self):
        reply = self.get("/metrics")
        assert reply.status == 200, reply.text
        return Metrics(reply.text)

    def __exit__(self, failure, *_):
        """A crash or a sanitizer's report fails the test, unless the test awaited the exit."""
        awaited = self.process.returncode is not None
        try:
            status = self.stop()
            if not failure:
                assert awaited or status == 0, f"wavegauge exited with {status}"
                assert "Sanitizer" not in self.log()
        finally:
            self.close()
