"""Processes churn, every source fails now and then, and several clients scrape all the while.

WG_SOAK_SECONDS makes it longer. CI runs it under AddressSanitizer.
"""

import collections
import concurrent.futures
import contextlib
import gzip
import itertools
import json
import os
import pathlib
import re
import signal
import statistics
import threading
import time

import pytest

from harness import BUILD_DIR, PATIENCE, Daemon, Metrics, wait_for
from harness.certificates import SERVER, Identity, basic_auth, bcrypt
from harness.routes import DOCUMENTS

SECONDS = float(os.environ.get("WG_SOAK_SECONDS", 27))
# The replies in flight make the heap wander by some tens of KiB. LeakSanitizer finds what is less.
MAX_HEAP_GROWTH = 192 << 10
FAST = ["--sample.waves=20ms", "--sample.queues=100ms", "--sample.sensors=100ms",
        "--sample.slow=500ms", "--sample.budget=30%"]

# One source or more of each collector, as ailing_io.h names them.
SOURCES = {
    "open", "readlink", "journal", "drm_query", "ioctl", "runtime_status", "cgroup", "stat",
    "queues", "vram_", "evicted_ms", "sdma_", "cu_occupancy", "amdgpu_regs", "rls", "ptl_enable",
    "mem_info_vram_used", "gpu_metrics", "umc_err_count", "amdgpu_fence_info", "fd",
}


class Scraper:
    """Checks every reply, and that no counter of a GPU falls from one to the next."""

    def __init__(self, daemon, headers, keep_alive):
        self.daemon = daemon
        self.headers = headers
        self.connection = daemon.connect() if keep_alive else None
        self.counters = {}
        self.pids = set()
        self.scrapes = 0

    def fetch(self, path):
        reply = self.daemon.get(path, self.headers, connection=self.connection)
        assert reply.status == 200, (path, reply.status)
        if reply.headers["Content-Encoding"]:
            reply.body = gzip.decompress(reply.body)
        return reply

    def scrape(self):
        self.scrapes += 1
        for sample in Metrics(self.fetch("/metrics").text).samples:
            if "pid" in sample.labels:
                self.pids.add(sample.labels["pid"])
            elif sample.name.endswith("_total") and "workload_id" not in sample.labels:
                series = (sample.name, *sample.labels.values())
                assert sample.value >= self.counters.setdefault(series, 0), series
                self.counters[series] = sample.value

    def run(self, done):
        for document in itertools.cycle(DOCUMENTS):
            self.scrape()
            assert self.fetch(document).json()
            if done.wait(0.1):
                return


def misbehave(daemon, done):
    """A client that has the wrong password, or leaves before its reply."""
    while not done.wait(0.1):
        assert daemon.get("/metrics", basic_auth("alice", "wrong")).status == 401
        connection = daemon.connect()
        connection.request("GET", "/api/v1/snapshot", headers=daemon.headers)
        connection.close()


def unharmed_sources(daemon):
    return SOURCES - set(re.findall(r"fault: (\S+)", daemon.log()))


def storm(daemon, switch):
    scrapers = [Scraper(daemon, {}, keep_alive=True),
                Scraper(daemon, {"Accept-Encoding": "gzip"}, keep_alive=True),
                Scraper(daemon, {"Accept": "application/openmetrics-text"}, keep_alive=False)]
    end = time.monotonic() + SECONDS
    done = threading.Event()

    def is_over():
        daemon.process.send_signal(signal.SIGHUP)
        return any(client.done() for client in clients) or (
            time.monotonic() > end and not unharmed_sources(daemon)
            and all(len(scraper.pids) > 20 for scraper in scrapers))

    switch.touch()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        clients = [*(pool.submit(scraper.run, done) for scraper in scrapers),
                   pool.submit(misbehave, daemon, done)]
        try:
            wait_for(is_over, "a fault in every source", timeout=SECONDS + PATIENCE, interval=0.3)
        finally:
            done.set()
            print("sources without a fault:", unharmed_sources(daemon))
    switch.unlink()

    for client in clients:
        client.result()
    print(sum(scraper.scrapes for scraper in scrapers), "scrapes,",
          daemon.log().count("fault: "), "faults")


def open_files(pid):
    """Counts the process's descriptors by what they lead to. All sockets count as one thing."""
    found = collections.Counter()
    for link in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[re.sub(r"\[\d+\]", "", os.readlink(link))] += 1
    return found


def unrest(daemon):
    """The collectors that are down, and the processes other than the node's steady one."""
    snapshot = daemon.json("/api/v1/snapshot")
    collectors = [*snapshot["collectors"],
                  *(each for gpu in snapshot["gpus"] for each in gpu["collectors"])]
    return [*(each for each in collectors if each["up"] == 0),
            *({each["pid"] for each in snapshot["processes"]} ^ {100})]


def wait_for_none(find, what):
    """Waits until find() returns nothing, or fails with the least that it returned."""
    results = []

    def is_none():
        results.append(find())
        return not results[-1]

    try:
        wait_for(is_none, what, interval=0.1)
    except TimeoutError:
        pytest.fail(f"{what}: {min(results, key=len)}")


def leaked(before, after):
    """The host's and the GPU's thread may each keep a device's attribute, from its first use."""
    return {name: count for name, count in (after - before).items()
            if count > 2 or not re.search(r"/(pci/devices|device)/", name)}


def heap_growth(daemon, pid):
    """From the second third of the run to the last. In the first, buffers reach their size."""
    sizes = [int(size) for size in re.findall(rf"heap: {pid} (\d+)", daemon.log())]
    third = len(sizes) // 3
    return statistics.median(sizes[-third:]) - statistics.median(sizes[third:-third])


def test_descriptors_and_memory_stay_flat_and_every_reply_parses(tmp_path):
    authority = Identity(tmp_path, "ca")
    Identity(tmp_path, "server", authority, SERVER)
    (tmp_path / "web.yml").write_text(json.dumps({
        "tls_server_config": {"cert_file": "server.crt", "key_file": "server.key"},
        "basic_auth_users": {"alice": bcrypt("secret")}}))

    with Daemon(*FAST, "--web.config.file=web.yml", cwd=tmp_path,
                program=[BUILD_DIR / "tests/soak/ailing_daemon"],
                tls=authority.client_context(), headers=basic_auth("alice", "secret")) as daemon:
        wait_for_none(lambda: unrest(daemon), "not at rest")
        before = {pid: open_files(pid) for pid in (daemon.pid, daemon.sampler_pid)}
        storm(daemon, tmp_path / "faults")

        wait_for_none(lambda: unrest(daemon), "not recovered")
        for pid, files in before.items():
            wait_for_none(lambda: leaked(files, open_files(pid)), "still open")

        (tmp_path / "leak-check").touch()
        for pid in (daemon.pid, daemon.sampler_pid):
            assert daemon.wait_for_log(rf"leaks: {pid} (\d+)")[1] == "0"
            print(f"heap of {pid}: {heap_growth(daemon, pid):+} bytes")
            assert heap_growth(daemon, pid) <= MAX_HEAP_GROWTH
