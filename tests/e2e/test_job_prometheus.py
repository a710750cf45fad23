"""`wavegauge job --prometheus` and the workload dashboard, on jobs of 64 simulated GPUs."""

import json
import socket
import time
import urllib.parse

import pytest

from harness import Prometheus, run_wavegauge
from harness.boards import BOARDS, interpolate, queries
from harness.rules import metric_names
from harness.stand_in import StandIn
from harness.stored_jobs import (HANG_SECONDS, ODD_NODE, ODD_PID, ODD_PLACE, START_SECONDS,
                                 StoredJobs, instance)

STEP, SECONDS = 30, 360
JOBS = {"healthy": "5100", "throttled": "5101", "stuck_on_host": "5102", "spinning": "5103"}
ALL_WAIT, WITH_A_GAP = "5200", "5201"

# Two days ago, and across the turn of an hour as the command counts them.
ORIGIN = int(time.time()) - 2 * 86400 - 100
PANELS = dict(queries(BOARDS["workload"]))


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    stored = StoredJobs(tmp_path_factory.mktemp("jobs"), ORIGIN, STEP, SECONDS,
                        metric_names(PANELS["Power"]))
    for role, job in JOBS.items():
        stored.add(job, role, 8)
    stored.add(ALL_WAIT, "waiting", 2)
    stored.add(WITH_A_GAP, "healthy", 2, missed=range(3, 99))
    with Prometheus(data=stored.store()) as server:
        yield server


def ask(server, *arguments):
    return run_wavegauge("job", f"--prometheus={server.url}", *arguments, check=False)


def report_of(server, job):
    result = ask(server, job, "--format=json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def panel(server, title, job, seconds_after_the_end):
    values = {"workload_kind": "slurm", "workload_id": job, "__range": "1h",
              "__rate_interval": "2m"}
    query = {"query": interpolate(PANELS[title], values),
             "time": ORIGIN + START_SECONDS + SECONDS + seconds_after_the_end}
    return server.json(f"/api/v1/query?{urllib.parse.urlencode(query)}")["data"]["result"]


@pytest.mark.parametrize("kind", ["stuck_on_host", "spinning", "throttled"])
def test_the_planted_rank_is_named_and_no_other(prometheus, kind):
    report = report_of(prometheus, JOBS[kind])
    planted = {"instance": instance(JOBS[kind], ODD_NODE), **ODD_PLACE}
    (odd,) = report["odd_ones"]

    assert len(report["gpus"]) == 64
    assert odd["kind"] == kind and planted.items() <= odd.items()
    if kind == "throttled":
        assert report["hang"] is None
    else:
        began = ORIGIN + START_SECONDS + SECONDS - HANG_SECONDS
        assert odd["pids"] == [ODD_PID] and report["hang"]["waiting"] == 63
        assert report["hang"]["since_timestamp_seconds"] == pytest.approx(began, abs=STEP + 10)
        assert report["summary"].startswith("stalled for up to ")

    text = ask(prometheus, JOBS[kind]).stdout
    assert f"\n  {odd['summary']}\n" in text and len(text.splitlines()) < 16

    (row,) = panel(prometheus, "Odd ranks", JOBS[kind], 600)
    assert row["metric"] == {**planted, "gpu_partition": "0", "state": kind.replace("_", " ")}


def test_a_healthy_job_is_found_and_summed_up_with_no_odd_one(prometheus):
    report = report_of(prometheus, f"{JOBS['healthy']}_1")
    start = ORIGIN + START_SECONDS

    assert (report["odd_ones"], report["hang"], report["complete"]) == ([], None, True)
    assert [report[key] for key in ("workload_id", "user", "job_name", "nodes")] == [
        JOBS["healthy"], "ada", "train", 8]
    assert report["start_timestamp_seconds"] == pytest.approx(start, abs=STEP + 10)
    assert report["end_timestamp_seconds"] == pytest.approx(start + SECONDS, abs=STEP + 10)
    for row in report["gpus"]:
        assert row["allocated_seconds"] == pytest.approx(SECONDS, abs=2 * STEP)
        assert row["occupancy_mean_ratio"] == pytest.approx(0.5, abs=0.08)
        assert 500 * SECONDS < row["energy_joules"] < 750 * SECONDS
        assert (row["vram_peak_bytes"], row["queues_peak"], row["stalled_seconds"]) == (
            64 << 30, 2, 0)
    assert panel(prometheus, "Odd ranks", JOBS["healthy"], 600) == []


def test_the_dashboard_describes_the_run_and_not_the_time_after_it(prometheus):
    assert len(panel(prometheus, "Power", JOBS["healthy"], -60)) == 64
    assert panel(prometheus, "Power", JOBS["healthy"], 55) == []
    (peak,) = panel(prometheus, "Peak VRAM", JOBS["healthy"], 1800)
    assert float(peak["value"][1]) == 64 * (64 << 30)


def test_a_hang_with_no_odd_rank_says_so(prometheus):
    assert "16 of 16 GPUs waiting; none differs" in ask(prometheus, ALL_WAIT).stdout


def test_a_node_that_was_not_scraped_makes_it_incomplete(prometheus):
    report = report_of(prometheus, WITH_A_GAP)
    assert not report["complete"] and instance(WITH_A_GAP, 0) in report["warnings"][0]


@pytest.mark.parametrize("arguments, words", [
    (["5104"], "near matches: 5103, 5102, 5101, 5100"),
    (['x"}\\(\n'], "in the last 30 days"),
    (["5100", '--prometheus.match=job="other"'], "which has no series of wavegauge"),
    (["5100", "--prometheus.days=1"], "last 1 days"),
    (["5100", "--prometheus.match=job=="], "HTTP status 400: ")])
def test_what_cannot_be_found_is_explained(prometheus, arguments, words):
    result = ask(prometheus, *arguments)
    assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


@pytest.mark.parametrize("reply, status, words", [
    ({"status": "error", "error": "query timed out"}, 503, "HTTP status 503: query timed out"),
    ({"status": "error", "error": "no store"}, 200, "reports an error: no store"),
    ({"status": "success", "data": {"result": []}}, 200, "gives an empty reply"),
    ({"jobs": []}, 200, "is not that of Prometheus"),
    (b'{"status": "success", "data": {"res', 200, "is not a JSON object")])
def test_a_failure_of_prometheus_is_reported_as_such(reply, status, words):
    with StandIn(reply, status) as server:
        result = ask(server, "5100")
    assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


def test_a_prometheus_that_does_not_answer_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        result = run_wavegauge("job", "1", "--prometheus.timeout=100ms", f"--prometheus={url}",
                               check=False)
    assert result.returncode == 1 and "did not answer in time" in result.stderr


def test_a_partial_reply_is_not_passed_off_as_whole(prometheus):
    class Partial(StandIn):
        class Handler(StandIn.Handler):
            def do_GET(self):
                self.server.reply = {**prometheus.json(self.path), "warnings": ["a store is away"]}
                super().do_GET()

    with Partial({}) as server:
        assert "incomplete: Prometheus warns: a store is away" in ask(server, ALL_WAIT).stdout
        assert "but Prometheus warns: a store is away" in ask(server, "1").stderr
