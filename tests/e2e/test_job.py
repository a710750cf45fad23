"""`wavegauge job` on one node."""

import json

import pytest

from harness import run_wavegauge
from harness.openapi import SPEC, check_document
from harness.stand_in import StandIn


def report(workload_id, kind="slurm", **rest):
    return {"workload_kind": kind, "workload_id": workload_id, "summary": "fine", "complete": True,
            "gpus": [{"gpu": "0000:05:00.0", "gpu_partition": 0, "allocated_seconds": 3725,
                      "energy_joules": None, "vram_peak_bytes": 3 << 30}], **rest}


JOBS = [report("4244", array_id="4243_7", job_name="sweep\x1b[2J\nx"),
        report("4245", array_id="4243_8", complete=False),
        report("6f1c", "pod", pod_namespace="ml", pod_name="serve-0"),
        report("ab" * 32, "container"), report("1000"), report("1000", "user")]


def job(server, *arguments, **options):
    return run_wavegauge("job", f"--url={server.url}", *arguments, check=False, **options)


class FilteringDaemon(StandIn):
    """The daemon resolves a job's names. This one knows only ids."""

    class Handler(StandIn.Handler):
        def do_GET(self):
            name = self.path.partition("?workload_id=")[2]
            self.server.reply = {"jobs": [job for job in JOBS if name in ("", job["workload_id"])]}
            super().do_GET()


@pytest.fixture(scope="module")
def stand_in():
    with FilteringDaemon({}) as server:
        yield server


def test_a_real_report_as_json_and_as_text_with_no_environment(demo):
    listed = json.loads(job(demo, "--format=json").stdout)["jobs"]
    wanted = next(each for each in listed if each["job_name"])
    name = wanted["workload_id"]

    printed = json.loads(job(demo, name, "--format=json").stdout)
    check_document(printed, SPEC["components"]["schemas"]["Report"])
    assert printed["start_timestamp_seconds"] == wanted["start_timestamp_seconds"]

    text = job(demo, name, env={}).stdout
    assert text.startswith(f"slurm {name}") and wanted["job_name"] in text
    assert all(f"{row['gpu']}/{row['gpu_partition']}" in text for row in printed["gpus"])
    assert len(job(demo).stdout.splitlines()) > len(listed) // 2 > 0


def test_each_way_to_name_a_job(demo):
    ways = ["{workload_id}", "{workload_kind}/{workload_id}", "{alias}", "{array_id}",
            "{job_name}", "{pod_name}", "{pod_namespace}/{pod_name}"]
    listed = json.loads(job(demo, "--format=json").stdout)["jobs"]

    for way in ways:
        wanted = next(each for each in listed if each["workload_kind"] in ("slurm", "pod")
                      and "None" not in way.format(**each))
        printed = json.loads(job(demo, way.format(**wanted), "--format=json").stdout)
        assert way.format(**printed) == way.format(**wanted)


@pytest.mark.parametrize("name, words", [
    ("4243", "near matches: 4243_7, 4243_8, 4244, 4245\n"), ("swee", "near matches: 4244\n"),
    ("987654", "older reports are in the journal)\n"), ("1000", "say slurm/1000 or user/1000\n")])
def test_a_name_that_means_no_one_job_says_what_might(stand_in, name, words):
    result = job(stand_in, name)
    assert (result.returncode, result.stdout) == (1, "") and result.stderr.endswith(words)


def test_text_shows_what_is_unknown_and_cannot_steer_a_terminal(stand_in):
    lines = job(stand_in, "4244").stdout.splitlines()
    assert lines[0] == 'slurm 4244 (4243_7) "sweep?[2J?x"'
    assert lines[-1].split() == ["0000:05:00.0/0", "1h02m", "-", "-", "3.0", "GiB", *"------"]
    assert "incomplete" in job(stand_in, "4245").stdout
    assert "\x1b" not in job(stand_in).stdout + job(stand_in, "\x1b[2J").stderr


@pytest.mark.parametrize("reply", [{}, {"jobs": 3}, {"jobs": [{"workload_kind": "slurm"}]}])
def test_a_foreign_reply_is_refused(reply):
    with StandIn(reply) as server:
        result = job(server, "1")
    assert result.returncode == 1 and "is not that of wavegauge" in result.stderr


@pytest.mark.parametrize("arguments, words", [
    ([""], "is empty"), (["--prometheus=http://127.0.0.1:1"], "needs a job's ID"),
    (["1", "--prometheus=http://127.0.0.1:1"], "exclude each other"),
    (["1", "--prometheus.days=0"], "from 1 to 400")])
def test_wrong_usage_exits_2(stand_in, arguments, words):
    result = job(stand_in, *arguments)
    assert result.returncode == 2 and words in result.stderr
