"""How the client commands reach the daemon, and what they say when they cannot."""

import gzip
import os
import pathlib
import re
import shutil
import socket
import textwrap

import psutil
import pytest

from harness import BUILD_DIR, WAVEGAUGE, Daemon, run, run_wavegauge, unavailable
from harness.certificates import CLIENT, SERVER, Identity, basic_auth, bcrypt
from harness.stand_in import StandIn

DEMO = "--demo.scenario=spx-idle"
WELL = {"verdict": "ok", "gpus_present": 8, "findings": []}

PASSWORD = "basic_auth: {username: alice, password: 'se:cret'}\n"
AUTHORITY = "ca_file: ca.crt"
IDENTITY = "cert_file: client.crt, key_file: client.key"


def check(*arguments, **options):
    return run_wavegauge("check", *arguments, check=False, **options)


def assert_one_line(cause, *arguments):
    result = check(*arguments)
    assert (result.returncode, result.stderr) == (3, "")
    assert re.fullmatch(f"UNKNOWN: [ -~]*{cause}[ -~]*\n", result.stdout)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return tmp_path_factory.mktemp("keys")


@pytest.fixture(scope="module")
def guarded(keys):
    authority, stranger = Identity(keys, "ca"), Identity(keys, "other-ca")
    Identity(keys, "server", authority, SERVER)
    Identity(keys, "intruder", stranger, CLIENT)
    client = Identity(keys, "client", authority, CLIENT)
    (keys / "password").write_text("se:cret\r\n")
    (keys / "web.yml").write_text(f"""
        tls_server_config: {{cert_file: server.crt, key_file: server.key, client_ca_file: ca.crt,
                             client_auth_type: RequireAndVerifyClientCert}}
        basic_auth_users: {{alice: {bcrypt("se:cret")}}}""")
    with Daemon(DEMO, f"--web.config.file={keys}/web.yml", f"--web.local-socket={keys}/api.sock",
                tls=authority.client_context(client),
                headers=basic_auth("alice", "se:cret")) as daemon:
        yield daemon


def config(directory, text):
    (directory / "http.yml").write_text(text)
    return f"--http.config.file={directory}/http.yml"


@pytest.mark.parametrize("text", [
    PASSWORD + f"tls_config: {{{AUTHORITY}, {IDENTITY}}}",
    PASSWORD + f"tls_config: {{{AUTHORITY}, {IDENTITY}, server_name: server, max_version: TLS12}}",
    PASSWORD + f"tls_config: {{insecure_skip_verify: true, {IDENTITY}}}",
    "basic_auth: {username: alice, password_file: password}\n"
    f"tls_config: {{{AUTHORITY}, {IDENTITY}}}",
])
def test_it_passes_tls_and_a_password(guarded, keys, text):
    assert check("--url", guarded.url, config(keys, text)).stdout.startswith("OK: 8 GPUs")


def test_certificates_may_stand_in_the_file_and_imply_https(guarded, keys):
    files = {"ca": "ca.crt", "cert": "client.crt", "key": "client.key"}
    text = PASSWORD + "tls_config:\n" + "".join(
        f"  {key}: |\n{textwrap.indent((keys / file).read_text(), '    ')}"
        for key, file in files.items())
    assert check("--url", guarded.address, config(keys, text)).returncode == 0


