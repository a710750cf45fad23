"""TLS, client certificates and passwords."""

import concurrent.futures
import contextlib
import http.client
import json
import re
import select
import shutil
import signal
import socket
import ssl
import time
import types

import psutil
import pytest

from harness import SOURCE_DIR, run_wavegauge, wait_for
from harness.certificates import CLIENT, SERVER, Identity, basic_auth, bcrypt
from harness.routes import EVERY_PATH

PASSWORD = "pass: wörd"
ALICE = basic_auth("alice", PASSWORD)
USERS = {"alice": bcrypt(PASSWORD), "bob": bcrypt("other")}
TLS = {"cert_file": "server.crt", "key_file": "server.key"}
MUTUAL = {**TLS, "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}
REFUSED = (ssl.SSLError, ConnectionError)


@pytest.fixture
def site(tmp_path, start_daemon):
    """A directory with an authority, a server's and a client's keys, and room for web.yml."""
    ca = Identity(tmp_path, "ca")
    file = tmp_path / "web.yml"

    def write(**settings):
        file.write_text(json.dumps(settings))

    def start(**options):
        return start_daemon("--demo", f"--web.config.file={file}", **options)

    def issue(name, purpose=CLIENT, issuer=ca, **options):
        return Identity(tmp_path, name, issuer, purpose, **options)

    return types.SimpleNamespace(ca=ca, file=file, write=write, start=start, issue=issue,
                                 server=issue("server", SERVER), client=issue("client"))


def reload(daemon):
    """Returns the line that tells the outcome."""
    def outcomes():
        return [line for line in daemon.log().splitlines() if "reload" in line]

    before = len(outcomes())
    daemon.process.send_signal(signal.SIGHUP)
    return wait_for(lambda: outcomes()[before:], "the reload", interval=0.005)[0]


def presented_certificate(daemon):
    connection = daemon.connect()
    connection.connect()
    with connection.sock as session:
        return session.getpeercert(binary_form=True)


def test_prometheus_scrapes_only_with_both_password_and_certificate(site, start_prometheus):
    site.write(tls_server_config=MUTUAL, basic_auth_users=USERS)
    daemon = site.start(tls=site.ca.client_context(site.client), headers=ALICE)

    def job(name, password=PASSWORD, identity=site.client):
        keys = identity and {"cert_file": identity.cert_file, "key_file": identity.key_file}
        return {"job_name": name, "scheme": "https", "scrape_interval": "2s",
                "static_configs": [{"targets": [daemon.address]}],
                "basic_auth": {"username": "alice", "password": password},
                "tls_config": {"ca_file": site.ca.cert_file, **(keys or {})}}

    prometheus = start_prometheus(config={"scrape_configs": [
        job("good"), job("no password", password="wrong"), job("no certificate", identity=None)]})
    prometheus.wait_for("count(up) == 3")
    assert prometheus.wait_for('wavegauge_gpus{job="good"}')[0].value == 8
    assert not prometheus.query('up{job!="good"} == 1')


def client_hello():
    outgoing = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), outgoing).do_handshake()
    return outgoing.read()


@pytest.mark.parametrize("length", [3, 50, None], ids=["header", "half-hello", "whole-hello"])
def test_a_handshake_that_stalls_lets_the_server_sleep(site, length):
    site.write(tls_server_config=TLS)
    daemon = site.start(tls=site.ca.client_context())
    server = psutil.Process(daemon.pid)

    def rests():
        before = sum(server.cpu_times()[:2])
        time.sleep(0.5)
        return sum(server.cpu_times()[:2]) - before <= 0.01

    with socket.create_connection(("127.0.0.1", daemon.port)) as stalled:
        stalled.sendall(client_hello()[:length])
        assert daemon.metrics().value("wavegauge_gpus") == 8
        wait_for(rests, "the server to rest while the connection is open", timeout=6)


def test_every_route_refuses_a_missing_or_wrong_password(site):
    site.write(basic_auth_users=USERS)
    daemon = site.start(headers=ALICE)
    assert {daemon.get(path).status for path in EVERY_PATH} == {200}

    daemon.headers = {}
    wrong = [{}, basic_auth("alice", ""), basic_auth("alice", PASSWORD + "x"),
             basic_auth("alice", "x" * 600), basic_auth("bob", PASSWORD),
             basic_auth("nobody", PASSWORD), basic_auth("", PASSWORD),
             basic_auth("alice", USERS["alice"]),
             {"Authorization": "Basic !"}, {"Authorization": "Bearer x"}]
    connection = daemon.connect()
    for path in [*EVERY_PATH, "/api/v1/gpus/0000:05:00.0", "/nope"]:
        for headers in wrong:
            assert daemon.get("/-/ready", ALICE, connection=connection).status == 200
            reply = daemon.get(path, headers, connection=connection)
            assert reply.status == 401, (path, headers)
            assert reply.headers["WWW-Authenticate"].startswith("Basic ")
            assert list(reply.json()) == ["error"]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_every_route_refuses_a_missing_or_wrong_certificate(site, version):
    def context(identity):
        made = site.ca.client_context(identity)
        made.maximum_version = version
        return made

    site.write(tls_server_config=MUTUAL)
    daemon = site.start(tls=context(site.client))
    daemon.tls = context(site.issue("nested", issuer=site.issue("intermediate", purpose=None)))
    assert {daemon.get(path).status for path in EVERY_PATH} == {200}

    other_directory = site.file.parent / "other"
    other_directory.mkdir()
    namesake = Identity(other_directory, "ca")
    for identity in (None, site.issue("stranger", issuer=namesake), site.issue("old", days=-1),
                     site.server, site.issue("unauthorised", issuer=site.client)):
        daemon.tls = context(identity)
        for path in EVERY_PATH:
            with pytest.raises(REFUSED):
                daemon.get(path)


