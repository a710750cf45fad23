"""`wavegauge run` leaves its command as it would be alone: streams, signals, terminal, status."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from harness import PATIENCE, WAVEGAUGE, run, wait_for
from harness.terminal import Terminal

# A simulated node makes the sampler run, on any machine.
RUN = [str(WAVEGAUGE), "run", "--demo.scenario=mes"]
QUIET = [*RUN, "--output=/dev/null", "--"]

# Prints the number of each signal that it gets, and ends after SIGPWR.
LISTENER = [sys.executable, "-Sc", """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", os.getpid(), flush=True)
while (number := signal.sigwait(signal.valid_signals())) != signal.SIGPWR:
    print("got", int(number), flush=True)
"""]


@contextlib.contextmanager
def listening(*prefix):
    """Yields `run`, and the process that listens."""
    with subprocess.Popen([*QUIET, *prefix, *LISTENER], stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.PIPE, process_group=0) as front:
        listener = psutil.Process(int(front.stdout.readline().split()[1]))
        try:
            yield front, listener
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                listener.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -TERM $$", -signal.SIGTERM),
    ("kill -KILL $$", -signal.SIGKILL), ("kill -PIPE $$", -signal.SIGPIPE),
    ("ulimit -c 0; kill -SEGV $$", -signal.SIGSEGV),
])
def test_it_ends_as_the_command_did(script, status):
    result = run(*RUN, "--", "sh", "-c", script, check=False)
    assert result.returncode == status
    assert result.stderr == ("wavegauge: no report of sh: none of its processes was seen on a GPU "
                             "of this machine\n")


@pytest.mark.parametrize("words, status, message", [
    (["--", "no-such-program"], 127, "cannot run no-such-program: No such file"),
    (["--", "/etc/passwd"], 126, "cannot run /etc/passwd: Permission denied"),
    ([], 125, "run needs"),
    (["--kill-on-hang=soon", "echo", "ran"], 125, "--kill-on-hang: expected a duration"),
    (["--kill-on-hang", "5m", "--", "echo", "ran"], 125, "write --kill-on-hang=5m"),
    (["--output=/nonexistent/report", "echo", "ran"], 125, "cannot write to /nonexistent/report"),
])
def test_a_command_that_cannot_start_is_told_from_one_that_fails(words, status, message):
    result = run(*RUN, *words, check=False)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_a_report_that_cannot_be_written_leaves_the_status():
    result = run(*RUN, "--output=/dev/full", "sh", "-c", "exit 3", check=False)
    assert result.returncode == 3 and "No space left" in result.stderr


@pytest.mark.parametrize("dashes", [["--"], []])
def test_the_commands_words_are_not_ours(dashes):
    words = ["--help", "--defaults-file=/etc/passwd", "top", "--", "", "a b", "--format=x"]
    assert run(*RUN, *dashes, "printf", r"%s\n", *words).stdout.splitlines() == words


@pytest.mark.parametrize("setting", [":", "trap '' HUP INT CHLD", "exec <&- 2>&-", "exec 7<&0",
                                     "ulimit -Sn 100"])
def test_the_command_inherits_what_it_would_alone(setting, tmp_path):
    def inherited(*prefix):
        return [run("bash", "-c", f'{setting}; exec "$@"', "bash", *prefix, *probe,
                    stdin=subprocess.DEVNULL).stdout
                for probe in (["grep", "-E", "^Sig(Blk|Ign)|^Max open|^NS(pgid|sid)", "-h",
                               "/proc/self/status", "/proc/self/limits"],
                              ["ls", "/proc/self/fd"], ["env", "-u", "WAVEGAUGE_RUN", "-u", "_"])]

    report = tmp_path / "report"
    assert inherited(WAVEGAUGE, "run", "--format=json", f"--output={report}") == inherited()
    assert json.loads(report.read_text())["job_name"] == "env"


def test_the_streams_are_the_commands_own():
    with subprocess.Popen([*QUIET, "sh", "-c", "head -n1; exec >&-; cat >&2"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as front:
        print("first", file=front.stdin, flush=True)
        assert front.stdout.read() == "first\n" and front.poll() is None
        front.stdin.write("second")
        front.stdin.close()
        assert front.stderr.read() == "second"


def by_name(pid, number):
    """As pkill would, among these processes alone."""
    for process in psutil.Process(pid), *psutil.Process(pid).children(recursive=True):
        if "wavegauge" in " ".join([process.name(), *process.cmdline()[:2]]):
            process.send_signal(number)


@pytest.mark.parametrize("send, prefix", [(os.kill, []), (os.killpg, []), (os.killpg, ["setsid"]),
                                          (by_name, [])])
def test_a_signal_arrives_once(send, prefix):
    with listening(*prefix) as (front, listener):
        wait_for(lambda: listener.parent().name() == "wg-watch", "the watcher")
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGALRM,
                       signal.SIGTERM, signal.SIGTSTP, signal.SIGWINCH, signal.SIGRTMIN):
            send(front.pid, number)
            assert front.stdout.readline() == f"got {int(number)}\n"
        front.send_signal(signal.SIGPWR)
        assert (front.stdout.read(), front.wait(PATIENCE)) == ("", 0)


def test_killing_it_kills_the_command():
    with listening() as (front, listener):
        watcher = listener.parent()
        front.kill()
        wait_for(lambda: has_ended(listener) and has_ended(watcher), "the end of both")


def test_it_is_stopped_for_as_long_as_the_command_is():
    with listening() as (front, listener):
        listener.suspend()
        assert os.WIFSTOPPED(os.waitpid(front.pid, os.WUNTRACED)[1])
        listener.resume()
        assert front.stdout.readline() == f"got {int(signal.SIGCONT)}\n"
        front.send_signal(signal.SIGPWR)
        assert (front.stdout.read(), front.wait(PATIENCE)) == ("", 0)


def test_the_death_of_the_watcher_costs_only_the_report():
    with listening() as (front, listener):
        watcher = listener.parent()
        wait_for(lambda: watcher.name() == "wg-watch", "the watcher")
        watcher.kill()
        assert "there is no report" in front.stderr.readline()
        front.terminate()
        assert front.stdout.readline() == f"got {int(signal.SIGTERM)}\n"
        front.send_signal(signal.SIGPWR)
        assert front.wait(PATIENCE) == 0


def test_a_blocked_driver_does_not_hold_up_the_status(tmp_path):
    (tmp_path / "proc/sys/kernel/yama").mkdir(parents=True)
    os.mkfifo(tmp_path / "proc/sys/kernel/yama/ptrace_scope")
    result = run(WAVEGAUGE, "run", f"--path.rootfs={tmp_path}", "sh", "-c", "exit 3", check=False)
    assert result.returncode == 3 and "cannot write the report" in result.stderr


def test_job_control_works_in_a_terminal():
    with Terminal("bash", "--norc", "-i", PS1="$ ", HISTFILE=os.devnull, columns=200,
                  lines=50) as terminal:
        def enter(line, expected, times=1):
            terminal.press(line, "Enter")
            terminal.wait_for(lambda screen: screen.count(expected) >= times)

        enter(f"{' '.join(RUN)} -- sed -u s/^/heard:/", "sed -u")
        enter("one", "heard:one")
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        enter("echo status $?", f"status {128 + signal.SIGTSTP}")

        # In the background it is stopped by its first read.
        enter("bg; wait %1; echo status $?", f"status {128 + signal.SIGTTIN}")
        enter("fg", "sed -u", times=5)
        enter("two", "heard:two")
        terminal.press("C-c")
        terminal.wait_for("no report of sed")
        enter("echo status $?", f"status {128 + signal.SIGINT}")


def test_where_it_sees_nothing_it_says_so_and_runs_the_command(tmp_path):
    result = run(WAVEGAUGE, "run", f"--path.rootfs={tmp_path}", "--kill-on-hang", "--",
                 "sh", "-c", "sleep 0.3; echo ran")
    assert result.stdout == "ran\n"
    assert result.stderr.splitlines()[-1].startswith(
        "wavegauge: no report of sh: this machine shows no AMD GPU")
