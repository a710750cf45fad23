"""The packaged unit under a real systemd."""

import re
import shutil

import pytest

from harness import Metrics, run, wait_for
from harness.certificates import SERVER, Identity, basic_auth, bcrypt

EXAMPLES = "/usr/share/doc/wavegauge/examples"
CAP_DAC_READ_SEARCH = 1 << 2
CAP_SYS_PTRACE = 1 << 19


def scrape(service):
    return Metrics(service.get("/metrics").text)


def status_of(service, pid):
    text = service.container.path(f"/proc/{pid}/status").read_text()
    return dict(re.findall(r"(\w+):\t(\S+)", text))


def capabilities(service, pid):
    status = status_of(service, pid)
    return int(status["CapPrm"], 16) | int(status["CapAmb"], 16)


def use_example(service, name):
    service.drop_in(name, service.container.path(f"{EXAMPLES}/{name}.conf").read_text())


def wait_for_another(service, old_pid):
    wait_for(lambda: service.pid not in (0, old_pid), "a new process", interval=0.2)
    service.wait_until_ready()
    assert scrape(service).value("wavegauge_gpus") == 8


def fails_in_the_sandbox(service, *commands):
    """Runs each shell command in the unit's place. Returns their error messages, or ""."""
    service.container.write("/opt/probe", "".join(
        f'echo "probe {number}: $( ({command}) 2>&1 >/dev/null)"\n'
        for number, command in enumerate(commands)))
    service.drop_in("probe", "[Service]\nType=oneshot\nRestart=no\n"
                             "ExecStart=\nExecStart=/bin/sh /opt/probe\nSyslogIdentifier=probe\n")
    service.systemctl("restart")

    def outcomes():
        text = service.container.run("journalctl", "--output=cat", "--identifier=probe",
                                     f"--lines={len(commands)}").stdout
        found = dict(re.findall(r"probe (\d+): ?(.*)", text))
        return list(found) == [str(i) for i in range(len(commands))] and list(found.values())

    service.container.run("journalctl", "--sync")
    return wait_for(outcomes, "the probe's output")


@pytest.mark.parametrize("line", ['export WAVEGAUGE_OPTIONS="{}"', 'WAVEGAUGE_OPTIONS="{}" # why'])
def test_a_defaults_file_in_the_style_of_a_shell_applies(service, line):
    service.container.write("/etc/default/wavegauge",
                            line.format("--demo --web.telemetry-path=/other") + "\n")
    service.restart()
    assert [service.get(path).status for path in ("/other", "/metrics")] == [200, 404]


def test_it_starts_on_installation_and_stops_cleanly(service):
    assert (service.show("ActiveState"), service.show("UnitFileState")) == ("active", "enabled")
    service.wait_until_ready()
    metrics = scrape(service)
    assert metrics.value("wavegauge_build_info", backend="live") == 1
    assert metrics.value("wavegauge_gpus") == 8
    assert metrics.select("wavegauge_process_waves_in_flight")
    wait_for(lambda: service.show("StatusText").startswith("8 GPUs (0 down), 16 processes"),
             "the status line")

    service.systemctl("stop")
    assert (service.show("Result"), service.show("ExecMainStatus")) == ("success", "0")
    assert service.container.run("pgrep", "wavegauge", check=False).stdout == ""
    assert "SIGKILL" not in service.log()


def test_the_store_outlives_a_sigkill_and_is_closed_to_others(service):
    service.wait_until_ready()
    before = service.json("/api/v1/boards")
    assert before["store_problem"] is None and len(before["boards"]) == 8

    store = service.container.path("/var/lib/private/wavegauge/store.db")
    wait_for(lambda: before["boards"][-1]["gpu"].encode() in store.read_bytes()
             and not store.with_name("store.db-journal").exists(), "the boards on the disk")
    old_pid = service.pid
    service.systemctl("kill", "--signal=KILL")
    wait_for_another(service, old_pid)
    assert service.json("/api/v1/boards") == before

    gpu = before["boards"][0]["gpu"]
    assert "Cleared" in service.container.run("wavegauge", "clear", gpu).stdout
    assert service.container.run("stat", "-Lc%a", "/var/lib/wavegauge").stdout == "700\n"


