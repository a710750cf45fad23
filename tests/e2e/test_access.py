"""Who is answered, on the port and on the local socket, and whose jobs each client sees."""

import concurrent.futures
import ctypes
import http.client
import json
import os
import pathlib
import platform
import socket
import tempfile

import pytest

from harness import PATIENCE, WAVEGAUGE, Daemon, require_tool, run, run_wavegauge
from harness import unavailable, wait_for
from harness.certificates import CLIENT, SERVER, Identity, basic_auth, bcrypt
from harness.routes import DOCUMENTS, EVERY_PATH, PROBES
from harness.stand_in import StandIn

DEMO = "--demo.scenario=spx-idle"
ALICE, BOB, NOBODY = 1234, 1235, 65534
JOBS = {ALICE: "alices-job", BOB: "bobs-job"}
SETRESUID = {"x86_64": 117, "aarch64": 147}


@pytest.fixture
def path():
    """In a directory that every user may enter."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield pathlib.Path(directory) / "api.sock"


@pytest.fixture
def node(path):
    """The flags of an idle node on which Alice and Bob each have an allocation."""
    directory = path.parent / "allocations"
    directory.mkdir(mode=0o755)
    for uid, job in JOBS.items():
        (directory / f"{job}.json").write_text(json.dumps({
            "version": 1, "workload_kind": "slurm", "workload_id": job, "uid": uid,
            "devices": ["0000:05:00.0"]}))
        (directory / f"{job}.json").chmod(0o644)
    return DEMO, f"--path.allocations={directory}", f"--web.local-socket={path}"


def connect(target, uid=None, source="127.0.0.1"):
    """`target` is a socket file or a daemon. The bare system call changes one thread's user."""
    def in_thread():
        if uid:
            assert ctypes.CDLL(None).syscall(SETRESUID[platform.machine()], uid, uid, uid) == 0
        connection = http.client.HTTPConnection("localhost")
        if isinstance(target, Daemon):
            connection.sock = socket.create_connection(("127.0.0.1", target.port), PATIENCE,
                                                       (source, 0))
        else:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(target))
            connection.sock.settimeout(PATIENCE)
        return connection

    if uid and os.geteuid() != 0:
        unavailable("acting as another user needs root")
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(in_thread).result()


def jobs_seen(daemon, connection):
    """The users whose job is named by any route."""
    replies = {each: daemon.get(each, connection=connection) for each in ["/metrics", *DOCUMENTS]}
    assert {reply.status for reply in replies.values()} == {200}

    seen = {uid for uid, job in JOBS.items() if any(job in each.text for each in replies.values())}
    assert replies["/api/v1/snapshot"].json()["own_jobs_only"] == (seen != set(JOBS))
    for uid, job in JOBS.items():
        report = daemon.get(f"/api/v1/jobs/slurm/{job}", connection=connection)
        assert report.status == (200 if uid in seen else 404)
        assert (job in replies["/metrics"].text) == (uid in seen)
    return seen


def wait_for_jobs(daemon, path):
    wait_for(lambda: all(job in daemon.get("/api/v1/jobs", connection=connect(path)).text
                         for job in JOBS.values()), "both jobs")


@pytest.mark.parametrize("config, flags", [
    ("", []),
    ("basic_auth_users: {alice: HASH}", []),
    ("tls_server_config: {cert_file: server.crt, key_file: server.key, client_ca_file: ca.crt, "
     "client_auth_type: RequireAndVerifyClientCert}", []),
    ("", ["--web.disable-api", "--web.allow=127.0.0.9"]),
])
def test_on_the_socket_each_user_has_her_own_jobs(node, path, tmp_path, config, flags):
    Identity(tmp_path, "server", Identity(tmp_path, "ca"), SERVER)
    (tmp_path / "web.yml").write_text(config.replace("HASH", bcrypt("secret")))

    with Daemon(*node, f"--web.config.file={tmp_path}/web.yml", *flags, ready=False) as daemon:
        wait_for_jobs(daemon, path)
        assert jobs_seen(daemon, connect(path)) == {ALICE, BOB}
        assert jobs_seen(daemon, connect(path, ALICE)) == {ALICE}
        assert jobs_seen(daemon, connect(path, NOBODY)) == set()
    assert not path.exists()


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::ffff:127.0.0.1]:0"])
def test_on_loopback_a_user_loses_the_others_jobs_once_they_are_private(node, path, listen):
    with Daemon(*node, "--web.allow=127.0.0.0/8", listen=[listen]) as daemon:
        wait_for_jobs(daemon, path)
        alice = connect(daemon, ALICE)
        assert jobs_seen(daemon, alice) == {ALICE, BOB}

        (path.parent / "allocations/private").touch()
        wait_for(lambda: JOBS[BOB] not in daemon.get("/metrics", connection=alice).text, "privacy")
        assert jobs_seen(daemon, alice) == {ALICE}
        assert jobs_seen(daemon, connect(daemon, BOB, "127.0.0.2")) == {BOB}
        assert jobs_seen(daemon, connect(daemon)) == {ALICE, BOB}
        daemon.wait_for_log("jobs are private")


def test_a_password_opens_private_jobs_from_any_address(node, path, tmp_path):
    (path.parent / "allocations/private").touch()
    (tmp_path / "web.yml").write_text(f"basic_auth_users: {{prometheus: {bcrypt('secret')}}}")
    with Daemon(*node, f"--web.config.file={tmp_path}/web.yml", "--web.allow=127.0.0.9",
                headers=basic_auth("prometheus", "secret")) as daemon:
        wait_for_jobs(daemon, path)
        assert jobs_seen(daemon, connect(daemon, NOBODY)) == {ALICE, BOB}


