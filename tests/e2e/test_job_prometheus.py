"""`wavegauge job --prometheus` and the workload dashboard, on jobs of 64 simulated GPUs."""

import json
import re
import socket
import time
import urllib.parse

import pytest

from harness import Prometheus, run_wavegauge
from harness.boards import BOARDS, interpolate, queries
from harness.rules import evaluated_each_second
from harness.stand_in import StandIn, altered, cut_at_ten_rows
from harness.stored_jobs import ODD_NODE, ODD_PID, ODD_PLACE, StoredJobs, instance

STEP, SECONDS, HANG_SECONDS = 30, 360, 240
JOBS = {"healthy": "5100", "throttled": "5101", "stuck_on_host": "5102", "spinning": "5103"}
ALL_WAIT, WITH_A_GAP, UNEVEN = "5200", "5201", "5202"

# The jobs ran two days ago, across the turn of an hour.
START = (int(time.time()) - 2 * 86400) // 3600 * 3600 - 100
END = START + SECONDS
PANELS = dict(queries(BOARDS["workload"]))


def miss_scrapes(node, labels, values):
    return values[:3] if node == 0 else values


def throttle_unevenly(node, labels, values):
    """The highest share is over three times the lowest ones, but not the median."""
    if labels["__name__"] != "wavegauge_gpu_throttled_seconds_total" or labels["cause"] != "power":
        return values
    share = [0.1, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2, 0.35][int(labels["gpu"][5])]
    return [share * STEP * index for index in range(len(values))]


@pytest.fixture(scope="module")
def prometheus():
    stored = StoredJobs(STEP)
    for role, job in JOBS.items():
        stored.add_job(job, role, 8, START, SECONDS)
    stored.add_job(ALL_WAIT, "waiting", 2, START, SECONDS)
    stored.add_job(WITH_A_GAP, "healthy", 2, START, SECONDS, edit=miss_scrapes)
    stored.add_job(UNEVEN, "healthy", 1, START, SECONDS, edit=throttle_unevenly)
    with Prometheus() as server:
        stored.send(server)
        yield server


def ask(server, *arguments):
    return run_wavegauge("job", f"--prometheus={server.url}", *arguments, check=False)


