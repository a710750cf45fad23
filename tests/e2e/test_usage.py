"""The command line, and everything that describes it."""

import os
import re
import subprocess

import pytest

from harness import SOURCE_DIR, WAVEGAUGE, run, run_wavegauge

FLAG = r"(?<![\w-])--[a-z][\w.-]*\w"


def listed(heading, *command):
    """The names below one heading of --help-long."""
    text = run_wavegauge(*command, "--help-long").stdout
    section = re.search(rf"^{heading}.*\n((?:.+\n)+)", text, re.M)
    return re.findall(r"^  ([^\s=[]+)", section[1], re.M)


def test_wrong_usage_exits_2_naming_the_flag():
    result = run_wavegauge("--sample.waves", "fast", check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--sample.waves" in result.stderr and "'fast'" in result.stderr


def test_a_command_lists_only_its_own_flags_and_opens_nothing_for_that():
    assert "--format" in listed("Options", "dump", "--path.rootfs=/nonexistent")
    assert "--format" not in listed("Options", "doctor") + listed("Options")
    assert "--web.listen-address" in set(listed("Options")) - set(listed("Options", "dump"))


@pytest.mark.parametrize("command", [[], *([name] for name in listed("Commands"))], ids=" ".join)
def test_the_help_fits_a_screen_above_the_prompt_and_leads_to_the_rest(command):
    text = run_wavegauge(*command, "--help").stdout
    assert [line for line in text.splitlines() if len(line) > 80] == []
    assert len(text.splitlines()) < 24 and "--help-long" in text


def test_a_missing_root_exits_1_naming_it(tmp_path):
    result = run_wavegauge("--web.listen-address=127.0.0.1:0", f"--path.rootfs={tmp_path}/nope",
                           check=False)
    assert result.returncode == 1 and f"{tmp_path}/nope" in result.stderr


def test_the_version_is_printed_or_the_failure_told():
    assert re.fullmatch(r"wavegauge \d+\.\d+\.\d+\n", run_wavegauge("--version").stdout)
    with open("/dev/full", "w") as full:
        assert subprocess.run([WAVEGAUGE, "--version"], stdout=full).returncode == 1


@pytest.mark.parametrize("files", [["docs/configuration.md", "docs/commands.md"],
                                   ["packaging/wavegauge.8"]])
def test_the_manual_has_every_flag_and_no_other(files):
    text = "".join((SOURCE_DIR / file).read_text() for file in files).replace(r"\-", "-")
    per_collector = {f"--{verb}{name}" for verb in ("collector", "no-collector")
                     for name in ["", ".NAME", *(f".{each}" for each in listed("Collectors"))]}
    described = set(re.findall(FLAG, text)) - per_collector - {"--flag"}
    assert described == {flag for each in listed("Commands") for flag in listed("Options", each)}
    assert all(re.search(rf"\b{command}\b", text) for command in listed("Commands"))


def test_the_manual_has_every_collector():
    text = (SOURCE_DIR / "docs/configuration.md").read_text()
    assert [name for name in listed("Collectors") if f"`{name}`" not in text] == []


@pytest.mark.parametrize("words, offered", [
    (["d"], ["dump", "doctor"]),
    (["dump", "--sample.s"], ["--sample.sensors", "--sample.slow"]),
    (["dump", "--f"], ["--format"]),
    (["doctor", "--f"], []),
    (["dump", "--format", "="], ["prometheus", "json"]),
    (["dump", "d"], []),
    (["check", "--format", "="], ["text", "json"]),
    (["--demo", "top", "--o"], ["--once"]),
    (["kubelet", "--hea"], ["--health-socket"]),
    (["run", "--k"], ["--kill-on-hang"]),
    (["run", "--", "compge"], ["compgen"]),
    (["run", "--", "ls", "--k"], []),
    (["--no-collector.h"], ["--no-collector.hqd"]),
    (["--registers", "="], ["off", "safe", "all"]),
    (["--registers", "=", "s"], ["safe"]),
    (["--log.level", "d"], ["debug"]),
    (["--demo.scenario", "chu"], ["churn"]),
    (["--sample.waves", ""], []),
])
def test_the_shell_completes(words, offered):
    script = """source "$COMPLETION"; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#
                _wavegauge "$0"; echo "${COMPREPLY[@]}" """
    environment = {**os.environ, "COMPLETION": str(SOURCE_DIR / "packaging/completion.bash")}
    assert run("bash", "-c", script, WAVEGAUGE, *words, env=environment).stdout.split() == offered
