"""`wavegauge check`, and the script that hands its verdict to Slurm."""

import json

import pytest

from harness import BUILD_DIR, SOURCE_DIR, Daemon, run, run_wavegauge, wait_for
from harness.stand_in import StandIn, finding

ECC = finding("ecc_uncorrectable", "hardware", "critical", "0000:12:00.0 has 5 errors")
LINK = finding("pcie_degraded", "hardware", "warning")
HUNG = finding("stalled", "workload", "warning")
SILENT = finding("sampler_silent", "monitoring", "critical")
UNSEEN = finding("hangs_unseen", "monitoring", "info")
MISSING = finding("gpus_missing", "hardware", "critical", "7 of 9 GPUs")


def reply(verdict, *findings, gpus=7):
    return {"verdict": verdict, "gpus_present": gpus, "findings": findings}


def check(*arguments):
    return run_wavegauge("check", *arguments, check=False)


@pytest.mark.parametrize("answer, flags, status, line", [
    (reply("ok"), ["--expect-gpus=7"], 0, "OK: 7 GPUs"),
    (reply("ok", HUNG, UNSEEN), [], 0, "OK: 7 GPUs; 1 workload finding; 1 blind spot"),
    (reply("warning", LINK, HUNG), [], 1, "WARNING: about pcie_degraded"),
    (reply("critical", ECC, LINK), ["--expect-gpus=8"], 2,
     "CRITICAL: 0000:12:00.0 has 5 errors; 7 of 8 GPUs"),
    (reply("critical", MISSING), ["--expect-gpus=8"], 2, "CRITICAL: 7 of 8 GPUs"),
    (reply("critical", ECC, LINK), ["--ignore=ecc_uncorrectable"], 1,
     "WARNING: about pcie_degraded"),
    (reply("critical", ECC, LINK), ["--ignore=stalled,pcie_degraded", "--ignore=ecc_uncorrectable"],
     0, "OK: 7 GPUs; 2 ignored findings"),
    (reply("critical", ECC, SILENT), ["--ignore=ecc_uncorrectable"], 3,
     "UNKNOWN: about sampler_silent"),
    (reply("unknown", SILENT, gpus=None), ["--expect-gpus=8"], 3, "UNKNOWN: about sampler_silent"),
    (reply("ok", gpus=None), ["--expect-gpus=8"], 3, "UNKNOWN: the GPUs cannot be counted"),
    (reply("critical", *[ECC] * 64), [], 2,
     "CRITICAL: " + "0000:12:00.0 has 5 errors; " * 7 + "and 57 more"),
    (reply("warning", {**LINK, "summary": "a|b\nc\x1b[2J"}), [], 1, "WARNING: a/b?c?[2J"),
])
def test_the_status_and_the_first_line(answer, flags, status, line):
    with StandIn(answer) as server:
        text = check("--url", server.url, *flags)
        data = check("--url", server.url, *flags, "--format=json")
    assert (text.returncode, text.stdout.split("\n")[0]) == (status, line)
    assert "|" not in text.stdout and "\x1b" not in text.stdout

    report = json.loads(data.stdout)
    assert (data.returncode, report["verdict"].upper()) == (status, line.split(":")[0])
    assert len(report["findings"]) == text.stdout.count("\n") - 1


@pytest.mark.parametrize("arguments", [
    ["--ignore=nope"], ["--expect-gpus=-1"], ["--format=xml"], ["--once"], ["--expect=8"],
    ["extra"], ["--url=unix:/nonexistent"],
])
def test_wrong_usage_is_unknown_and_never_critical(arguments):
    result = check("--demo", *arguments)
    assert result.returncode == 3 and arguments[0].split("=")[0] in result.stderr


def test_a_sick_node_is_critical():
    with Daemon("--demo.scenario=sick") as daemon:
        wait_for(lambda: daemon.json("/api/v1/findings")["verdict"] == "critical", "the verdict")
        result = run_wavegauge("--expect-gpus", "8", "--url", daemon.url, "check", check=False)
    line = result.stdout.split("\n")[0]
    assert result.returncode == 2 and line.endswith("; 7 of 8 GPUs")
    assert line.startswith("CRITICAL: 0000:12:00.0 has 5 uncorrectable ECC errors")


SCONTROL = """#!/bin/sh
case $1 in
show) printf 'NodeName=%s Arch=x86_64\\n   State=%s ThreadsPerCore=1\\n' "$3" "$STATE"
      [ -z "$REASON" ] || printf '   Reason=%s [root@2026-01-02T03:04:05]\\n' "$REASON" ;;
*) printf '%s\\n' "$@" >>"$0.calls" ;;
esac
"""
OURS = "wavegauge: CRITICAL: 0000:12:00.0 has 5 errors"
DRAIN = ["update", "NodeName=node17", "State=DRAIN", f"Reason={OURS}"]
RESUME = ["update", "NodeName=node17", "State=RESUME"]


def run_health_check(directory, options, state, reason):
    """Returns what it asked scontrol to change."""
    for name, text in ("scontrol", SCONTROL), ("logger", "#!/bin/sh\n"):
        (directory / name).write_text(text)
        (directory / name).chmod(0o755)
    (directory / "settings").write_text(f'WAVEGAUGE_CHECK_OPTIONS="{options}"\n')
    (directory / "scontrol.calls").touch()

    run(SOURCE_DIR / "packaging/slurm/slurm-health-check", env={
        "PATH": f"{directory}:{BUILD_DIR}", "SLURMD_NODENAME": "node17", "STATE": state,
        "REASON": reason, "WAVEGAUGE_SLURM_SETTINGS": f"{directory}/settings"})
    return (directory / "scontrol.calls").read_text().splitlines()


@pytest.mark.parametrize("answer, state, reason, change", [
    (reply("critical", ECC), "ALLOCATED", "", DRAIN),
    (reply("critical", ECC), "IDLE+DRAIN", OURS, []),
    (reply("critical", ECC), "IDLE+DRAIN", "wavegauge: CRITICAL: 7 of 8 GPUs", DRAIN),
    (reply("critical", ECC), "IDLE+DRAIN", "new fans", []),
    (reply("ok"), "IDLE+DRAIN", OURS, RESUME),
    (reply("warning", LINK), "MIXED+DRAIN", OURS, RESUME),
    (reply("warning", LINK), "IDLE", "", []),
    (reply("ok", HUNG), "ALLOCATED", "", []),
    (reply("ok"), "IDLE+DRAIN", "ask before trusting wavegauge: it said so", []),
    (reply("ok"), "IDLE+DRAIN+REBOOT_REQUESTED", OURS, []),
    (reply("unknown", SILENT), "IDLE", "", []),
    (reply("unknown", SILENT), "IDLE+DRAIN", OURS, []),
    (b"not ours", "IDLE", "", []),
])
def test_slurm_hears_only_what_is_ours_to_say(tmp_path, answer, state, reason, change):
    with StandIn(answer) as server:
        assert run_health_check(tmp_path, f"--url={server.url}", state, reason) == change


def test_a_wavegauge_without_the_command_drains_nothing(tmp_path):
    (tmp_path / "wavegauge").write_text("#!/bin/sh\necho 'unknown command' >&2; exit 2")
    (tmp_path / "wavegauge").chmod(0o755)
    assert run_health_check(tmp_path, "", "IDLE", "") == []
