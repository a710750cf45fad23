"""A throw-away Debian system under systemd-nspawn, with a network of its own."""

import concurrent.futures
import contextlib
import ctypes
import json
import os
import pathlib
import signal
import socket
import subprocess

import psutil

from harness import PATIENCE, Server, run, wait_for

CLONE_NEWNET = 0x40000000

# The changes go to an overlay in memory, so the tree serves any number of boots.
BOOT = """
root=$1 scratch=$2
shift 2
for cgroup; do echo $$ >"$cgroup/cgroup.procs"; done
mount -t tmpfs none /run
mount -t tmpfs none "$scratch"
cd "$scratch"
mkdir changes work merged
mount -t overlay none -o "lowerdir=$root,upperdir=changes,workdir=work" merged
exec systemd-nspawn --quiet --directory=merged --machine=wavegauge-test --register=no --keep-unit \
    --private-network --console=pipe --link-journal=no --system-call-filter=bpf --boot
"""


def make_cgroups(name):
    """New cgroups below our own, in each hierarchy that systemd keeps its units in."""
    ours = dict(line.split(":", 2)[1:]
                for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines())
    made = []
    for mount in psutil.disk_partitions(all=True):
        hierarchy = ("" if mount.fstype == "cgroup2"
                     else "name=systemd" if "name=systemd" in mount.opts else None)
        if hierarchy is not None:
            made.append(pathlib.Path(mount.mountpoint + ours[hierarchy]) / name)
            made[-1].mkdir()
    return made


def remove_cgroup(cgroup):
    def is_removed():
        with contextlib.suppress(OSError):
            for directory, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(directory)
        return not cgroup.exists()

    wait_for(is_removed, f"{cgroup} to be empty")


class Container:
    """Boots on entry, and is killed on exit. It shuts down by itself if we die."""

    def __init__(self, root, scratch):
        self.cgroups = make_cgroups(f"wavegauge-test-{os.getpid()}")
        self.init = None
        # Without this variable and the bpf call, DevicePolicy= silently does nothing.
        self.nspawn = subprocess.Popen(
            ["setpriv", "--pdeathsig=TERM",
             "unshare", "--mount", "sh", "-ec", BOOT, "-", root, scratch, *self.cgroups],
            env={"PATH": os.environ["PATH"], "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"},
            stdin=subprocess.DEVNULL)

    def __enter__(self):
        try:
            self.init = wait_for(self._find_init, "the container's systemd")
            wait_for(lambda: self.run("systemctl", "is-system-running", check=False).stdout
                     in ("running\n", "degraded\n"), "the container to boot")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.init:
            self.init.send_signal(signal.SIGKILL)
        else:
            self.nspawn.kill()
        self.nspawn.wait(PATIENCE)
        for cgroup in self.cgroups:
            remove_cgroup(cgroup)

    def _find_init(self):
        assert self.nspawn.poll() is None, "systemd-nspawn failed"
        for child in psutil.Process(self.nspawn.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.name() == "systemd":
                    return child
        return None

    def run(self, *command, **options):
        return run("nsenter", f"--target={self.init.pid}", "--all", *command,
                   env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, **options)

    def path(self, inside):
        """Where we find one of its files. An absolute link on the way would lead out of it."""
        return pathlib.Path(f"/proc/{self.init.pid}/root{inside}")

    def write(self, inside, text, mode=0o644):
        file = self.path(inside)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def connect(self, port):
        """Connects to its loopback, from a thread that has joined its network."""
        def from_inside():
            with open(f"/proc/{self.init.pid}/ns/net") as network:
                assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
            return socket.create_connection(("127.0.0.1", port), PATIENCE)

        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            return thread.submit(from_inside).result()


class Service(Server):
    """wavegauge.service in a container, which answers requests as a harness.Daemon does."""

    UNIT = "wavegauge.service"
    DROP_INS = f"/etc/systemd/system/{UNIT}.d"

    def __init__(self, container):
        super().__init__()
        self.container = container
        self.port = 10075
        self.journal_start = 0

    def connect(self):
        connection = super().connect()
        connection.sock = self.container.connect(self.port)
        if self.tls:
            connection.sock = self.tls.wrap_socket(connection.sock, server_hostname="127.0.0.1")
        return connection

    def systemctl(self, verb, *arguments, **options):
        return self.container.run("systemctl", verb, *arguments, self.UNIT, **options)

    def show(self, name):
        return self.systemctl("show", "--value", f"--property={name}").stdout.strip()

    def drop_in(self, name, text):
        self.container.write(f"{self.DROP_INS}/{name}.conf", text)
        self.container.run("systemctl", "daemon-reload")

    def set_options(self, options):
        self.container.write("/etc/default/wavegauge", f'WAVEGAUGE_OPTIONS="{options}"\n')

    def wait_until_ready(self):
        def is_ready():
            with contextlib.suppress(ConnectionError):
                return self.get("/-/ready").status == 200

        wait_for(is_ready, "readiness")

    def restart(self):
        self.systemctl("restart")
        self.wait_until_ready()

    @property
    def pid(self):
        return int(self.show("MainPID"))

    @property
    def sampler_pid(self):
        return int(self.container.run("pgrep", "--parent", self.pid).stdout)

    def journal(self):
        """The entries of and about the unit, since forget_journal()."""
        lines = self.container.run("journalctl", "--output=json", f"--unit={self.UNIT}").stdout
        return [json.loads(line) for line in lines.splitlines()][self.journal_start:]

    def forget_journal(self):
        self.container.run("journalctl", "--sync")
        self.journal_start += len(self.journal())

    def log(self):
        return "".join(f"{entry['MESSAGE']}\n" for entry in self.journal())

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log(), f"{text!r} in the journal", interval=0.2)

    def stop(self):
        self.container.run("systemctl", "stop", "wavegauge.socket", self.UNIT, check=False)
