"""`wavegauge top`, in a real terminal and in a pipe."""

import contextlib
import itertools
import re
import signal

import psutil
import pytest

from harness import WAVEGAUGE, Daemon, run_wavegauge, wait_for
from harness.stand_in import StandIn, finding
from harness.terminal import Terminal
from harness.top import gpu_rows, process_rows

COLOUR = r"\x1b\[(\d+;)*[34][0-7]m"


def top(server, **options):
    return Terminal(WAVEGAUGE, "top", "--url", server.url, **options)


def pids(screen):
    return [int(row["pid"]) for row in process_rows(screen)]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def demo():
    with Daemon("--demo") as daemon:
        yield daemon


def test_a_small_terminal_shows_every_gpu_and_follows_a_resize(demo):
    with top(demo) as terminal:
        screen = terminal.wait_for("heat ")
        assert len(gpu_rows(screen)) == 8 and pids(screen)
        row = " ".join(list(gpu_rows(screen)[0].values())[:9])
        assert re.fullmatch(r"05:00.0 4187 resea\S+ \d+% \d+ 5/24 148/192G \d+/750W \d+C", row)
        assert re.search("[▁-█]", screen) and re.search(COLOUR, terminal.screen(with_colours=True))

        terminal.resize(140, 50)
        terminal.wait_for(lambda text: "chat-7d9f8b6c5-x2k4p" in text and "■" in text
                          and "Quit" in text.splitlines()[49])
        for size in (20, 5), (2, 2), (80, 24):
            terminal.resize(*size)
            terminal.press("Tab", "End")
        terminal.wait_for(lambda text: "Quit" in text.splitlines()[23] and gpu_rows(text))
        terminal.press("q")
        terminal.wait_for("exit status 0")


def test_a_job_without_a_process_is_shown_until_its_allocation_ends(start_daemon, tmp_path):
    file = tmp_path / "77.json"
    file.write_text('{"version": 1, "workload_kind": "slurm", "workload_id": "77", "user": "ada",'
                    ' "devices": ["renderD128"]}')
    file.chmod(0o644)
    daemon = start_daemon("--demo.scenario=spx-idle", f"--path.allocations={tmp_path}")

    def owner():
        row = gpu_rows(run_wavegauge("top", "--once", "--url", daemon.url).stdout)[0]
        return [row["job"], row["user"]]

    assert owner() == ["77", "ada"]
    file.unlink()
    wait_for(lambda: owner() == ["-", "-"], "a free GPU", interval=0.5)


def test_keys_sort_filter_and_explain(demo):
    every_pid = sorted(each["pid"] for each in demo.json("/api/v1/processes")["processes"])
    with top(demo, lines=60, columns=100) as terminal:
        terminal.wait_for("Quit")
        terminal.press("Tab", "F6")
        titles = re.search("PID .*", terminal.wait_for("Sort by VRAM"))[0].split()
        terminal.press(*["Left"] * titles.index("VRAM"))
        terminal.wait_for(lambda text: "Sort by PID" in text and pids(text) == every_pid)
        terminal.press("Enter", "-")
        terminal.wait_for(lambda text: pids(text) == every_pid[::-1])

        terminal.press("/", "EMBEDx", "BSpace", "Enter")
        screen = terminal.wait_for("Filter:EMBED ")
        assert [row["gpu"] for row in gpu_rows(screen)] == ["85:00.0"] and len(pids(screen)) == 1
        terminal.press("Escape")
        terminal.wait_for(lambda text: len(gpu_rows(text)) == 8)

        terminal.press("F1")
        terminal.wait_for("Wavefronts in flight")
        terminal.press("F10")
        terminal.wait_for("exit status 0")


@pytest.mark.parametrize("name, count", [("slurm/4187", 4), ("41201", 1), ("VLLM", 1), ("nil", 0)])
def test_the_command_line_takes_a_filter(demo, name, count):
    text = run_wavegauge("top", f"--filter={name}", "--url", demo.url).stdout
    assert len(gpu_rows(text)) == len(pids(text)) == count


def test_the_state_is_the_daemons_whatever_the_counters_say(demo):
    snapshot = {**demo.json("/api/v1/snapshot"), "findings": [], "verdict": "ok"}
    states = ["idle", "waiting", "stalled", "evicted", "working", "a later state"]
    places = {}
    for workload, state in zip(snapshot["workloads"], itertools.cycle(states)):
        places[workload["gpu"][5:], workload["workload_id"]] = workload["state"] = state

    with StandIn(snapshot) as server:
        text = run_wavegauge("top", "--url", server.url).stdout
    assert {int(row["pid"]): row["state"] for row in process_rows(text)} == {
        each["pid"]: places[each["gpu"][5:], each["workload_id"]] for each in snapshot["processes"]}
    assert [row["state"] for row in gpu_rows(text)[:4]] == states[:4]