@pytest.mark.parametrize("settings, admitted", [
    ({**TLS, "client_auth_type": "RequestClientCert"}, {"none", "client", "stranger"}),
    ({**TLS, "client_auth_type": "RequireAnyClientCert"}, {"client", "stranger"}),
    ({**TLS, "client_auth_type": "RequireClientCert"}, {"client", "stranger"}),
    ({**MUTUAL, "client_auth_type": "RequireAnyClientCert"}, {"client", "stranger"}),
    ({**TLS, "client_auth_type": "VerifyClientCertIfGiven"}, {"none"}),
    ({**MUTUAL, "client_auth_type": "VerifyClientCertIfGiven"}, {"none", "client"}),
    ({**MUTUAL, "client_allowed_sans": ["other", "client", "stranger"]}, {"client"}),
    ({**MUTUAL, "client_allowed_sans": ["127.0.0.1"]}, {"client"}),
    ({**MUTUAL, "client_allowed_sans": ["clien", "clients", "127.0.0.2", "::1"]}, set()),
])
def test_each_client_policy_admits_whom_it_should(site, settings, admitted):
    site.write(tls_server_config=settings)
    daemon = site.start(ready=False)

    def is_admitted(identity):
        daemon.tls = site.ca.client_context(identity)
        try:
            return daemon.get("/").status == 200
        except REFUSED:
            return False

    clients = {"none": None, "client": site.client, "stranger": site.issue("stranger", issuer=None)}
    assert {name for name, identity in clients.items() if is_admitted(identity)} == admitted


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("settings, spoken", [
    ({}, ["TLSv1_2", "TLSv1_3"]),
    ({"min_version": "TLS13"}, ["TLSv1_3"]),
    ({"max_version": "TLS12"}, ["TLSv1_2"]),
])
def test_only_the_configured_versions_are_spoken(site, settings, spoken):
    site.issue("server", SERVER, use_rsa=True)
    site.write(tls_server_config={**TLS, **settings})
    daemon = site.start(tls=site.ca.client_context())

    def speaks(version, ciphers="ALL"):
        daemon.tls = site.ca.client_context()
        daemon.tls.set_ciphers(f"{ciphers}:@SECLEVEL=0")
        daemon.tls.minimum_version = daemon.tls.maximum_version = ssl.TLSVersion[version]
        try:
            return daemon.get("/").status == 200
        except REFUSED:
            return False

    assert list(filter(speaks, ["TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3"])) == spoken
    assert not speaks("TLSv1_2", "AES128-GCM-SHA256:ECDHE-RSA-AES128-SHA")

    daemon.tls = None
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        daemon.get("/metrics")


def test_slow_checks_hold_up_neither_a_known_password_nor_the_stop(site):
    # A check at this cost takes hours, so whatever answers did not wait for it.
    endless = USERS["alice"].replace("$04$", "$28$")
    site.write(basic_auth_users={**USERS, "slow": endless})
    daemon = site.start(headers=ALICE)

    waiting = [daemon.connect() for _ in range(33)]
    for connection in waiting:
        connection.request("GET", "/", headers=basic_auth("slow", "x"))
    (answered,) = wait_for(
        lambda: [each for each in waiting if select.select([each.sock], [], [], 0)[0]], "a refusal")
    assert answered.getresponse().status == 429
    assert psutil.Process(daemon.pid).num_threads() == 3  # the loop, the log, and one check

    assert daemon.metrics().value("wavegauge_gpus") == 8
    assert daemon.stop() == 0


def test_checks_that_overlap_each_get_their_own_verdict(site):
    site.write(basic_auth_users={f"user{i}": bcrypt(f"password{i}") for i in range(40)})
    daemon = site.start(ready=False)

    def status(i):
        abandoned = daemon.connect()
        abandoned.request("GET", "/", headers=basic_auth("user0", "gone"))
        abandoned.close()
        return daemon.get("/", basic_auth(f"user{i}", f"password{i - i % 2}")).status

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(status, range(40))) == [200, 401] * 20


