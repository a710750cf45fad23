"""The packaged commands against the packaged unit."""

import json

import pytest

from harness import wait_for
from harness.certificates import SERVER, Identity, basic_auth, bcrypt

AS_USER = ("setpriv", "--reuid=1000", "--regid=1000", "--clear-groups")


def check(service, *prefix, arguments=()):
    return service.container.run(*prefix, "wavegauge", "check", *arguments, check=False)


def sees_the_node(result):
    """The container's kernel has no log of these GPUs, so a warning is an answer too."""
    return result.returncode in (0, 1) and result.stdout.startswith(("OK: 8 GPUs", "WARNING: "))


def test_every_user_reaches_an_open_daemon_through_its_socket(service):
    service.container.write("/run/wavegauge/allocations/kept", "")
    service.set_options("--web.listen-address=127.0.0.1:10076")
    service.port = 10076
    service.restart()

    wait_for(lambda: sees_the_node(check(service, *AS_USER)), "a verdict", interval=0.5)
    screen = service.container.run(*AS_USER, "wavegauge", "top").stdout
    assert ": 8 GPUs, your jobs only\n" in screen
    assert service.container.path("/run/wavegauge/allocations/kept").exists()
    assert service.container.path("/run/wavegauge").stat().st_uid == 0

    service.systemctl("stop")
    assert check(service).stdout.startswith("UNKNOWN: no daemon is listening")


def test_behind_tls_and_a_password_nobody_on_the_node_needs_an_option(service):
    service.container.write("/etc/wavegauge/web.yml", f"""
        tls_server_config: {{cert_file: server.crt, key_file: server.key}}
        basic_auth_users: {{alice: {bcrypt("secret")}}}""")
    keys = service.container.path("/etc/wavegauge")
    authority = Identity(keys, "ca")
    Identity(keys, "server", authority, SERVER)
    service.set_options("--web.config.file=/etc/wavegauge/web.yml")
    service.tls, service.headers = authority.client_context(), basic_auth("alice", "secret")
    service.restart()
    wait_for(lambda: sees_the_node(check(service)), "a verdict for root", interval=0.5)

    assert sees_the_node(check(service, *AS_USER))

    service.container.write("/etc/wavegauge/client.yml", """
        tls_config: {ca_file: ca.crt}
        basic_auth: {username: alice, password: secret}""")
    assert sees_the_node(check(service, *AS_USER,
                               arguments=["--url=127.0.0.1",
                                          "--http.config.file=/etc/wavegauge/client.yml"]))


@pytest.mark.parametrize("hide, undo", [
    ("mount -o remount,hidepid=2 /proc", "mount -o remount,hidepid=0 /proc"),
    ("mkdir -p /etc/slurm; echo PrivateData=jobs >/etc/slurm/slurm.conf",
     "rm -rf /etc/slurm /run/wavegauge/allocations/private"),
], ids=["hidepid", "PrivateData"])
def test_where_the_site_hides_jobs_the_port_shows_a_user_only_hers(service, hide, undo):
    def owners(*prefix):
        reply = service.container.run(*prefix, "wavegauge", "job", "--url=127.0.0.1",
                                      "--format=json")
        return {job["user"] for job in json.loads(reply.stdout)["jobs"]}

    stranger = ("setpriv", "--reuid=4321", "--regid=4321", "--clear-groups")
    service.wait_until_ready()
    everyone = wait_for(lambda: owners(*stranger), "the jobs")

    service.container.run("sh", "-ec", hide)
    try:
        service.restart()
        wait_for(lambda: owners() == everyone, "the jobs for root")
        assert owners(*stranger) == set()
    finally:
        service.container.run("sh", "-ec", undo)