@pytest.mark.parametrize("text, cause", [
    (PASSWORD + f"tls_config: {{{IDENTITY}}}", "certificate of .* is not trusted"),
    (PASSWORD + f"tls_config: {{ca_file: other-ca.crt, {IDENTITY}}}", "is not trusted"),
    (PASSWORD + f"tls_config: {{{AUTHORITY}, {IDENTITY}, server_name: other}}",
     "not trusted.*other"),
    (PASSWORD + f"tls_config: {{{AUTHORITY}}}", "want a client certificate"),
    (PASSWORD + f"tls_config: {{{AUTHORITY}, max_version: TLS12}}", "want a client certificate"),
    (PASSWORD + f"tls_config: {{{AUTHORITY}, cert_file: intruder.crt, key_file: intruder.key}}",
     "not accept the client certificate"),
    (f"tls_config: {{{AUTHORITY}, cert_file: client.crt, key_file: server.key}}",
     "cannot use the client certificate"),
    (f"tls_config: {{ca_file: password, {IDENTITY}}}", "ca_file"),
    (f"tls_config: {{{AUTHORITY}, {IDENTITY}}}", "asks for a password"),
    (f"basic_auth: {{username: alice, password: x}}\ntls_config: {{{AUTHORITY}, {IDENTITY}}}",
     "does not accept the user and password"),
    ("basic_auth:\n  user: alice", "line 2: user: no such key"),
    ("basic_auth: {password: x}", "username is missing"),
    ("basic_auth: {username: a, password: x, password_file: password}", "not both"),
    ("basic_auth: {username: a, password_file: nope}", "cannot read .*/nope"),
    (PASSWORD + "bearer_token: x", "not both"),
    ("tls_config: {cert_file: client.crt}", "need each other"),
    ("oauth2: {client_id: x}", "does not implement"),
    ("basic_auth_users: {alice: x}", "a server's file"),
    ('http_headers: {A: {values: ["b\\nC: d"]}}', "more than one line"),
])
def test_wrong_credentials_are_named(guarded, keys, text, cause):
    assert_one_line(cause, "--url", guarded.url, config(keys, text))


def test_the_wrong_scheme_is_named_and_a_password_in_the_url_is_not(guarded):
    assert_one_line(f"http://{guarded.address} .*must start with https",
                    f"--url=http://alice:hidden@{guarded.address}")
    with StandIn(WELL) as plain:
        assert_one_line("TLS", f"--url={plain.url.replace('http', 'https')}")


def test_the_socket_needs_no_credentials(guarded, keys):
    assert check(f"--url=unix:{keys}/api.sock").returncode == 0


def test_the_daemon_maps_no_library_of_the_clients(guarded):
    for pid in guarded.pid, guarded.sampler_pid:
        maps = pathlib.Path(f"/proc/{pid}/maps").read_text()
        assert "libc.so" in maps and not re.search("libcurl|libncurses|libtinfo", maps)


def test_tokens_headers_and_a_prefix_are_sent_and_no_proxy_is_used_unasked(tmp_path):
    (tmp_path / "token").write_text("opaque\n")
    flag = config(tmp_path, "authorization: {credentials_file: token}\n"
                            "http_headers: {X-Scope-OrgID: {values: [hpc]}}")
    with StandIn(WELL) as server, StandIn(WELL) as proxy:
        environment = {"http_proxy": proxy.url}
        assert check(f"--url={server.url}/node17/", flag, env=environment).returncode == 0
        ((path, headers),) = server.requests
        assert (path, headers["Authorization"], headers["X-Scope-OrgID"]) == (
            "/node17/api/v1/findings", "Bearer opaque", "hpc")

        check(f"--url={server.url}", config(tmp_path, "proxy_from_environment: true"),
              env=environment)
        assert [path for path, _ in proxy.requests] == [f"{server.url}/api/v1/findings"]


