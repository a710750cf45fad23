"""`wavegauge check`: its status and its lines."""

import json

import pytest

from harness import Daemon, run_wavegauge, wait_for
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
    assert result.stdout.split("\n")[2].endswith("(action: reboot)")
