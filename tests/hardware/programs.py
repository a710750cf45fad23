"""The programs of a trial. Each is ended after a time, even if the trial itself has been killed."""

import http.client
import json
import re
import select
import signal
import subprocess
import time

LIFE_SECONDS = 300
ANSWER_SECONDS = 60


class Failure(Exception):
    """The trial cannot go on."""


class Child(subprocess.Popen):
    def __init__(self, *command, **pipes):
        # An alarm outlasts exec.
        super().__init__(command, bufsize=0, preexec_fn=lambda: signal.alarm(LIFE_SECONDS), **pipes)

    def read_line(self, pipe, what):
        if not select.select([pipe], [], [], ANSWER_SECONDS)[0]:
            raise Failure(f"{self.args[0]} took over {ANSWER_SECONDS} s {what}")
        line = pipe.readline().decode(errors="replace")
        if not line:
            raise Failure(f"{self.args[0]} ended when it was {what}")
        return line

    def __exit__(self, *_):
        """It does not wait for ever, since a process on a hung GPU may never end."""
        self.kill()
        self.wait(ANSWER_SECONDS)


class Client(Child):
    """A hipclient. Its kernels end with it."""

    def __init__(self, program):
        super().__init__(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def hip_version(self):
        return self.read_line(self.stdout, "to start").rpartition("=")[2].strip()

    def do(self, *steps):
        """Leaves the GPU the time to get as far as it can."""
        for step in steps:
            self.stdin.write(f"{step}\n".encode())
            self.read_line(self.stdout, f"to do '{step}'")
        time.sleep(0.5)


class Daemon(Child):
    """It reads the jobs' queues too, answers only on loopback, and stores nothing."""

    def __init__(self, wavegauge):
        super().__init__(wavegauge, "--collector.rings", "--web.listen-address=127.0.0.1:0",
                         stderr=subprocess.PIPE)
        self.address = None

    def snapshot(self):
        while not self.address:
            self.address = re.search(r"listening on (\S+)", self.read_line(self.stderr, "to start"))
        connection = http.client.HTTPConnection(self.address[1], timeout=ANSWER_SECONDS)
        connection.request("GET", "/api/v1/snapshot")
        return json.load(connection.getresponse())


def output_of(*command):
    """A status that is not 0 is no failure if there is output: that is how doctor reports."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=ANSWER_SECONDS)
    if result.returncode != 0 and not result.stdout:
        raise Failure(f"{' '.join(command)}: {result.stderr.strip()}")
    return result.stdout
