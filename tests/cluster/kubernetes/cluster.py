"""The one-node cluster, and the clients that drive it."""

import contextlib
import ctypes
import json
import os
import pathlib
import ssl
import subprocess

from harness import SOURCE_DIR, Server, run, wait_for

HERE = pathlib.Path(__file__).resolve().parent
CHART = SOURCE_DIR / "packaging/helm"
REGISTRY = "127.0.0.1:5000"
CLONE_NEWNET = 0x40000000

# Seconds. Only a failing test waits this long.
PATIENCE = 180


def eventually(condition, what):
    return wait_for(condition, what, timeout=PATIENCE, interval=0.5)


class Remote(Server):
    """A server that is running already."""

    address = None

    def __init__(self, address, tls=None, headers=None):
        self.address, self.tls, self.headers = address, tls, headers or {}


@contextlib.contextmanager
def network_of(pid):
    """Moves this thread, and so the programs that it starts, into a process's network."""
    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0

    with open("/proc/thread-self/ns/net") as ours, open(f"/proc/{pid}/ns/net") as theirs:
        enter(theirs)
        try:
            yield
        finally:
            enter(ours)


class Cluster:
    """While this is entered, the test is on the node's network and can reach nothing else."""

    def __init__(self, state):
        self.state = state
        self.environment = {
            **{key: value for key, value in os.environ.items()
               if not key.lower().endswith("_proxy") and not key.startswith("HELM_")},
            "HOME": str(state / "home"), "KUBECONFIG": str(state / "kubeconfig"),
            "REGISTRY": REGISTRY}
        registries = state / "home/.config/containers/registries.conf"
        registries.parent.mkdir(parents=True)
        registries.write_text(f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n')

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._running_node())
            eventually(self._has_started, "the API server")
            self.pid = int((self.state / "pid").read_text())
            stack.enter_context(network_of(self.pid))

            token = (self.state / "tokens.csv").read_text().split(",")[0]
            self.api = Remote("127.0.0.1:6443",
                              ssl.create_default_context(cafile=self.state / "cert.pem"),
                              {"Authorization": f"Bearer {token}"})
            eventually(self._takes_pods, "the node to take pods")
            self.close = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self.close()

    @contextlib.contextmanager
    def _running_node(self):
        # In a session of its own, so that Ctrl-C cannot cut its clearing up short.
        self.node = subprocess.Popen([HERE / "node", self.state], stdin=subprocess.PIPE,
                                     start_new_session=True)
        try:
            yield
        finally:
            self.node.stdin.close()
            assert self.node.wait(PATIENCE) == 0

    def _has_started(self):
        assert self.node.poll() is None and not (self.state / "ended").exists(), self.logs()
        boot_log = self.state / "boot.log"
        assert not boot_log.exists() or not boot_log.read_text(), self.logs()
        return (self.state / "started").exists()

    def _takes_pods(self):
        nodes = self.api.json("/api/v1/nodes")["items"]
        return (self._has_started() and nodes and is_ready(nodes[0])
                and not nodes[0]["spec"].get("taints") and self.list("serviceaccounts"))

    def logs(self):
        files = sorted(self.state.glob("*.log"))
        if hasattr(self, "pid"):
            files += self.path("/var/log/pods").glob("*/*/*.log")
        return "\n".join(f"--- {file}\n{file.read_text(errors='replace')[-2500:]}"
                         for file in files)

    def path(self, inside):
        """A path of the node's, as it is reached from here."""
        return pathlib.Path(f"/proc/{self.pid}/root{inside}")

    def run(self, *command, **options):
        return run(*command, env=self.environment, cwd=SOURCE_DIR, timeout=PATIENCE, **options)

    def apply(self, *objects):
        self.run("kubectl", "apply", "--filename=-",
                 input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def list(self, plural, group=None, namespace="default"):
        base = f"/apis/{group}/v1" if group else "/api/v1"
        return self.api.json(f"{base}/namespaces/{namespace}/{plural}")["items"]

    def processes(self, argument):
        """The node's /proc directories of the processes that were given this argument."""
        found = []
        for directory in self.path("/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if argument.encode() in (directory / "cmdline").read_bytes().split(b"\0"):
                    found.append(directory)
        return found


def is_ready(thing):
    return any(condition["type"] == "Ready" and condition["status"] == "True"
               for condition in thing["status"].get("conditions", []))
