"""Processes churn, every source fails now and then, and several clients scrape all the while.

WG_SOAK_SECONDS makes it longer. CI runs it under AddressSanitizer.
"""

import concurrent.futures
import gzip
import itertools
import json
import math
import os
import re
import signal
import statistics
import threading
import time

import psutil

from harness import BUILD_DIR, PATIENCE, Daemon, Metrics, wait_for
from harness.certificates import SERVER, Identity, basic_auth, bcrypt
from harness.routes import DOCUMENTS

SECONDS = float(os.environ.get("WG_SOAK_SECONDS", 17))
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
                assert sample.value >= self.counters.get(series, 0), series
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


def descriptors_at_rest(daemon):
    """Of both processes. None unless every collector is up and the node has its one process."""
    count = sum(psutil.Process(pid).num_fds() for pid in (daemon.pid, daemon.sampler_pid))
    metrics = daemon.metrics()
    pids = {sample.labels["pid"] for sample in metrics.select("wavegauge_process_queues")}
    all_up = all(sample.value == 1 for sample in metrics.select("wavegauge_collector_up"))
    return count if all_up and pids == {"100"} else None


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
        # Some files are first opened, and then kept, when a GPU is first used.
        wait_for(lambda: daemon.metrics().select("wavegauge_process_queues", pid="400"), "churn")
        before = statistics.median_high(
            wait_for(lambda: descriptors_at_rest(daemon), "the node to rest") for _ in range(15))
        storm(daemon, tmp_path / "faults")

        wait_for(lambda: descriptors_at_rest(daemon), "every collector to recover")
        wait_for(lambda: (descriptors_at_rest(daemon) or math.inf) <= before,
                 f"the descriptors to be {before} again")

        (tmp_path / "leak-check").touch()
        for pid in (daemon.pid, daemon.sampler_pid):
            assert daemon.wait_for_log(rf"leaks: {pid} (\d+)")[1] == "0"
            print(f"heap of {pid}: {heap_growth(daemon, pid):+} bytes")
            assert heap_growth(daemon, pid) <= MAX_HEAP_GROWTH
