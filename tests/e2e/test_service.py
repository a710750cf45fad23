"""The two processes, their sockets, signals and privileges, and what they tell systemd."""

import fcntl
import os
import pathlib
import re
import resource
import signal
import socket
import subprocess
import urllib.request

import psutil
import pytest

from harness import PATIENCE, WAVEGAUGE, run_wavegauge, wait_for

CAP_DAC_READ_SEARCH = 1 << 2
CAP_SYS_PTRACE = 1 << 19
CAP_SYSLOG = 1 << 34


def capabilities(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    assert re.search(r"NoNewPrivs:\s+1", status)
    return {name: int(mask, 16) for name, mask in re.findall(r"Cap(Prm|Eff|Inh|Amb):\s+(\w+)",
                                                             status)}


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as made:
        yield made


def activated_by(descriptor):
    """Options for Daemon that pass a socket as systemd does."""
    script = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{descriptor} {descriptor}<&-'
    return {"program": ("bash", "-c", script, "-", WAVEGAUGE), "pass_fds": [descriptor],
            "listen": ()}


def test_only_the_sampler_has_capabilities_and_only_the_server_listens(demo):
    inherited = int(re.search(r"CapPrm:\s+(\w+)", pathlib.Path("/proc/self/status").read_text())[1],
                    16)
    kept = inherited & (CAP_DAC_READ_SEARCH | CAP_SYS_PTRACE | CAP_SYSLOG)
    assert capabilities(demo.pid) == {"Prm": 0, "Eff": 0, "Inh": 0, "Amb": 0}
    assert capabilities(demo.sampler_pid) == {"Prm": kept, "Eff": kept, "Inh": 0, "Amb": 0}

    assert psutil.Process(demo.sampler_pid).connections("all") == []
    assert [each.laddr.port for each in psutil.Process(demo.pid).connections()
            if each.status == psutil.CONN_LISTEN] == [demo.port]


def test_the_sampler_may_open_as_many_files_as_allowed(start_daemon):
    daemon = start_daemon("--demo", program=("prlimit", "--nofile=700:900", WAVEGAUGE))
    assert psutil.Process(daemon.sampler_pid).rlimit(resource.RLIMIT_NOFILE) == (900, 900)


def test_a_machine_without_a_gpu_is_served(start_daemon, tmp_path):
    daemon = start_daemon(f"--path.rootfs={tmp_path}")
    metrics = daemon.metrics()
    assert metrics.value("wavegauge_gpus") == 0
    assert metrics.value("wavegauge_build_info", backend="live") == 1
    assert daemon.get("/-/healthy").status == 200


def test_it_listens_on_each_address(start_daemon):
    daemon = start_daemon("--demo", listen=("127.0.0.1:0", "localhost:0", "[::1]:0"))
    daemon.wait_for_log(r"listening on \[")
    addresses = re.findall(r"listening on (\S+)", daemon.log())
    assert [each.rsplit(":", 1)[0] for each in addresses] == ["127.0.0.1", "127.0.0.1", "[::1]"]

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for address in addresses:
        assert direct.open(f"http://{address}/-/healthy", timeout=PATIENCE).read() == b"OK\n"


def test_a_taken_port_is_a_failure_that_names_the_address(listener):
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    result = run_wavegauge("--demo", f"--web.listen-address={address}", check=False)
    assert result.returncode == 1
    assert f"{address}: Address already in use" in result.stderr


def test_the_port_is_free_again_at_once(start_daemon):
    first = start_daemon("--demo")
    first.get("/", {"Connection": "close"})
    assert first.stop() == 0
    assert start_daemon("--demo", listen=(first.address,)).port == first.port


@pytest.mark.parametrize("flags", [[], ["--web.systemd-socket"]])
def test_a_passed_socket_is_served_and_kept_from_the_sampler(start_daemon, listener, flags):
    daemon = start_daemon("--demo", *flags, **activated_by(listener.fileno()))
    assert daemon.port == listener.getsockname()[1]
    assert daemon.log().count("listening on") == 1
    assert psutil.Process(daemon.sampler_pid).connections("all") == []


def test_activation_without_a_socket_is_a_failure():
    result = run_wavegauge("--demo", "--web.systemd-socket", check=False)
    assert result.returncode == 1 and "systemd passed no socket" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_both_processes_is_a_clean_stop(start_daemon, number):
    daemon = start_daemon("--demo", start_new_session=True)
    sampler = daemon.sampler_pid

    os.killpg(daemon.pid, signal.SIGHUP)
    daemon.wait_for_log("nothing to reload")
    os.killpg(daemon.pid, number)
    assert daemon.process.wait(PATIENCE) == 0
    assert has_ended(sampler)


def test_neither_process_outlives_the_other(start_daemon):
    daemon = start_daemon("--demo")
    os.kill(daemon.sampler_pid, signal.SIGKILL)
    assert daemon.process.wait(PATIENCE) == 1
    assert "the sampler was ended by signal 9" in daemon.log()

    daemon = start_daemon("--demo")
    sampler = daemon.sampler_pid
    daemon.process.kill()
    daemon.process.wait()
    wait_for(lambda: has_ended(sampler), "the sampler to end")


def test_the_watchdog_is_fed_only_while_the_sampler_reports(start_daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE)

        def messages_until(last):
            return list(iter(lambda: manager.recv(1000).decode(), last))

        daemon = start_daemon("--demo", env={
            **os.environ, "NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "2000000"})
        messages_until("READY=1")
        assert messages_until("WATCHDOG=1")[-1].startswith("STATUS=8 GPUs (0 down), ")

        os.kill(daemon.sampler_pid, signal.SIGSTOP)
        messages_until("STATUS=The sampler is not reporting")
        assert daemon.get("/-/healthy").status == 503
        manager.settimeout(2.5)
        with pytest.raises(TimeoutError):
            messages_until("WATCHDOG=1")

        manager.settimeout(PATIENCE)
        os.kill(daemon.sampler_pid, signal.SIGCONT)
        messages_until("WATCHDOG=1")
        assert daemon.get("/-/healthy").status == 200

        os.kill(daemon.sampler_pid, signal.SIGSTOP)
        daemon.process.terminate()
        messages_until("STOPPING=1")
        assert daemon.process.wait(PATIENCE) == 0


def test_it_serves_and_stops_while_nobody_reads_the_log():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    command = [WAVEGAUGE, "--demo.scenario=empty", "--web.listen-address=127.0.0.1:0",
               "--log.level=debug"]
    with subprocess.Popen(command, stderr=writer) as daemon, open(reader, "rb", 0) as log:
        os.close(writer)
        try:
            port = next(int(line.split(b":")[-1]) for line in log if b"listening on" in line)

            # Each of these requests is logged, and together they fill the pipe many times.
            for version in ["9.9"] * 200 + ["1.1"]:
                with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
                    client.sendall(f"GET /metrics HTTP/{version}\r\nHost: a\r\n\r\n".encode())
                    status = client.recv(100).split()[1]
            assert status == b"200"
            daemon.terminate()
            assert daemon.wait(PATIENCE) == 0
            assert len(log.read(8192)) > 3800
        finally:
            daemon.kill()