def test_the_sampler_reads_debugfs_and_the_server_cannot(service):
    # The server's own attempt: it reads this file at the start, and again on a reload.
    service.container.write("/opt/node/sys/kernel/debug/web.yml", "")
    service.set_options("--web.config.file=/sys/kernel/debug/web.yml")
    service.restart()
    assert scrape(service).select("wavegauge_ring_jobs_completed_total")
    assert scrape(service).select("wavegauge_oversubscribed_exact")[0].value == 1

    service.systemctl("reload")
    service.wait_for_log("the old settings stay: Permission denied")

    assert capabilities(service, service.pid) == 0
    assert capabilities(service, service.sampler_pid) == CAP_DAC_READ_SEARCH
    for pid in (service.pid, service.sampler_pid):
        status = status_of(service, pid)
        assert status["Uid"] != "0" and (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")


def test_without_privilege_it_says_what_it_lost_in_journal_fields(service):
    service.container.run("groupadd", "--force", "--system", "render")
    use_example(service, "unprivileged")
    service.restart()
    assert capabilities(service, service.sampler_pid) == 0

    metrics = scrape(service)
    assert metrics.select("wavegauge_process_waves_in_flight")
    assert not metrics.select("wavegauge_ring_jobs_completed_total")
    denied = metrics.select("wavegauge_collector_status", collector="fences", status="denied")
    assert len(denied) == 8

    wait_for(lambda: [entry for entry in service.journal()
                      if entry.get("WAVEGAUGE_COLLECTOR") == "fences"
                      and entry.get("WAVEGAUGE_GPU") == denied[0].labels["gpu"]], "the entry")


def test_the_fdinfo_drop_in_adds_to_the_sampler_alone(service):
    use_example(service, "fdinfo")
    service.restart()
    assert capabilities(service, service.sampler_pid) == CAP_DAC_READ_SEARCH | CAP_SYS_PTRACE
    assert capabilities(service, service.pid) == 0


def test_reload_takes_new_keys_that_a_group_may_read(service):
    def issue_certificate():
        identity = Identity(keys, "server", authority, SERVER)
        service.container.run("chgrp", "-R", "wavegauge-keys", "/etc/wavegauge")
        service.container.run("chmod", "-R", "o=", "/etc/wavegauge")
        return identity.der

    def presented_certificate():
        with service.connect().sock as session:
            return session.getpeercert(binary_form=True)

    service.container.run("groupadd", "--force", "--system", "wavegauge-keys")
    service.container.write("/etc/wavegauge/web.yml", f"""
        tls_server_config: {{cert_file: server.crt, key_file: server.key}}
        basic_auth_users: {{alice: {bcrypt("secret")}}}""")
    keys = service.container.path("/etc/wavegauge")
    authority = Identity(keys, "ca")
    first = issue_certificate()

    use_example(service, "reload-keys")
    service.set_options("--web.config.file=/etc/wavegauge/web.yml")
    service.tls, service.headers = authority.client_context(), basic_auth("alice", "secret")
    service.restart()
    assert presented_certificate() == first
    assert service.get("/metrics", basic_auth("alice", "wrong")).status == 401

    pid = service.pid
    second = issue_certificate()
    service.systemctl("reload")
    service.wait_for_log("reloaded /etc/wavegauge/web.yml")
    assert (presented_certificate(), service.pid) == (second, pid)


def test_a_connection_to_the_socket_starts_it(service):
    service.systemctl("stop")
    service.container.run("systemctl", "start", "wavegauge.socket")
    assert service.show("ActiveState") == "inactive"

    assert service.get("/").status == 200
    service.wait_until_ready()
    assert scrape(service).value("wavegauge_gpus") == 8


def test_it_is_restarted_when_the_sampler_is_killed(service):
    server = service.pid
    service.container.run("kill", "-KILL", service.sampler_pid)
    wait_for_another(service, server)
    assert "the sampler was ended by signal 9" in service.log()


def test_it_is_restarted_when_the_sampler_stops_reporting(service):
    assert service.show("WatchdogUSec") == "30s"
    service.drop_in("sooner", "[Service]\nWatchdogSec=4s\nRestartSec=0\n")
    service.restart()
    server, sampler = service.pid, service.sampler_pid

    service.container.run("kill", "-STOP", sampler)
    wait_for_another(service, server)
    assert re.search("the sampler has stopped reporting.*Watchdog timeout", service.log(), re.S)
    assert not service.container.path(f"/proc/{sampler}").exists()


def test_a_wrong_option_is_named_and_not_retried(service):
    service.set_options("--registers=some")
    assert service.systemctl("restart", check=False).returncode != 0
    assert (service.show("ActiveState"), service.show("NRestarts")) == ("failed", "0")
    wait_for(lambda: "--registers: expected" in service.container.run(
        "journalctl", "--identifier=wavegauge").stdout, "the message")


def test_the_sandbox_shows_where_user_names_come_from_and_no_password(service):
    sources = ["/var/run/nscd/socket", "/var/run/nslcd/socket", "/var/run/samba/winbindd/pipe",
               "/var/lib/sss/pipes/nss", "/var/yp/binding/domain.2", "/var/lib/extrausers/passwd",
               "/var/lib/misc/passwd.db", "/var/db/passwd.db"]
    secrets = ["/var/lib/extrausers/shadow", "/var/lib/misc/shadow.db"]
    for file in sources + secrets:
        service.container.write(file.replace("/var/run/", "/run/"), "made up\n")

    outcomes = fails_in_the_sandbox(service, *(f"cat {file}" for file in sources + secrets))
    assert [file for file, failure in zip(sources + secrets, outcomes) if failure] == secrets


def test_the_sandbox_hides_secrets_and_admits_only_the_right_devices(service):
    container = service.container
    secrets = ["/home/alice/notes", "/root/notes", "/etc/ssh/host_key", "/etc/munge/munge.key",
               "/var/lib/kubelet/token", "/tmp/notes", "/dev/shm/notes", "/mnt/notes"]
    for file in [*secrets, "/var/log/pods/name"]:
        container.write(file, "made up\n", mode=0o600)

    # These majors are set aside for experiments, so no driver is behind them.
    container.write("/opt/devices", "Character devices:\n 60 drm\n 61 habanalabs\n 62 other\n")
    container.run("mount", "--bind", "/opt/devices", "/proc/devices")
    for name, major in (("render", 60), ("control", 61), ("other", 62)):
        container.run("mknod", "--mode=666", f"/dev/{name}", "c", major, 0)

    no_driver, refused = "No such device or address", "Operation not permitted"
    expected = {
        **{f"cat {file}": "No such file" for file in secrets},
        "grep root /etc/shadow || echo empty >&2": "empty",
        "cat /var/log/pods/name": "",
        "true <>/dev/render": no_driver,
        "true </dev/control": no_driver,
        "true <>/dev/control": refused,
        "true </dev/other": refused,
        "unshare --user true": refused,
        "renice -n 1 -p $$": refused,
    }
    for (command, message), outcome in zip(expected.items(),
                                           fails_in_the_sandbox(service, *expected)):
        assert message in outcome and bool(outcome) == bool(message), (command, outcome)


def test_an_upgrade_restarts_it_and_keeps_the_options(service, packages, tmp_path):
    run("dpkg-deb", "--raw-extract", packages[".deb"], tmp_path / "next")
    control = tmp_path / "next/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+next", control.read_text()))
    run("dpkg-deb", "--build", tmp_path / "next", tmp_path / "next.deb")
    shutil.copy(tmp_path / "next.deb", service.container.path("/opt"))

    server = service.pid
    service.set_options("--web.disable-api")
    service.container.run("dpkg", "--install", "/opt/next.deb")
    wait_for_another(service, server)
    assert service.get("/").status == 404

    service.systemctl("disable", "--now")
    service.container.run("dpkg", "--install", "/opt/next.deb")
    assert (service.show("ActiveState"), service.show("UnitFileState")) == ("inactive", "disabled")


@pytest.mark.parametrize("units", [[], ["wavegauge.socket"]], ids=["service", "socket"])
def test_a_purge_leaves_nothing(service, units):
    container = service.container
    if units:
        service.systemctl("stop")
        container.run("systemctl", "enable", "--now", *units)
    service.wait_until_ready()

    container.run("rm", "-r", service.DROP_INS)
    container.run("dpkg", "--purge", "wavegauge")
    assert container.run("pgrep", "wavegauge", check=False).stdout == ""
    assert container.run("find", "/etc", "/usr", "/var", "-name", "*wavegauge*").stdout == ""
    with pytest.raises(ConnectionRefusedError):
        service.connect()