@pytest.mark.parametrize("status, reply, cause", [
    (200, b"<html>\x1b[2J", "not a JSON object"),
    (200, b"", "not a JSON object"),
    (200, b"[" * 100000, "not a JSON object"),
    (200, {"status": "success"}, "not that of wavegauge"),
    (200, {**WELL, "verdict": "fine"}, "not that of wavegauge"),
    (200, {**WELL, "findings": [7]}, "not that of wavegauge"),
    (404, b"404 page not found", "status 404"),
    (503, {"error": "two\nlines \x1b[31m\x9b"}, r"status 503: two\?lines \?\[31m"),
    (None, b"SSH-2.0-OpenSSH\r\n", "does not speak HTTP"),
    (None, b"", "hung up"),
], ids=range(10))
def test_a_reply_that_is_not_ours_gives_one_line(status, reply, cause):
    with StandIn(reply, status) as server:
        assert_one_line(cause, "--url", server.url)
        result = run_wavegauge("top", "--url", server.url, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert re.fullmatch(f"[ -~]*{cause}[ -~]*\n", result.stderr)


def test_an_absent_or_silent_daemon_gives_one_line(tmp_path):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"--url=127.0.0.1:{port.getsockname()[1]}"
        assert_one_line("Connection refused", url)
        port.listen()
        assert_one_line("did not answer in time", url)
    assert_one_line("No such file", f"--url=unix:{tmp_path}/nope")
    assert_one_line("is not an address", f"--url=file://{tmp_path}")


def test_without_a_url_it_tries_the_socket_and_then_the_port():
    """In namespaces of its own, where the default socket and port are the test's."""
    script = """
        mount -t tmpfs none /run; mkdir /run/wavegauge; ip link set lo up
        answer() { for _ in $(seq 600); do "$0" check | grep "^$1" && return; sleep 0.1; done; }
        "$0" check || true
        "$0" --demo.scenario=gaudi --web.listen-address=127.0.0.1:10075 &
        answer "OK: 2 GPUs"
        "$0" --demo.scenario=spx-idle --web.listen-address=127.0.0.1:0 \
            --web.local-socket=/run/wavegauge/api.sock &
        answer "OK: 8 GPUs" """
    if os.geteuid() != 0:
        unavailable("namespaces need root")
    lines = run("unshare", "--mount", "--net", "--pid", "--kill-child", "--mount-proc",
                "sh", "-ec", script, WAVEGAUGE).stdout.splitlines()
    assert "no daemon is listening on /run/wavegauge/api.sock or http://127.0.0.1:10075" in lines[0]
    assert [line[:10] for line in lines[1:]] == ["OK: 2 GPUs", "OK: 8 GPUs"]


def test_root_believes_a_users_port_only_when_told_to():
    """The namespaces are the test's own, and so are the default socket and port."""
    script = """
        mount -t tmpfs none /run; ip link set lo up
        "$0" --demo.scenario=gaudi --web.listen-address=127.0.0.1:10075 --user=4321 &
        for _ in $(seq 600); do "$0" check --url=127.0.0.1 | grep ^OK && break; sleep 0.1; done
        "$0" check || echo $?"""
    if os.geteuid() != 0:
        unavailable("namespaces need root")
    named, unnamed, status = run("unshare", "--mount", "--net", "--pid", "--kill-child",
                                 "--mount-proc", "sh", "-ec", script, WAVEGAUGE).stdout.splitlines()
    assert named.startswith("OK: 2 GPUs")
    assert re.match("UNKNOWN: .*any user could be behind http://127.0.0.1:10075", unnamed)
    assert status == "3"


@pytest.mark.parametrize("item", [b"{},", b"[],", b"0,", b'"",', b" "])
def test_a_small_reply_that_unpacks_to_a_huge_one_is_refused_before_it_is_parsed(item):
    body = gzip.compress(b'{"findings": [' + item * ((65 if item == b" " else 30) * 2 ** 20
                                                     // len(item)) + b"0]}", 1)
    with StandIn(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + body, None) as server:
        assert_one_line("too large", "--url", server.url)


def test_the_programs_find_each_other_in_a_moved_tree_and_the_demo_ends(tmp_path):
    program, client = tmp_path / "bin/wavegauge", tmp_path / "libexec/wavegauge/wavegauge-client"
    program.parent.mkdir()
    shutil.copy(WAVEGAUGE, program)
    (tmp_path / "link").symlink_to(program)

    alone = run(program, "check", "--demo", check=False)
    assert alone.returncode == 3 and "wavegauge-client: No such file" in alone.stderr

    client.parent.mkdir(parents=True)
    shutil.copy(BUILD_DIR / client.name, client)
    assert run(tmp_path / "link", DEMO, "check").stdout.startswith("OK: 8 GPUs")
    assert str(program) not in [each.info["exe"] for each in psutil.process_iter(["exe"])]
