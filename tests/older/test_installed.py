"""The package and the tarball, each under the systemd of the system that it is installed on."""

import re

import pytest

from harness import SOURCE_DIR, Metrics, wait_for
from harness.certificates import SERVER, Identity, basic_auth, bcrypt

AS_USER = ("setpriv", "--reuid=1000", "--regid=1000", "--clear-groups")
CAP_DAC_READ_SEARCH = 1 << 2
UNINSTALL = "/usr/local/libexec/wavegauge/uninstall"

tarballs = pytest.mark.parametrize("installed", ["tarball-debian-11", "tarball-debian-12"],
                                   indirect=True)


def about(service, pid, name):
    return service.container.path(f"/proc/{pid}/{name}").read_text()


def wait_for_verdict(service, *arguments):
    command = (*AS_USER, f"{service.prefix}/bin/wavegauge", "check", *arguments)
    wait_for(lambda: " 8 GPUs" in service.container.run(*command, check=False).stdout,
             "a verdict", interval=0.5)


def test_it_serves_the_demo_to_every_user(demo):
    metrics = Metrics(demo.get("/metrics").text)
    assert metrics.value("wavegauge_build_info", backend="simulated") == 1
    assert metrics.value("wavegauge_gpus") == 8
    assert demo.get("/").body == (SOURCE_DIR / "daemon/page/assets/index.html").read_bytes()

    wait_for_verdict(demo)
    assert "8 GPUs" in demo.container.run(*AS_USER, f"{demo.prefix}/bin/wavegauge", "top").stdout
    wait_for(lambda: demo.show("StatusText").startswith("8 GPUs"), "the status line")


def test_the_sandbox_holds(demo):
    for pid, capabilities in (demo.pid, 0), (demo.sampler_pid, CAP_DAC_READ_SEARCH):
        status = dict(re.findall(r"(\w+):\t(\S+)", about(demo, pid, "status")))
        assert status["Uid"] != "0" and (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
        assert int(status["CapPrm"], 16) == capabilities
        assert demo.container.run("ls", f"/proc/{pid}/root/var/cache", check=False).returncode != 0


def test_tls_and_passwords_work_at_both_ends(demo):
    demo.container.write("/etc/wavegauge/web.yml", f"""
        tls_server_config: {{cert_file: server.crt, key_file: server.key}}
        basic_auth_users: {{alice: {bcrypt("secret")}}}""")
    demo.container.write("/etc/wavegauge/client.yml", """
        tls_config: {ca_file: ca.crt}
        basic_auth: {username: alice, password: secret}""")
    keys = demo.container.path("/etc/wavegauge")
    authority = Identity(keys, "ca")
    Identity(keys, "server", authority, SERVER)

    demo.set_options("--demo --web.config.file=/etc/wavegauge/web.yml")
    demo.tls, demo.headers = authority.client_context(), basic_auth("alice", "secret")
    demo.restart()
    assert demo.get("/metrics", basic_auth("alice", "wrong")).status == 401
    wait_for_verdict(demo, "--http.config.file=/etc/wavegauge/client.yml")
    demo.container.run("rm", "-r", "/etc/wavegauge")


def test_the_store_outlives_a_restart(demo):
    before = demo.json("/api/v1/boards")
    demo.restart()
    after = demo.json("/api/v1/boards")
    assert after["store_problem"] is None
    assert (after["boards"][0]["first_seen_timestamp_seconds"]
            == before["boards"][0]["first_seen_timestamp_seconds"])


@tarballs
def test_it_runs_on_its_own_libraries_and_the_hosts_journal(demo):
    mapped = set(re.findall(r"(/\S+)/lib([a-z]+)\S*\.so", about(demo, demo.pid, "maps")))
    own = {name for directory, name in mapped if directory.endswith("/usr/local/lib/wavegauge")}
    assert own >= {"microhttpd", "gnutls", "jansson", "yaml", "deflate", "drm", "crypt", "sqlite",
                   "elf"}
    assert {name for _, name in mapped} - own >= {"systemd", "c"}


@tarballs
def test_an_upgrade_keeps_the_options_and_what_the_operator_switched_off(demo):
    container, server = demo.container, demo.pid
    container.write("/opt/moved/share/wavegauge/only-in-this-version", "")
    container.run("/opt/moved/install")
    demo.wait_until_ready()
    assert demo.pid != server
    assert Metrics(demo.get("/metrics").text).value("wavegauge_gpus") == 8
    assert container.path("/usr/local/share/wavegauge/only-in-this-version").exists()

    demo.systemctl("disable", "--now")
    container.run("rm", "/opt/moved/share/wavegauge/only-in-this-version")
    container.run("/opt/moved/install")
    assert (demo.show("ActiveState"), demo.show("UnitFileState")) == ("inactive", "disabled")
    assert not container.path("/usr/local/share/wavegauge/only-in-this-version").exists()


@tarballs
def test_an_uninstall_leaves_only_the_options_and_the_store_and_a_purge_nothing(demo):
    def leftovers():
        assert container.run("pgrep", "wavegauge", check=False).stdout == ""
        return container.run("find", "/etc", "/usr", "/var", "-name", "*wavegauge*").stdout.split()

    container = demo.container
    container.run(UNINSTALL)
    assert sorted(leftovers()) == ["/etc/default/wavegauge", "/var/lib/private/wavegauge",
                                   "/var/lib/wavegauge"]

    container.run("/opt/moved/install")
    demo.wait_until_ready()
    container.run(UNINSTALL, "--purge")
    assert leftovers() == []

    container.write("/usr/bin/wavegauge", "")
    refused = container.run("/opt/moved/install", check=False)
    assert refused.returncode == 1 and "remove it first" in refused.stderr
    assert leftovers() == ["/usr/bin/wavegauge"]

    container.run("rm", "/usr/bin/wavegauge")
    container.run("/opt/moved/install")
