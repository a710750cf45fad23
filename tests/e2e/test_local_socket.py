"""The local socket, and who may use it."""

import concurrent.futures
import ctypes
import http.client
import os
import pathlib
import platform
import signal
import socket
import tempfile

import pytest

from harness import PATIENCE, Daemon, run_wavegauge, unavailable
from harness.certificates import SERVER, Identity, bcrypt

DEMO = "--demo.scenario=spx-idle"
NOBODY = 65534
SETRESUID = {"x86_64": 117, "aarch64": 147}


@pytest.fixture
def path():
    """In a directory that every user may enter."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield pathlib.Path(directory) / "api.sock"


def connect(path, uid=None):
    """The bare system call changes the user of one thread alone."""
    def in_thread():
        if uid:
            assert ctypes.CDLL(None).syscall(SETRESUID[platform.machine()], uid, uid, uid) == 0
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(path))
        connection.sock.settimeout(PATIENCE)
        return connection

    if uid and os.geteuid() != 0:
        unavailable("acting as another user needs root")
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(in_thread).result()


@pytest.mark.parametrize("tls, rest, flags, open_to_all", [
    (None, "", [], True),
    ("", "", [], True),
    ("", "basic_auth_users: {alice: HASH}", [], False),
    ("client_auth_type: RequireAnyClientCert", "", [], False),
    ("client_auth_type: RequireAndVerifyClientCert, client_ca_file: ca.crt", "", [], False),
    (None, "", ["--web.disable-api"], False),
])
def test_it_gives_a_user_no_more_than_the_port_does(path, tmp_path, tls, rest, flags, open_to_all):
    Identity(tmp_path, "server", Identity(tmp_path, "ca"), SERVER)
    if tls is not None:
        rest += f"\ntls_server_config: {{cert_file: server.crt, key_file: server.key, {tls}}}"
    (tmp_path / "web.yml").write_text(rest.replace("HASH", bcrypt("secret")))

    with Daemon(DEMO, f"--web.local-socket={path}", f"--web.config.file={tmp_path}/web.yml",
                *flags, ready=False) as daemon:
        assert daemon.get("/api/v1/gpus", connection=connect(path)).status == 200
        if open_to_all:
            assert daemon.get("/api/v1/gpus", connection=connect(path, NOBODY)).status == 200
        else:
            with pytest.raises(PermissionError):
                connect(path, NOBODY)
    assert not path.exists()


def test_a_reload_that_adds_a_password_shuts_out_even_a_connected_user(path, tmp_path):
    config = tmp_path / "web.yml"
    config.write_text("")
    with Daemon(DEMO, f"--web.local-socket={path}", f"--web.config.file={config}") as daemon:
        user, root = connect(path, NOBODY), connect(path)
        assert daemon.get("/api/v1/gpus", connection=user).status == 200

        config.write_text(f"basic_auth_users: {{alice: {bcrypt('secret')}}}")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("open to root alone")

        refusal = daemon.get("/api/v1/gpus", connection=user)
        assert refusal.status == 403 and "only root" in refusal.text
        assert daemon.get("/api/v1/gpus", connection=root).status == 200
        with pytest.raises(PermissionError):
            connect(path, NOBODY)


def test_it_replaces_an_abandoned_socket_and_nothing_else(path):
    def refused():
        result = run_wavegauge(DEMO, "--web.listen-address=127.0.0.1:0",
                               f"--web.local-socket={path}", check=False)
        return result.returncode == 1 and "in the way" in result.stderr

    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))
    with Daemon(DEMO, f"--web.local-socket={path}") as daemon:
        assert refused()
        assert daemon.get("/-/healthy", connection=connect(path)).status == 200

    path.write_text("notes")
    assert refused() and path.read_text() == "notes"
