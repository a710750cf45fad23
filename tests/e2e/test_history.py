"""The real daemon's memory of its boards, on a made-up tree that is killed and rebooted."""

import contextlib
import fcntl
import gzip
import json
import os
import pathlib
import shutil
import signal
import socket
import sqlite3
import tempfile
import uuid

import pytest

from harness import SOURCE_DIR, Daemon, run_wavegauge, unavailable, wait_for
from harness.cards import add_card, add_partitions, write_files
from harness.openapi import check_reply

GPU = "0000:03:00.0"


class Node:
    def __init__(self, directory):
        self.root, self.state, self.socket = (directory / name for name in ("root", "state", "s"))
        add_card(self.root, {
            "product_name": "Made-up GPU", "product_number": "102-TEST", "gpu_busy_percent": 0,
            "vbios_version": "113-TEST", "fw_version/smc_fw_version": "0x00557f00"})
        add_partitions(self.root, 1)
        write_files(self.root, {"etc/machine-id": "1" * 32})
        self.reboot()

    def set(self, errors=0, serial="SERIAL 1"):
        write_files(self.root / "sys/bus/pci/devices" / GPU,
                    {"ras/umc_err_count": f"ue: {errors}\nce: 7", "serial_number": serial})

    def reboot(self, **values):
        write_files(self.root, {"proc/sys/kernel/random/boot_id": uuid.uuid4()})
        self.set(**values)

    def start(self, *arguments):
        return Daemon(f"--path.rootfs={self.root}", f"--path.state={self.state}",
                      f"--web.local-socket={self.socket}", "--sample.queues=50ms",
                      "--no-collector.events", *arguments)

    def command(self, *arguments, **options):
        return run_wavegauge(*arguments, f"--url=unix:{self.socket}", **options)

    def clear_as(self, uid):
        """The kernel notes who connected, whoever we are afterwards."""
        with socket.socket(socket.AF_UNIX) as client:
            os.seteuid(uid)
            try:
                client.connect(str(self.socket))
            finally:
                os.seteuid(0)
            client.sendall(f"POST /api/v1/boards/{GPU} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            return client.recv(100)

    def troubles_after_a_start(self):
        with self.start() as daemon:
            return troubles(daemon)

    def saved_incidents(self):
        with contextlib.closing(sqlite3.connect(self.state / "store.db")) as store:
            return [incident for (board,) in store.execute("SELECT json FROM boards")
                    for incident in json.loads(board)["incidents"]]


@pytest.fixture
def node():
    """Other users may enter its directory."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Node(pathlib.Path(directory))


def troubles(daemon):
    """The findings that count for the verdict, by name, once the daemon has made up its mind."""
    def settled():
        found = {each["finding"]: each for each in daemon.json("/api/v1/findings")["findings"]
                 if each["level"] != "info"}
        return "starting" not in found and [found]

    return wait_for(settled, "a verdict")[0]


def need_root():
    if os.geteuid() != 0:
        unavailable("this needs root")


def test_a_board_that_fails_again_stays_out_until_it_is_cleared_or_replaced(node):
    need_root()
    node.set(errors=2)
    with node.start() as daemon:
        assert set(troubles(daemon)) == {"ecc_uncorrectable"}
        wait_for(node.saved_incidents, "the incident on the disk")
        daemon.process.kill()
        daemon.process.wait()
    assert set(node.troubles_after_a_start()) == {"ecc_uncorrectable"}
    node.reboot()
    assert set(node.troubles_after_a_start()) == set()
    node.reboot(errors=1)
    assert set(node.troubles_after_a_start()) == {"ecc_uncorrectable", "repeat_failure"}
    node.reboot(serial="SERIAL 2")
    assert set(node.troubles_after_a_start()) == set()

    node.reboot()
    with node.start() as daemon:
        assert set(troubles(daemon)) == {"repeat_failure"}
        assert node.command("check", check=False).returncode == 2
        assert daemon.metrics().value("wavegauge_gpu_incidents", gpu=GPU,
                                      finding="ecc_uncorrectable") == 2

        text = node.command("history", "03:00.0").stdout
        for fact in ("Made-up GPU, at " + GPU, "SERIAL 1", "102-TEST", "113-TEST", "smc 0x00557f00",
                     "has 2 uncorrectable ECC errors", "correctable_ecc_errors 7"):
            assert fact in text
        assert "SERIAL 2" not in text and "Made-up GPU, replaced" in node.command("history").stdout
        assert json.loads(node.command("history", "--format=json").stdout) == daemon.json(
            "/api/v1/boards")

        for command in "history", "clear":
            refusal = node.command(command, "SERIAL 3", check=False)
            assert refusal.returncode == 1 and "no such board" in refusal.stderr
        check_reply("/api/v1/boards", daemon.get("/api/v1/boards"))
        assert daemon.get(f"/api/v1/boards/{GPU}").status == 405
        assert daemon.get(f"/api/v1/boards/{GPU}", method="POST").status == 403
        assert node.clear_as(1000).startswith(b"HTTP/1.1 403")
        assert set(troubles(daemon)) == {"repeat_failure"}
        assert GPU in node.command("clear", "SERIAL 1").stdout
        assert set(troubles(daemon)) == set()
    assert set(node.troubles_after_a_start()) == set()
    assert [incident["cleared"] for incident in node.saved_incidents()] == [True, True]


def test_a_bad_store_is_a_warning_beside_all_else(node):
    node.troubles_after_a_start()
    node.set(errors=1)
    write_files(node.root, {"etc/machine-id": "2" * 32})
    found = node.troubles_after_a_start()
    assert set(found) == {"ecc_uncorrectable", "store_failed"}
    assert "another machine" in found["store_failed"]["summary"]

    node.reboot()
    (node.state / "store.db").write_text("not a database")
    with node.start() as daemon:
        assert set(troubles(daemon)) == {"store_failed"}
        result = node.command("check", check=False)
        assert result.returncode == 1 and f"{node.state}/store.db.damaged" in result.stdout
        assert "not be the whole history" in node.command("history").stderr


def test_a_disk_that_hangs_delays_no_start_or_scrape_and_leaves_the_verdict_open(node):
    """A lease makes every open of the file wait."""
    node.troubles_after_a_start()
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(node.state / "store.db") as leased:
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        with node.start() as daemon:
            waiting = daemon.connect()
            waiting.request("GET", "/api/v1/jobs")
            assert daemon.json("/api/v1/findings")["verdict"] != "ok"
            assert daemon.metrics().value("wavegauge_gpus") == 1
            assert daemon.stop() == 0
            assert "does not answer" in daemon.log()
            waiting.close()
    signal.signal(signal.SIGIO, handler)


@pytest.mark.parametrize("content, is_given", [([], True), (["another's"], False)])
def test_root_gives_its_user_only_an_empty_directory(node, content, is_given):
    need_root()
    node.state.mkdir(0o755)
    write_files(node.state, dict.fromkeys(content, ""))
    with node.start("--user=10075", "--web.local-socket=") as daemon:
        assert ("store_failed" not in troubles(daemon)) == is_given
    assert node.state.stat().st_uid == (10075 if is_given else 0)


@pytest.mark.parametrize("later_reports", [0, 1000])
def test_a_store_of_format_1_opens_whole(node, later_reports):
    """It was written on a simulated node. Later reports push its own out of the daemon's memory."""
    kept = SOURCE_DIR / "tests/stores"
    node.state.mkdir()
    shutil.copy(kept / "format-1.db", node.state / "store.db")
    expected = json.loads((kept / "format-1.json").read_text())
    with contextlib.closing(sqlite3.connect(node.state / "store.db")) as store, store:
        store.executemany("INSERT INTO reports VALUES (NULL, 0, ?, x'', ?)",
                          [(b"slurm\0later\0", gzip.compress(b"{}"))] * later_reports)

    with node.start() as daemon:
        assert "store_failed" not in troubles(daemon)
        assert daemon.json("/api/v1/boards")["boards"][:-1] == expected["boards"]
        assert daemon.json("/api/v1/jobs")["jobs"] == ([{}] * later_reports or expected["jobs"])
        for report in expected["jobs"]:
            assert daemon.json(f"/api/v1/jobs/slurm/{report['workload_id']}") == report
        assert daemon.get("/api/v1/jobs/slurm/1").status == 404
        assert "slurm 9001" in node.command("job", "9001").stdout