def report_of(server, job):
    result = ask(server, job, "--format=json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def panel(server, title, job, moment):
    values = {"workload_kind": "slurm", "workload_id": job, "nodes": f"node-{job}-.*",
              "__range": "1h", "__rate_interval": "2m"}
    query = {"query": interpolate(PANELS[title], values), "time": moment}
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
        began = START + SECONDS - HANG_SECONDS
        assert odd["pids"] == [ODD_PID] and report["hang"]["waiting"] == 63 + (kind == "spinning")
        assert report["hang"]["confirmed"] == (kind == "spinning")
        assert report["hang"]["since_timestamp_seconds"] == pytest.approx(began, abs=STEP + 10)
        assert report["causes"][0]["cause"] == kind
        assert planted.items() <= report["causes"][0].items()

    text = ask(prometheus, JOBS[kind]).stdout
    assert f"\n  {odd['summary']}\n" in text and len(text.splitlines()) < 17


@pytest.mark.parametrize("job, count", [(JOBS["throttled"], 1), (JOBS["healthy"], 0), (UNEVEN, 0)])
def test_the_dashboard_and_the_command_name_the_same_slowed_ranks(prometheus, job, count):
    keys = ["kind", "instance", "gpu", "gpu_partition"]
    named = [{key: str(odd[key]) for key in keys} for odd in report_of(prometheus, job)["odd_ones"]]

    assert len(named) == count
    assert [row["metric"] for row in panel(prometheus, "Odd ranks", job, END + 600)] == named


def test_the_dashboard_the_alert_and_the_command_name_the_same_rank_of_a_hang(tmp_path):
    stored = StoredJobs(STEP)
    stored.add_job("5300", "stuck_on_host", 4, int(time.time()) - 600, 900, hang_seconds=780)
    with Prometheus() as server:
        stored.send(server)
        server.start_rules(evaluated_each_second(tmp_path))
        server.wait_for('ALERTS{alertname="WavegaugeSuspectedStall"}')
        (alert,) = server.json("/api/v1/alerts")["data"]["alerts"]
        (row,) = panel(server, "Odd ranks", "5300", time.time() + 60)
        report = report_of(server, "5300")

    (odd,) = report["odd_ones"]
    assert report["hang"]["confirmed"] and odd["instance"] == instance("5300", ODD_NODE)
    assert row["metric"] == {key: str(odd[key]) for key in row["metric"]}
    assert alert["annotations"]["summary"].endswith(
        "31 of its GPUs. Odd rank: {instance} GPU {gpu}/0 ({kind}, {host_state}).".format(**odd))


def test_the_dashboard_reads_only_the_series_of_the_job_or_of_its_nodes():
    for title, query in queries(BOARDS["workload"]):
        for name, matchers in re.findall(r"(?<![\w:])(wavegauge_\w+)(\{.*?\})?", query):
            assert "$workload_id" in matchers or "$nodes" in matchers, f"{name} in {title}"


def test_a_healthy_job_is_found_and_summed_up_with_no_odd_one(prometheus):
    report = report_of(prometheus, f"{JOBS['healthy']}_1")

    assert (report["odd_ones"], report["hang"], report["complete"]) == ([], None, True)
    assert [report[key] for key in ("workload_id", "user", "job_name", "nodes")] == [
        JOBS["healthy"], "ada", "train", 8]
    assert report["start_timestamp_seconds"] == pytest.approx(START, abs=STEP + 10)
    assert report["end_timestamp_seconds"] == pytest.approx(END, abs=STEP + 10)
    for row in report["gpus"]:
        assert row["allocated_seconds"] == pytest.approx(SECONDS, abs=2 * STEP)
        assert row["packets_per_second"] == pytest.approx(1000, rel=0.1)
        assert 1e9 < row["clock_mean_hertz"] < 2.2e9 and 500 < row["power_mean_watts"] < 750
        assert row["occupancy_mean_ratio"] == pytest.approx(0.5, abs=0.08)
        assert 500 * SECONDS < row["energy_joules"] < 750 * SECONDS
        assert (row["vram_peak_bytes"], row["queues_peak"], row["stalled_seconds"]) == (
            64 << 30, 2, 0)


def test_the_dashboard_describes_the_run_and_not_the_time_after_it(prometheus):
    assert len(panel(prometheus, "Power", JOBS["healthy"], END - 60)) == 64
    assert panel(prometheus, "Power", JOBS["healthy"], END + 55) == []
    (peak,) = panel(prometheus, "Peak VRAM", JOBS["healthy"], END + 1800)
    assert float(peak["value"][1]) == 64 * (64 << 30)


def test_a_hang_with_no_odd_rank_says_so(prometheus):
    assert "16 of 16 GPUs waiting; no GPU was seen to differ" in ask(prometheus, ALL_WAIT).stdout


@pytest.mark.parametrize("form", ["%s", "%F %T", "%F %R", "%FT%T"])
def test_an_earlier_time_gives_the_report_from_before_the_hang(prometheus, form):
    moment = time.strftime(form, time.localtime(START + 100))
    report = json.loads(ask(prometheus, ALL_WAIT, f"--prometheus.time={moment}",
                            "--format=json").stdout)

    assert (report["hang"], report["end_timestamp_seconds"]) == (None, None)
    assert report["duration_seconds"] == pytest.approx(100, abs=STEP + 10)
    assert ask(prometheus, ALL_WAIT, f"--prometheus.time={moment} pm").returncode == 2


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
    with altered(prometheus, lambda reply: reply.update(warnings=["a store is away"])) as server:
        assert "incomplete: Prometheus warns: a store is away" in ask(server, ALL_WAIT).stdout
        assert "but Prometheus warns: a store is away" in ask(server, "1").stderr


def test_a_reply_that_is_cut_short_without_a_word_is_noticed(prometheus):
    with altered(prometheus, cut_at_ten_rows) as server:
        report = report_of(server, ALL_WAIT)
    assert not report["complete"] and "at 10 of the job's 16 GPUs" in report["warnings"][0]


def test_no_query_matches_names_by_a_pattern_or_has_a_long_url(prometheus):
    """Google's managed Prometheus refuses the first, and nginx the second."""
    with altered(prometheus, lambda reply: None) as server:
        report_of(server, JOBS["stuck_on_host"])
    assert not [path for path, _ in server.requests if "__name__" in path]
    assert max(len(path) for path, headers in server.requests
               if "Content-Length" not in headers) < 4096