def test_reload_takes_new_settings_also_for_open_connections(site):
    site.write(tls_server_config=MUTUAL, basic_auth_users=USERS)
    daemon = site.start(tls=site.ca.client_context(site.client), headers=ALICE)
    kept = daemon.connect()
    assert daemon.get("/", connection=kept).status == 200

    renewed = site.issue("server", SERVER)
    site.write(tls_server_config=MUTUAL, basic_auth_users={"alice": bcrypt("new")})
    assert "reloaded" in reload(daemon)
    assert presented_certificate(daemon) == renewed.der
    assert daemon.get("/", connection=kept).status == 401
    assert daemon.get("/", basic_auth("alice", "new"), connection=kept).status == 200

    site.write(tls_server_config={**MUTUAL, "client_allowed_sans": ["another"]},
               basic_auth_users=USERS)
    assert "reloaded" in reload(daemon)
    assert daemon.get("/", connection=kept).status == 403


def test_a_bad_reload_keeps_the_old_settings_and_says_why(site):
    site.write(tls_server_config=TLS, basic_auth_users=USERS)
    daemon = site.start(tls=site.ca.client_context(), headers=ALICE)

    for settings, cause in [
        ({"tls_server_config": TLS, "basic_auth_user": USERS}, "basic_auth_user: no such key"),
        ({"tls_server_config": {**TLS, "key_file": "client.key"}}, "key_file"),
        ({"tls_server_config": {**TLS, "cert_file": "gone.crt"}}, "gone.crt: No such file"),
        ({}, "needs a restart"),
    ]:
        site.write(**settings)
        outcome = reload(daemon)
        assert "the old settings stay" in outcome and cause in outcome
        assert presented_certificate(daemon) == site.server.der
        assert daemon.get("/").status == 200
        assert daemon.get("/", basic_auth("alice", "wrong")).status == 401


@pytest.mark.parametrize("last_lines", [
    [f"basic_auth_users:\n  alice: {USERS['alice']}\n"],
    ["  client_auth_type: RequireAndVerifyClientCert\n", "  client_ca_file: ca.crt\n",
     "  client_allowed_sans:\n    - client\n"],
], ids=["password", "certificate"])
def test_a_reload_of_a_half_written_file_does_not_open_the_door(site, last_lines):
    text = "".join(["tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n",
                    *last_lines])
    site.file.write_text(text)
    daemon = site.start(tls=site.ca.client_context(site.issue("other")), ready=False)

    for end in [cut.start() for cut in re.finditer(r"(?m)^|[: ]\b|$", text)]:
        site.file.write_text(text[:end])
        reload(daemon)
        with contextlib.suppress(*REFUSED):
            assert daemon.get("/").status == 401, text[:end]


@pytest.mark.parametrize("content", ["", "basic_auth_users:\n#  alice: x\n"])
def test_a_file_that_protects_nothing_is_pointed_out(site, content):
    site.file.write_text(content)
    assert "protects nothing: it sets neither TLS nor a password" in site.start(ready=False).log()


def test_the_shipped_example_works_as_windows_would_save_it(site):
    shutil.copy(SOURCE_DIR / "systemd/examples/web.yml", site.file)
    for file in (site.file, site.server.cert_file, site.server.key_file):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    daemon = site.start(tls=site.ca.client_context(site.issue("prometheus.example.org")),
                        headers=basic_auth("prometheus", "change me"), cwd="/")
    assert daemon.get("/metrics").headers["Strict-Transport-Security"] == "max-age=31536000"


def test_keys_may_be_inline_and_headers_replace_ours(site):
    inline = {"cert": site.server.chain.decode(), "key": site.server.key_file.read_text()}
    policy = {"Content-Security-Policy": "default-src 'none'"}
    site.write(tls_server_config=inline, http_server_config={"headers": policy})

    reply = site.start(tls=site.ca.client_context()).get("/")
    assert reply.headers.get_all("Content-Security-Policy") == ["default-src 'none'"]


@pytest.mark.parametrize("settings, cause", [
    (None, "No such file"),
    ({**TLS, "cipher_suites": ["x"]}, "cipher_suites"),
    ({**TLS, "key_file": "."}, "key_file: cannot read"),
    ({**TLS, "cert_file": "/dev/zero"}, "File too large"),
    ({**TLS, "cert_file": "/dev/null"}, "not a PEM certificate"),
    ({**MUTUAL, "client_ca_file": "ca.key"}, "client_ca_file holds no PEM certificate"),
])
def test_a_bad_file_stops_the_start(site, settings, cause):
    if settings:
        site.write(tls_server_config=settings)
    result = run_wavegauge("--demo", "--web.listen-address=127.0.0.1:0",
                           f"--web.config.file={site.file}", check=False)
    assert result.returncode == 1
    assert str(site.file) in result.stderr and cause in result.stderr
    assert "listening" not in result.stderr
