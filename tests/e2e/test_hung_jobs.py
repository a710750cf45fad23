"""When the shipped rules page for a job of several ranks, and whom they name, in virtual time."""

import json

import pytest

from harness import require_tool, run
from harness.made_up_jobs import Rank, input_series, owners, pod_uid, selector
from harness.rules import RULES_DIR, groups_of, shipped_rules

ALERT = "WavegaugeSuspectedStall"
(GROUP,) = [group for group in groups_of(RULES_DIR / "alerts.yml")
            if group["name"] == "wavegauge-hangs"]

HANG, END = 360, 1020
STALL = {HANG: "stalled"}
JOB = {"job": "wavegauge", "workload_kind": "slurm", "workload_id": "4242"}


def job_of(story, odd_story=None):
    """Eight ranks on four nodes. The odd one is on the second GPU of the node n2."""
    return [Rank(index // 2, index % 2, odd_story if index == 5 and odd_story else story)
            for index in range(8)]


def pods_of(story, odd_story):
    return [Rank(index, 0, odd_story if index == 5 else story, "pod", pod_uid(index))
            for index in range(8)]


def constant(series, interval=15, since=0):
    return [{"series": selector(name, labels),
             "values": f"{f'_x{since // interval} ' if since else ''}1+0x{END // interval}"}
            for name, labels in series]


def alert(labels, summary):
    runbook = shipped_rules("alert")[ALERT]["annotations"]["runbook"]
    name = "{workload_kind} {workload_id}".format(**labels)
    return {"exp_labels": {**labels, "severity": "warning"},
            "exp_annotations": {"summary": f"Workload {name} is stalled on {summary}",
                                "description": f"Workloads: {name}", "runbook": runbook}}


def alone(rank):
    return alert(rank.labels, "GPU {gpu} partition 0 of {instance}.".format(**rank.labels))


@pytest.fixture
def check(tmp_path):
    def check(ranks, alerts=(), first=END, by=END, until=END, more=(), interval=15):
        """No alert fires before `first`. Exactly these fire from `by` to `until`, and no other."""
        ever = f"count(count_over_time(ALERTS[{END}s])) or vector(0)"
        case = {
            "interval": f"{interval}s",
            "input_series": [*input_series(ranks, interval, END), *more],
            "promql_expr_test": [
                {"expr": ever, "eval_time": f"{time}s", "exp_samples": [{"value": count}]}
                for time, count in ((first - 1, 0), (END, len(alerts)))],
            "alert_rule_test": [
                {"alertname": ALERT, "eval_time": f"{time}s", "exp_alerts": list(alerts)}
                for time in range(by, until + 1, 15)]}
        (tmp_path / "rules.yml").write_text(json.dumps({"groups": [GROUP]}))
        (tmp_path / "case.yml").write_text(json.dumps(
            {"rule_files": ["rules.yml"], "evaluation_interval": "15s", "tests": [case]}))
        run(require_tool("promtool"), "test", "rules", tmp_path / "case.yml")
    return check


def odd(kind):
    return alert(JOB, f"7 of its GPUs. Odd rank: n2 GPU 0000:15:00.0/0 ({kind}).")


def test_a_job_whose_ranks_are_all_stalled_pages_within_a_minute(check):
    check(job_of(STALL), [alert(JOB, "8 of its GPUs.")], HANG + 20, HANG + 60)


def test_a_rank_that_has_ended_pages_within_a_minute_and_stays_named(check):
    check(job_of(STALL, {HANG: "ended"}), [odd("gone")], HANG + 20, HANG + 60)


def test_a_rank_that_spins_without_a_backlog_is_named(check):
    summary = "8 of its GPUs. Odd rank: n2 GPU 0000:15:00.0/0 (spinning)."
    check(job_of(STALL, {HANG: "spinning"}), [alert(JOB, summary)], HANG + 20, HANG + 60)


def test_a_node_that_dies_pages_within_two_minutes(check):
    ranks = [Rank(node, 0, {HANG: "silent"} if node == 2 else STALL) for node in range(4)]
    summary = "3 of its GPUs. Odd rank: n2 GPU 0000:05:00.0/0 (gone)."
    check(ranks, [alert(JOB, summary)], HANG + 60, HANG + 120)


@pytest.mark.parametrize("state, kind, minutes", [
    ("idle", "stuck_on_host", 5), ("evicted", "evicted", 5), ("unknown", "unseen", 5),
    ("working", "working", 10), ("waiting", "waiting", 10)])
def test_a_rank_that_may_be_healthy_is_given_its_time(check, state, kind, minutes):
    check(job_of(STALL, {HANG: state}), [odd(kind)], HANG + 60 * minutes, HANG + 60 * minutes + 45)


@pytest.mark.parametrize("finding, level", [
    ("ecc_uncorrectable", "critical"), ("gpu_reset", "warning")])
def test_a_new_fault_at_a_rank_ends_the_patience(check, finding, level):
    ranks = job_of(STALL, {HANG: "idle"})
    fault = {**ranks[5].place, "subject": "hardware", "finding": finding, "level": level}
    check(ranks, [odd("stuck_on_host")], HANG + 20, HANG + 60,
          more=constant([("wavegauge_finding", fault)], since=HANG))


def on_host(rank, state, *findings):
    series = [("wavegauge_finding", {**rank.labels, "finding": name}) for name in findings]
    series.append(("wavegauge_workload_host_state", {**rank.labels, "state": state}))
    return constant(series, since=HANG)


@pytest.mark.parametrize("state, findings, kind, seconds", [
    ("stopped", ["host_stuck"], "stuck_on_host", 20),
    ("blocked", ["host_stuck"], "stuck_on_host", 20),
    ("sleeping", ["host_stuck"], "stuck_on_host", 300), ("io", [], "busy_on_host", 600)])
def test_the_host_side_sets_the_wait_and_is_named(check, state, findings, kind, seconds):
    ranks = job_of(STALL, {HANG: "idle"})
    number = {"series": selector("wavegauge_workload_rank", ranks[5].labels), "values": "1234567x9"}
    summary = f"7 of its GPUs. Odd rank: n2 GPU 0000:15:00.0/0, rank 1234567 ({kind}, {state})."
    check(ranks, [alert(JOB, summary)], HANG + seconds, HANG + seconds + 45,
          more=[number, *on_host(ranks[5], state, *findings)])


def has_just_made_progress(rank):
    return constant([("wavegauge_workload_no_progress_seconds", rank.labels)])


def test_a_rank_that_has_only_begun_to_wait_is_not_said_to_run_a_long_kernel(check):
    ranks = job_of(STALL, {HANG: "waiting"})
    check(ranks, [odd("working")], HANG + 600, HANG + 645, more=has_just_made_progress(ranks[5]))


def test_a_rank_that_has_just_left_the_host_is_not_named_beside_one_that_has_not(check):
    ranks = job_of(STALL, {HANG: "idle"})
    ranks[0].story = {HANG: "idle", END - 20: "waiting"}
    summary = "6 of its GPUs. Odd rank: n2 GPU 0000:15:00.0/0 (busy_on_host, io)."
    check(ranks, [alert(JOB, summary)], HANG + 600, HANG + 645,
          more=on_host(ranks[5], "io") + has_just_made_progress(ranks[0]))


def test_work_on_a_crowded_gpu_whose_queues_are_unseen_may_be_a_neighbours(check):
    ranks = job_of(STALL, {HANG: "working"})
    place = ranks[5].place
    check(ranks, [odd("unseen")], HANG + 600, HANG + 645, more=constant([
        ("wavegauge_finding", {**place, "finding": "hangs_unseen"}),
        ("wavegauge_finding", {**place, "gpu_partition": "0", "finding": "oversubscribed"})]))


def test_a_rank_whose_queues_are_unseen_is_at_work_only_once_it_could_have_seemed_stalled(check):
    ranks = job_of(STALL, {HANG: "working"})
    fault = {**ranks[0].place, "subject": "hardware", "finding": "gpu_reset", "level": "warning"}
    more = [*constant([("wavegauge_finding", {**ranks[5].place, "finding": "hangs_unseen"})]),
            *constant([("wavegauge_finding", fault)], since=HANG)]
    check(ranks, [odd("unseen")], HANG + 20, HANG + 60, HANG + 90, more=more)
    check(ranks, [odd("working")], HANG + 20, HANG + 150, HANG + 240, more=more)


def test_a_rank_that_has_ended_keeps_its_number(check):
    ranks = job_of(STALL, {HANG: "ended"})
    number = {"series": selector("wavegauge_workload_rank", ranks[5].labels),
              "values": f"0x{HANG // 15} stale"}
    summary = "7 of its GPUs. Odd rank: n2 GPU 0000:15:00.0/0, rank 0 (gone)."
    check(ranks, [alert(JOB, summary)], HANG + 20, HANG + 60, more=[number])


def test_a_number_that_two_nodes_give_is_left_out(check):
    ranks = job_of(STALL, {HANG: "ended"})
    check(ranks, [odd("gone")], HANG + 20, HANG + 60,
          more=constant([("wavegauge_workload_rank", ranks[index].labels) for index in (1, 5)]))


def test_a_suspended_job_never_pages(check):
    ranks = job_of(STALL, {HANG: "idle"})
    check(ranks, more=[row for rank in ranks for row in on_host(rank, "stopped", "host_stuck")])


@pytest.mark.parametrize("seconds", [24, 28, 33])
def test_long_collectives_of_all_ranks_never_page(check, seconds):
    story = {start + lag: state for start in range(60, END, seconds + 4)
             for lag, state in ((0, "stalled"), (seconds, "working"))}
    check([Rank(0, gpu, story) for gpu in range(2)])


@pytest.mark.parametrize("interval", [15, 30, 60])
@pytest.mark.parametrize("state", ["idle", "working", "waiting"])
def test_four_minutes_of_one_rank_never_page(check, state, interval):
    """The job does this twice, with one minute of work in between."""
    def twice(what):
        return {HANG: what, HANG + 240: "working", HANG + 300: what, HANG + 540: "working"}

    check(job_of(twice("stalled"), twice(state)), interval=interval)


def test_an_old_fault_and_a_restart_of_a_daemon_do_not_make_a_checkpoint_a_hang(check):
    ranks = [Rank(node, 0, {HANG: "stalled", HANG + 240: "working"}) for node in range(3)]
    ranks += [Rank(3, 0, {HANG: "idle", HANG + 60: "silent", HANG + 105: "idle",
                          HANG + 240: "working"})]
    old = {**ranks[0].place, "finding": "pages_failed", "subject": "hardware", "level": "critical"}
    check(ranks, more=constant([("wavegauge_finding", old)]))


@pytest.mark.parametrize("interval", [15, 60])
@pytest.mark.parametrize("stages, seconds", [(2, 35), (2, 65), (4, 25), (8, 30)])
def test_the_bubbles_of_a_pipeline_never_page(check, stages, seconds, interval):
    def story(stage):
        turns = range(stage * seconds, END, stages * seconds)
        return {0: "stalled", **{turn + seconds: "stalled" for turn in turns},
                **{turn: "working" for turn in turns}}

    check([Rank(stage, 0, story(stage)) for stage in range(stages)], interval=interval)


def test_long_kernels_on_every_gpu_never_page(check):
    check(job_of({HANG: "waiting"}))


def test_failed_scrapes_do_not_end_the_alert(check):
    story = {HANG: "stalled", HANG + 300: "silent", HANG + 330: "stalled"}
    check([Rank(0, gpu, story) for gpu in range(2)], [alert(JOB, "2 of its GPUs.")],
          HANG + 20, HANG + 60)


def test_a_rank_that_stalls_while_most_work_has_its_own_alert(check):
    ranks = job_of({}, STALL)
    check(ranks, [alone(ranks[5])], HANG + 300, HANG + 345)


def test_a_unit_of_one_name_on_two_nodes_is_not_one_job(check):
    ranks = [Rank(node, 0, STALL, "unit", "serve.service") for node in range(2)]
    check(ranks, [alone(rank) for rank in ranks], HANG + 300, HANG + 345)


@pytest.mark.parametrize("kind, name", [
    ("PyTorchJob", "llama"), ("RayCluster", "llama"), ("JobSet", "llama"), ("Job", "llama"),
    ("LeaderWorkerSet", "llama-0")])
def test_a_hung_job_of_eight_pods_has_one_alert_that_names_the_pod(check, kind, name):
    pods, series = owners(kind, 8)
    replica = [(name, {**labels, "instance": "other:8080"}) for name, labels in series]
    labels = {**JOB, "workload_kind": kind, "workload_id": f"ml/{name}"}
    summary = f"7 of its GPUs. Odd rank: pod {pods[5]} on n5 GPU 0000:05:00.0/0 (gone)."

    check(pods_of(STALL, {HANG: "ended"}), [alert(labels, summary)], HANG + 20, HANG + 60,
          more=constant(series + replica))


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "plain Job", None])
def test_other_pods_are_judged_one_by_one_and_get_the_time_of_a_checkpoint(check, kind):
    ranks = pods_of(STALL, {HANG: "idle"})
    check(ranks, [alone(rank) for rank in ranks if rank is not ranks[5]], HANG + 300, HANG + 345,
          more=constant(owners(kind, 8)[1] if kind else []))
