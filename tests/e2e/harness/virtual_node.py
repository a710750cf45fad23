"""The daemon's API for a simulated node in virtual time, so that no test waits for a scenario."""

import functools
import subprocess
import threading
import urllib.parse

from .server import Reply
from .support import BUILD_DIR


@functools.cache
def page_file(daemon, path):
    return daemon.get(path)


class VirtualNode:
    """Its clock stands at `seconds`, which a test may raise. The page comes from `daemon`."""

    def __init__(self, daemon, scenario, seconds, *options):
        self.daemon = daemon
        self.seconds = seconds
        self.lock = threading.Lock()
        self.player = subprocess.Popen([BUILD_DIR / "tests/e2e/play_api", scenario, *options],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def get(self, path):
        url = urllib.parse.urlsplit(path)
        if not url.path.startswith("/api/"):
            return page_file(self.daemon, url.path)

        name = dict(urllib.parse.parse_qsl(url.query)).get("workload_id", "")
        with self.lock:
            if self.player.returncode is not None:  # The browser's last request came late.
                return Reply(503, {}, b"{}")
            self.player.stdin.write(f"{round(self.seconds * 1000)} {url.path} {name}\n".encode())
            self.player.stdin.flush()
            status, body = self.player.stdout.readline().split(b" ", 1)
        return Reply(int(status), {"Content-Type": "application/json"}, body)

    def json(self, path):
        return self.get(path).json()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.lock:
            self.player.communicate()
        assert self.player.returncode == 0