@pytest.mark.parametrize("options, is_private", [
    ("rw,relatime", False), ("rw,hidepid=2", True), ("rw,gid=27,hidepid=invisible", True)])
def test_hidepid_makes_jobs_private(start_daemon, tmp_path, options, is_private):
    (tmp_path / "proc/1").mkdir(parents=True)
    (tmp_path / "proc/1/mounts").write_text(
        f"proc /proc proc rw 0 0\nproc /proc proc {options} 0 0\n"
        "proc /srv/jail/proc proc rw,hidepid=2 0 0\n")
    daemon = start_daemon(f"--path.rootfs={tmp_path}")
    assert daemon.get("/metrics").status == 200
    assert daemon.stop() == 0
    assert ("jobs are private, since /proc" in daemon.log()) == is_private


def test_an_address_outside_the_list_gets_only_the_probes(start_daemon):
    daemon = start_daemon(DEMO, "--web.allow=127.0.1.0/24", "--web.allow=127.0.0.7")
    for each in EVERY_PATH:
        reply = daemon.get(each, {"X-Forwarded-For": "127.0.0.7"})
        assert reply.status == (200 if each in PROBES else 403)
        assert each in PROBES or "--web.allow" in reply.json()["error"]
    for source in "127.0.1.200", "127.0.0.7":
        assert daemon.get("/metrics", connection=connect(daemon, source=source)).status == 200


@pytest.mark.parametrize("policy, status", [("RequireAnyClientCert", 403),
                                            ("VerifyClientCertIfGiven", 403),
                                            ("RequireAndVerifyClientCert", 200)])
def test_only_a_certificate_that_is_demanded_and_verified_lifts_the_list(tmp_path, policy, status):
    authority = Identity(tmp_path, "ca")
    Identity(tmp_path, "server", authority, SERVER)
    (tmp_path / "web.yml").write_text(f"""tls_server_config: {{cert_file: server.crt,
        key_file: server.key, client_ca_file: ca.crt, client_auth_type: {policy}}}""")
    with Daemon(DEMO, f"--web.config.file={tmp_path}/web.yml", "--web.allow=127.0.0.9",
                tls=authority.client_context(Identity(tmp_path, "a", authority, CLIENT)),
                ready=False) as daemon:
        assert daemon.get("/metrics").status == status


def test_another_machine_needs_a_private_address_and_for_private_jobs_a_list(node, path):
    """Both machines are network namespaces of the test's own, joined to nothing else."""
    script = """
        mount -t tmpfs none /run; ip link set lo up; ip netns add far
        ip link add name here type veth peer name there netns far
        for net in 10.9.0. 192.0.2.; do
            ip address add ${net}1/24 dev here; ip -n far address add ${net}2/24 dev there
        done
        for net in fd09:: 2001:db8::; do
            ip address add ${net}1/64 dev here nodad
            ip -n far address add ${net}2/64 dev there nodad
        done
        ip link set here up; ip -n far link set there up
        serve() {
            "$0" "$@" & daemon=$!
            for _ in $(seq 600); do
                curl -s 127.0.0.1:10075/metrics | grep -q bobs-job && break; sleep .05
            done
            for host in 10.9.0.1 [fd09::1] 192.0.2.1 [2001:db8::1]; do
                ip netns exec far curl -gs $host:10075/api/v1/workloads |
                    grep -o -m1 'web.allow\\|bobs-job\\|"workloads":\\[\\]' | head -n1
            done
            kill $daemon; wait $daemon
        }
        serve "$@"
        touch "$PRIVATE"
        serve "$@"
        serve "$@" --web.allow=127.0.0.1,192.0.2.2,2001:db8::/64"""
    if os.geteuid() != 0:
        unavailable("namespaces need root")
    require_tool("curl")
    answers = run("unshare", "--mount", "--net", "--pid", "--kill-child", "--mount-proc",
                  "sh", "-efc", script, WAVEGAUGE, *node,
                  env={"PATH": os.environ["PATH"], "PRIVATE": f"{path.parent}/allocations/private"})
    refused, everything, no_job = "web.allow", "bobs-job", '"workloads":[]'
    assert answers.stdout.split() == [everything, everything, refused, refused,
                                      no_job, no_job, refused, refused,
                                      refused, refused, everything, everything]


def test_the_socket_is_served_while_the_port_is_taken_and_the_port_once_it_is_free(path):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        with Daemon(DEMO, f"--web.local-socket={path}", ready=False,
                    listen=["127.0.0.1:0", f"127.0.0.1:{port}"]) as daemon:
            assert f"127.0.0.1:{port}: Address already in use" in daemon.log()
            assert daemon.get("/api/v1/findings", connection=connect(path)).status == 200

            squatter.close()
            daemon.wait_for_log(f"listening on 127.0.0.1:{port}")
            daemon.port = port
            assert daemon.get("/metrics").status == 200


def test_the_daemon_replaces_an_abandoned_socket_and_nothing_else(path):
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


def test_top_says_that_it_shows_only_the_users_jobs():
    with StandIn({**json.loads(run_wavegauge("dump", DEMO, "--format=json").stdout),
                  "own_jobs_only": True}) as server:
        screen = run_wavegauge("top", "--url", server.url).stdout
    assert "your jobs only" in screen and "No process of yours" in screen


@pytest.mark.parametrize("job", [[], ["bobs-job"]])
def test_job_does_not_deny_the_jobs_that_are_hidden_from_it(job):
    with StandIn({"jobs": []}) as server:
        result = run_wavegauge("job", *job, "--url", server.url, check=False)
    assert "users' jobs may be hidden" in result.stdout + result.stderr
