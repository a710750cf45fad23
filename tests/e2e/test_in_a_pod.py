"""What the daemon needs where no systemd looks after it: a user, open probes, and renewals."""

import json
import os
import pathlib
import pwd
import shutil
import tempfile

import psutil
import pytest

from harness import WAVEGAUGE, run, run_wavegauge, unavailable, wait_for
from harness.certificates import SERVER, Identity, basic_auth, bcrypt
from harness.routes import EVERY_PATH

STRANGER = 54321  # in no user database
PROBES = {"/-/healthy", "/-/ready"}
TLS = {"cert_file": "server.crt", "key_file": "server.key"}
DAC_READ_SEARCH, SYS_PTRACE, SYSLOG = 1 << 2, 1 << 19, 1 << 34


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        unavailable("changing the user needs root")


class Secret:
    """A directory that is renewed as the kubelet does it: each file is a link through ..data."""

    def __init__(self, directory):
        self.directory = directory
        self.ca = Identity(directory, "ca")
        self.flag = f"--web.config.file={directory}/web.yml"
        self.renew("first")
        for name in ("web.yml", *TLS.values()):
            (directory / name).symlink_to(f"..data/{name}")

    def renew(self, password, key_mode=0o644):
        old = list(self.directory.glob("..version*"))
        new = self.directory / f"..version-{password}"
        new.mkdir()
        self.server = Identity(new, "server", self.ca, SERVER)
        (new / "web.yml").write_text(json.dumps({
            "tls_server_config": TLS, "basic_auth_users": {"alice": bcrypt(password)}}))
        self.server.key_file.chmod(key_mode)
        (self.directory / "..next").symlink_to(new.name)
        (self.directory / "..next").replace(self.directory / "..data")
        for version in old:
            shutil.rmtree(version)


@pytest.fixture
def secret():
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as directory:  # pytest's own are closed to other users
        os.chmod(directory, 0o755)
        yield Secret(pathlib.Path(directory))
    os.umask(umask)


@pytest.fixture
def serve(secret, start_daemon):
    return lambda *flags: start_daemon("--demo", secret.flag, *flags,
                                       tls=secret.ca.client_context(),
                                       headers=basic_auth("alice", "first"))


def status_of(pid):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.split() for key, value in (line.split(":", 1) for line in lines)}


def wait_until_presented(daemon, identity):
    def is_presented():
        connection = daemon.connect()
        connection.connect()
        with connection.sock as session:
            return session.getpeercert(binary_form=True) == identity.der

    wait_for(is_presented, "the certificate", interval=0.2)


@pytest.mark.parametrize("user", ["nobody", "65534", str(STRANGER)])
def test_both_processes_leave_root_and_only_the_sampler_keeps_capabilities(as_root, start_daemon,
                                                                           user):
    uid = gid = STRANGER
    if user != str(STRANGER):
        uid, gid = pwd.getpwnam("nobody")[2:4]
    daemon = start_daemon("--demo", f"--user={user}", extra_groups=[0, 4])
    sampler = psutil.Process(daemon.sampler_pid)
    wanted = int(status_of("self")["CapEff"][0], 16) & (DAC_READ_SEARCH | SYS_PTRACE | SYSLOG)

    for pid, capabilities in ((daemon.pid, 0), (sampler.pid, wanted)):
        status = status_of(pid)
        assert status["Uid"] == [str(uid)] * 4 and status["Gid"] == [str(gid)] * 4
        assert set(status["Groups"]) <= {str(gid)}
        assert [int(status[key][0], 16) for key in ("CapEff", "CapPrm", "CapBnd")] == \
            [capabilities] * 3
    assert (int(status_of(sampler.pid)["Seccomp_filters"][0])
            == int(status_of("self")["Seccomp_filters"][0]) + 1)
    assert daemon.metrics().value("wavegauge_gpus") == 8
    assert daemon.stop() == 0
    assert not sampler.is_running()


@pytest.mark.parametrize("user", ["no-such-user", "-1", "4294967295", "12x"])
def test_an_unknown_user_stops_the_start(user):
    result = run_wavegauge("--demo", "--web.listen-address=127.0.0.1:0", f"--user={user}",
                           check=False)
    assert result.returncode == 1 and f"there is no user {user}" in result.stderr


def test_a_user_that_cannot_be_become_stops_the_start(as_root):
    result = run("setpriv", "--bounding-set=-setuid", WAVEGAUGE, "--demo", f"--user={STRANGER}",
                 "--web.listen-address=127.0.0.1:0", check=False)
    assert result.returncode == 1 and "needs a start as root" in result.stderr


def test_open_probes_open_nothing_else(serve):
    daemon = serve("--web.open-probes")
    daemon.headers = {}
    near_misses = ["/-/ready/", "/-/readyx", "/-/ready/../../metrics", "/metrics?/-/ready", "/-/"]
    statuses = {path: daemon.get(path).status for path in [*EVERY_PATH, *PROBES, *near_misses]}
    assert statuses == {path: 200 if path in PROBES else 401 for path in statuses}

    connection = daemon.connect()
    assert [daemon.get(path, connection=connection).status
            for path in ("/-/ready", "/metrics")] == [200, 401]


def test_a_swapped_secret_takes_effect_without_a_signal_or_a_privilege(as_root, secret, serve):
    daemon = serve(f"--user={STRANGER}")
    for old, new in (("first", "second"), ("second", "third")):
        secret.renew(new)
        wait_until_presented(daemon, secret.server)
        assert daemon.get("/metrics", basic_auth("alice", new)).status == 200
        assert daemon.get("/metrics", basic_auth("alice", old)).status == 401
    daemon.wait_for_log("(?s)reloaded.*reloaded")
    assert daemon.log().count("reloaded") == 2 and "renewal" not in daemon.log()


def test_a_renewal_in_place_that_pauses_half_way_takes_effect_at_its_end(secret, serve, tmp_path):
    daemon = serve()
    renewed = Identity(tmp_path, "server", secret.ca, SERVER)

    shutil.copyfile(renewed.cert_file, secret.server.cert_file)
    daemon.wait_for_log("the old settings stay: cert_file and key_file")
    wait_until_presented(daemon, secret.server)
    shutil.copyfile(renewed.key_file, secret.server.key_file)
    wait_until_presented(daemon, renewed)
    assert daemon.log().count("the old settings stay") == 1


def test_a_key_of_roots_works_at_the_start_and_is_renewed_once_it_is_readable(as_root, secret,
                                                                              serve):
    secret.server.key_file.chmod(0o600)
    daemon = serve(f"--user={STRANGER}")
    daemon.wait_for_log(f"may not read {secret.directory}/server.key, so a renewal")

    secret.renew("second", key_mode=0o600)
    daemon.wait_for_log("the old settings stay: .*server.key: Permission denied")
    assert daemon.get("/metrics").status == 200
    os.chown(secret.server.key_file, STRANGER, -1)
    wait_until_presented(daemon, secret.server)
