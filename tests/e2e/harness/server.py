"""A child process that serves HTTP and logs the port that it was given."""

import dataclasses
import http.client
import json
import pathlib
import re
import shutil
import subprocess
import tempfile

from .support import PATIENCE, wait_for


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        def refuse(constant):
            raise ValueError(f"{constant} is not JSON")

        return json.loads(self.text, parse_constant=refuse)


class Server:
    """`tls` (an ssl.SSLContext) and `headers` apply to every request, and may be changed."""

    def __init__(self, tls=None, headers=None):
        self.tls = tls
        self.headers = headers or {}
        self.directory = pathlib.Path(tempfile.mkdtemp(prefix="wavegauge-test-"))
        self.process = None
        self.port = None

    def launch(self, command, **options):
        with open(self.directory / "log", "wb") as log:
            self.process = subprocess.Popen([str(word) for word in command], stdout=log,
                                            stderr=log, stdin=subprocess.DEVNULL, **options)

    def start(self, command, port_pattern, ready=True, **options):
        self.launch(command, **options)
        try:
            self.port = int(self.wait_for_log(port_pattern).group(1))
            if ready:
                wait_for(lambda: self.get("/-/ready").status == 200, "readiness")
        except BaseException:
            self.close()
            raise

    @property
    def pid(self):
        return self.process.pid

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.address}"

    def log(self):
        return (self.directory / "log").read_text(errors="replace")

    def wait_for_log(self, pattern):
        def search():
            running = self.process.poll() is None
            match = re.search(pattern, self.log())
            assert match or running, f"it exited with {self.process.returncode}:\n{self.log()}"
            return match

        return wait_for(search, f"{pattern!r} in the log", interval=0.01)

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.address, timeout=PATIENCE, context=self.tls)
        return http.client.HTTPConnection(self.address, timeout=PATIENCE)

    def get(self, path, headers=None, method="GET", connection=None):
        """Makes one request, on a connection of its own unless one is given."""
        used = connection or self.connect()
        try:
            used.request(method, path, headers={**self.headers, **(headers or {})})
            response = used.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            if not connection:
                used.close()

    def json(self, path):
        reply = self.get(path)
        assert reply.status == 200, f"{path} gave {reply.status}: {reply.text}"
        return reply.json()

    def stop(self):
        """Returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def close(self):
        try:
            self.stop()
        finally:
            print(self.log()[-8000:])  # pytest shows it only for a failed test
            shutil.rmtree(self.directory)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