def test_a_key_shows_the_kernels_of_the_selected_process(demo):
    with Terminal(WAVEGAUGE, "top", "--demo", "--filter=4187", columns=160) as terminal:
        second = pids(terminal.wait_for("Kernels"))[1]
        terminal.press("Tab", "Down", "Enter")
        screen = terminal.wait_for("Kernels by share of the time")
        assert f"pid {second} " in screen and re.search(r"\d%  gemm_kernel<", screen)
        terminal.press("Escape")
        terminal.wait_for(gpu_rows)

    with top(demo) as terminal:
        terminal.wait_for("Kernels")
        terminal.press("F5")
        terminal.wait_for("There, run: wavegauge inspect 41200")


def test_64_partitions_fold_into_their_gpus_and_each_can_be_reached():
    with Daemon("--demo.scenario=cpx") as daemon, top(daemon) as terminal:
        assert len(gpu_rows(terminal.wait_for("64 partitions"))) == 8
        terminal.press("F3", "End")
        assert gpu_rows(terminal.wait_for("64 of 64"))[-1]["gpu"].endswith("/7")
        assert len(gpu_rows(run_wavegauge("top", "--url", daemon.url).stdout)) == 64

        terminal.press("F3", "/", "15:00")
        screen = terminal.wait_for("Filter: 15:00")
        assert [(row["gpu"], row["job"]) for row in gpu_rows(screen)] == [("15:00.0", "4242")]


def test_no_colour_and_a_plain_locale_are_honoured(demo):
    with top(demo, NO_COLOR=1, LC_ALL="C") as terminal:
        assert terminal.wait_for("heat ").isascii()
        assert not re.search(COLOUR, terminal.screen(with_colours=True))
    with top(demo, TERM="dumb", lines=80, columns=250) as terminal:
        assert len(gpu_rows(terminal.wait_for("exit status 0"))) == 8


def test_findings_stand_above_and_mark_their_gpu():
    with Daemon("--demo.scenario=sick") as daemon, top(daemon) as terminal:
        screen = terminal.wait_for("0000:12:00.0 has 5 uncorrectable ECC errors")
        assert screen.startswith(" CRITICAL ")
        assert re.search(r"^12:00.0 4242 .* ecc uncor", screen, re.M)

        advice = daemon.json("/api/v1/findings")["findings"][0]["advice"]
        terminal.press("F2")
        terminal.wait_for(lambda text: advice in " ".join(text.split()))


def test_it_says_when_the_daemon_goes_away_and_comes_back(tmp_path):
    path = tmp_path / "api.sock"
    arguments = "--demo.scenario=spx-idle", f"--web.local-socket={path}"
    with Daemon(*arguments) as first, \
            Terminal(WAVEGAUGE, "top", f"--url=unix:{path}", columns=250) as terminal:
        terminal.wait_for(" OK ")
        first.stop()
        screen = terminal.wait_for("cannot connect")
        assert screen.startswith(" UNKNOWN ") and not gpu_rows(screen)

        with Daemon(*arguments) as second:
            terminal.wait_for(" OK ")
            second.process.send_signal(signal.SIGSTOP)
            try:
                assert not gpu_rows(terminal.wait_for("did not answer in time"))
                terminal.press("q")
                terminal.wait_for("exit status 0")
            finally:
                second.process.send_signal(signal.SIGCONT)


def test_no_string_of_a_reply_can_steer_the_terminal(demo):
    def poison(value, key=None):
        if isinstance(value, dict):
            return {name: poison(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [poison(each) for each in value]
        poisoned = isinstance(value, str) and key not in ("verdict", "gpu")
        return f"\x1b]2;owned\x07\x9b\r\n\u202e漢{value}" if poisoned else value

    snapshot = {**demo.json("/api/v1/snapshot"), "findings": [finding("x", "hardware", "warning")]}
    with StandIn(poison(snapshot)) as server:
        plain = run_wavegauge("top", "--url", server.url, env={"LC_ALL": "C.UTF-8"}).stdout
        assert "?]2;owned?" in plain and plain.replace("\n", "").isprintable()
        with top(server) as terminal:
            assert len(gpu_rows(terminal.wait_for("?]2;owned?"))) == 8
            assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")


def test_a_demo_of_its_own_ends_with_the_terminal():
    with Terminal(WAVEGAUGE, "top", "--demo.scenario=gaudi") as terminal:
        terminal.wait_for("2 GPUs, simulated")
        shell = psutil.Process(int(terminal.tmux("display-message", "-p", "#{pane_pid}")))
        started = shell.children(recursive=True)
    assert len(started) == 3
    wait_for(lambda: not any(map(is_alive, started)), "the client, the server and the sampler")
