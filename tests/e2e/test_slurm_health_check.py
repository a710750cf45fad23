"""The script that hands the verdict to Slurm, between stand-ins for the daemon and scontrol."""

import pytest

from harness import BUILD_DIR, SOURCE_DIR, run
from harness.stand_in import LocalStandIn, finding

FIRST, SECOND, OTHER = "0000:12:00.0", "0000:25:00.0", "10000:11:00.0"
ECC = finding("ecc_uncorrectable", "hardware", "critical", f"{FIRST} has 5 errors", gpu=FIRST)
HOT = finding("overheated", "hardware", "critical", f"{SECOND} is hot", gpu=SECOND)
LINK = finding("pcie_degraded", "hardware", "warning")
HUNG = finding("stalled", "workload", "warning")
SILENT = finding("sampler_silent", "monitoring", "critical")

SCONTROL = """#!/bin/sh
case $1 in
show) printf 'NodeName=%s Arch=x86_64\\n   State=%s ThreadsPerCore=1\\n' "$3" "$STATE"
      [ -z "${LATER-}" ] || [ ! -e "$0.asked" ] || REASON=$LATER
      : >"$0.asked"
      [ -z "$REASON" ] || printf '   Reason=%s [root@2026-01-02T03:04:05]\\n' "$REASON" ;;
*) shift 2; echo "$*" >>"$0.calls" ;;
esac
"""
LOGGER = '#!/bin/sh\necho "$*" >>"$0.calls"\n'
RESUME = "State=RESUME"


def ours(line):
    return f"wavegauge: CRITICAL: {line} (node of 2 GPUs)"


def drain(line):
    return f"State=DRAIN Reason={ours(line)}"


FOR_ECC = ours(ECC["summary"])
DRAIN = drain(ECC["summary"])


def reply(verdict, *findings, judged=(FIRST, SECOND), unjudged=()):
    return {"verdict": verdict, "gpus_present": len(judged) + len(unjudged), "findings": findings,
            "judged_gpus": judged, "unjudged_gpus": unjudged}


@pytest.fixture
def health_check(tmp_path):
    """Runs it, and returns what it asked scontrol to change."""
    for name, text in ("scontrol", SCONTROL), ("logger", LOGGER):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
        (tmp_path / f"{name}.calls").touch()

    def run_it(answer, state, reason, settings="", **environment):
        (tmp_path / "settings").write_bytes(settings.encode())
        with LocalStandIn(tmp_path / "api", answer) as daemon:
            run(SOURCE_DIR / "packaging/slurm/slurm-health-check", f"--url={daemon.url}", env={
                "PATH": f"{tmp_path}:{BUILD_DIR}", "SLURMD_NODENAME": "node17", "STATE": state,
                "REASON": reason, "WAVEGAUGE_SLURM_SETTINGS": f"{tmp_path}/settings",
                **environment})
        return (tmp_path / "scontrol.calls").read_text().strip()

    return run_it


@pytest.mark.parametrize("answer, state, reason, change", [
    (reply("critical", ECC), "ALLOCATED", "", DRAIN),
    (reply("critical", ECC), "IDLE+DRAIN", FOR_ECC, ""),
    (reply("critical", ECC), "IDLE+DRAIN", "wavegauge: CRITICAL: 7 of 8 GPUs", DRAIN),
    (reply("critical", ECC), "IDLE+DRAIN", "new fans", ""),
    (reply("ok"), "IDLE+DRAIN", FOR_ECC, RESUME),
    (reply("warning", LINK), "MIXED+DRAIN", FOR_ECC, RESUME),
    (reply("warning", LINK), "IDLE", "", ""),
    (reply("ok", HUNG), "ALLOCATED", "", ""),
    (reply("ok"), "IDLE+DRAIN", "", ""),
    (reply("ok"), "IDLE+DRAIN", "ask before trusting wavegauge: it said so", ""),
    (reply("ok"), "IDLE+DRAIN+REBOOT_REQUESTED", FOR_ECC, ""),
    (reply("unknown", SILENT), "IDLE", "", ""),
    (reply("unknown", SILENT), "IDLE+DRAIN", FOR_ECC, ""),
    (b"not ours", "IDLE", "", ""),
])
def test_slurm_hears_only_what_is_ours_to_say(health_check, answer, state, reason, change):
    assert health_check(answer, state, reason) == change


@pytest.mark.parametrize("answer, reason, change", [
    (reply("ok", judged=[SECOND], unjudged=[FIRST]), FOR_ECC, ""),
    (reply("warning", LINK, judged=[FIRST], unjudged=[SECOND]), FOR_ECC, ""),
    (reply("ok", judged=[SECOND]), FOR_ECC, drain(f"{FIRST} is missing; 1 of 2 GPUs")),
    (reply("ok", judged=[SECOND]), ours(f"{FIRST} is missing; 1 of 2 GPUs"), ""),
    (reply("ok", judged=[]), FOR_ECC, drain(f"{FIRST} is missing; 0 of 2 GPUs")),
    (reply("ok", judged=[SECOND, OTHER]), FOR_ECC, drain(f"{FIRST} is missing")),
    (reply("ok"), ours(f"{SECOND} is hot; {OTHER} is hot"), drain(f"{OTHER} is missing")),

    # The second GPU has been given the address of the first, which has left the bus.
    (reply("ok", judged=[FIRST]), FOR_ECC, drain("1 of 2 GPUs")),

    # Another fault must not push the missing GPU out of the reason.
    (reply("critical", HOT, judged=[SECOND]), FOR_ECC,
     drain(f"{FIRST} is missing; {SECOND} is hot; 1 of 2 GPUs")),

    # Release 0.2.0 wrote no count, and its daemon lists no GPUs.
    (reply("ok"), f"wavegauge: CRITICAL: {FIRST} has 5 errors", RESUME),
    (reply("ok", judged=[SECOND, OTHER]), f"wavegauge: CRITICAL: {FIRST} has 5 errors",
     drain(f"{FIRST} is missing")),
    ({"verdict": "ok", "gpus_present": 2, "findings": []}, FOR_ECC, ""),
])
def test_it_resumes_only_when_every_gpu_is_there_and_judged(health_check, answer, reason, change):
    assert health_check(answer, "IDLE+DRAIN", reason) == change


@pytest.mark.parametrize("reason, has_store, change", [
    (ours(f"{FIRST} has failed 2 times within 30 days"), False, ""),
    (ours(f"{SECOND} is hot; {FIRST} has failed 3 times within 30 days"), False, ""),
    (ours(f"{FIRST} has failed 2 times within 30 days"), True, RESUME),
    (FOR_ECC, False, RESUME),
])
def test_a_board_that_kept_failing_returns_only_on_the_stores_word(health_check, reason, has_store,
                                                                   change):
    lost = {**LINK, "finding": "store_failed", "subject": "monitoring", "gpu": None}
    answer = reply("ok") if has_store else reply("warning", lost)
    assert health_check(answer, "IDLE+DRAIN", reason) == change


def test_a_reason_that_is_given_during_the_check_stays(health_check):
    assert health_check(reply("ok"), "IDLE+DRAIN", FOR_ECC, LATER="new fans") == ""


@pytest.mark.parametrize("settings", [
    'WAVEGAUGE_CHECK_OPTIONS="--expect-gpus=2 --ignore=ecc_uncorrectable"\n',
    "\ufeff# Saved on Windows\r\nWAVEGAUGE_CHECK_OPTIONS='--ignore=ecc_uncorrectable'\r\n\r\n",
    "# Saved on an old Mac\rWAVEGAUGE_CHECK_OPTIONS=--ignore=ecc_uncorrectable\r",
    "  export WAVEGAUGE_CHECK_OPTIONS=--ignore=ecc_uncorrectable # until Monday",
    'WAVEGAUGE_CHECK_OPTIONS=--ignore=ecc_uncorrectable\n[ -n "${UNSET-}" ] && echo\n',
])
def test_the_settings_as_people_save_them(health_check, settings):
    assert health_check(reply("critical", ECC), "IDLE+DRAIN", FOR_ECC, settings) == RESUME


BAD_SETTINGS = [
    "WAVEGAUGE_CHECK_OPTIONS=--expect-gpus=8 --ignore=stalled\n",
    'WAVEGAUGE_CHECK_OPTIONS = "--expect-gpus=8"\n',
    "WAVEGAUGE_CHECK_OPTIONS= --expect-gpus=8\n",
    'WAVEGAUGE_CHECK_OPTIONS="--expect-gpus=8\n',
]


@pytest.mark.parametrize("settings", BAD_SETTINGS)
@pytest.mark.parametrize("answer, reason, change", [
    (reply("ok"), FOR_ECC, ""), (reply("critical", ECC), "", DRAIN)])
def test_bad_settings_are_logged_and_stop_only_resumes(health_check, tmp_path, settings, answer,
                                                       reason, change):
    assert health_check(answer, "IDLE+DRAIN", reason, settings) == change
    assert f"{tmp_path}/settings has an error" in (tmp_path / "logger.calls").read_text()


def test_a_bad_option_is_logged(health_check, tmp_path):
    assert health_check(reply("ok"), "IDLE+DRAIN", FOR_ECC, "WAVEGAUGE_CHECK_OPTIONS=--nope") == ""
    assert "--nope" in (tmp_path / "logger.calls").read_text()


def test_a_wavegauge_without_the_command_drains_nothing(health_check, tmp_path):
    (tmp_path / "wavegauge").write_text("#!/bin/sh\necho 'unknown command' >&2; exit 2")
    (tmp_path / "wavegauge").chmod(0o755)
    assert health_check(reply("critical", ECC), "IDLE", "") == ""
