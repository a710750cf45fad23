"""What `wavegauge job --prometheus` makes of pods, requeues, faults, slow runs and poor stores."""

import json
import time

import pytest

from harness import Prometheus, run_wavegauge
from harness.stored_jobs import ODD_NODE, ODD_PLACE, StoredJobs, change_series, instance

STEP, SECONDS = 30, 360
START = (int(time.time()) - 3 * 3600) // STEP * STEP
END, HANG = START + SECONDS, START + SECONDS - 240
GPU = ODD_PLACE["gpu"]

OWNED = {"PyTorchJob": "6000", "RayCluster": "6001", "JobSet": "6002", "Job": "6003",
         "LeaderWorkerSet": "6004"}
REPLICAS, UNOWNED, MANY_PODS = "6005", "6006", "6007"
FAULTS, RESET, OLD_RESET, FAST, SLOW = "6100", "6101", "6102", "6103", "6104"
LONG_KERNEL, NUMBERED, NUMBERED_BY_NODE, BLIND = "6105", "6106", "6107", "6108"
MOVED, RESTARTED, OLD_RELEASE, STORED_TWICE, CONTAINER = "6200", "6201", "6202", "6203", "6204"
CONTAINER_ID = "c0ffee" * 10 + "abcd"


def slow_down(node, labels, values):
    if labels["__name__"] == "wavegauge_workload_dispatched_packets_total":
        return [value and 0.85 * value for value in values]
    return change_series({(1, "gpu_power_cap_watts"): 450})(node, labels, values)


def relabel(**changes):
    def edit(node, labels, values):
        labels.update({key: text.format(node=node) for key, text in changes.items()
                       if key in labels or key == "replica"})
        return values
    return edit


def without_states(node, labels, values):
    return None if "workload_state" in labels["__name__"] else values


def idle_as_waiting(node, labels, values):
    if (node, labels.get("gpu")) == (ODD_NODE, GPU) and labels.get("state") == "idle":
        labels.update(state="waiting", source="edited")
    if (node, labels.get("gpu")) == (ODD_NODE, GPU) and "no_progress" in labels["__name__"]:
        return [None if value is None else 60 for value in values]
    return values


def only_seems_stalled(node, labels, values):
    if labels.get("state") != "stalled":
        return values
    if labels["__name__"] == "wavegauge_workload_state":
        labels.update(__name__="wavegauge_finding", finding="seems_stalled", level="info")
        return values


def works_a_scrape_longer(node, labels, values):
    if (labels["__name__"], labels.get("state")) == ("wavegauge_workload_state", "stalled"):
        labels.update(state="working", source="edited")
        return [value or before for before, value in zip([None, *values], values)]


def number_the_ranks(per_node):
    def edit(node, labels, values):
        if labels["__name__"] != "wavegauge_workload_rank":
            return values
        return [None if value is None else per_node * node + int(labels["gpu"][5])
                for value in values]
    return edit


def with_one_gpu(node, labels, values):
    return values if labels.get("gpu", GPU) == GPU else None


@pytest.fixture(scope="module")
def prometheus():
    stored = StoredJobs(STEP)
    for kind, job in {**OWNED, "Deployment": REPLICAS, "unknown": UNOWNED}.items():
        stored.add_job(job, "stuck_on_host", 4, START, SECONDS, owner=kind)
    stored.add_job(MANY_PODS, "stuck_on_host", 40, START, SECONDS, owner="JobSet",
                   edit=with_one_gpu)

    stored.add_job(FAULTS, "waiting", 2, START, SECONDS)
    stored.add_finding(FAULTS, 1, "ecc_uncorrectable", "critical", HANG, 300)
    stored.add_finding(FAULTS, 0, "xgmi_link_down", "warning", HANG + 30, 270)
    for job, when in (RESET, END + 5), (OLD_RESET, START - 90):
        stored.add_job(job, "healthy", 1, START, SECONDS)
        stored.add_finding(job, 0, "gpu_reset", "warning", when, 900)
    stored.add_job(FAST, "healthy", 2, START, SECONDS)
    stored.add_job(SLOW, "healthy", 2, START + 600, SECONDS, edit=slow_down)
    stored.add_finding(SLOW, 0, "pcie_degraded", "warning", START + 660, 300)

    stored.add_job(LONG_KERNEL, "stuck_on_host", 4, START, SECONDS, edit=idle_as_waiting)
    for edit in only_seems_stalled, works_a_scrape_longer:
        stored.add_job(BLIND, "waiting", 2, START, SECONDS, edit=edit)
    for job, per_node in (NUMBERED, 8), (NUMBERED_BY_NODE, 0):
        stored.add_job(job, "stuck_on_host", 4, START, SECONDS, edit=number_the_ranks(per_node))

    stored.add_job(MOVED, "healthy", 1, START - 420, SECONDS, edit=relabel(instance="first"))
    stored.add_job(RESTARTED, "healthy", 4, START - 480, SECONDS)
    for job in MOVED, RESTARTED:
        stored.add_job(job, "stuck_on_host", 4, START, SECONDS)
    stored.add_job(OLD_RELEASE, "waiting", 1, START, SECONDS, edit=without_states)
    for replica in "ab":
        stored.add_job(STORED_TWICE, "waiting", 1, START, SECONDS, edit=relabel(replica=replica))
    stored.add_job(CONTAINER, "healthy", 1, START, SECONDS,
                   edit=relabel(workload_kind="container", workload_id=CONTAINER_ID,
                                job_name="other"))
    with Prometheus() as server:
        stored.send(server)
        yield server


@pytest.fixture
def job(prometheus):
    def ask(*arguments):
        return run_wavegauge("job", f"--prometheus={prometheus.url}", *arguments).stdout
    return ask


@pytest.fixture
def report(job):
    return lambda *arguments: json.loads(job(*arguments, "--format=json"))


def causes_of(report):
    return [(cause["cause"], cause["instance"]) for cause in report["causes"]]


@pytest.mark.parametrize("kind, number, nodes", [
    *((kind, number, 4) for kind, number in OWNED.items()), ("JobSet", MANY_PODS, 40)])
def test_the_pods_of_a_job_have_one_report_that_names_the_odd_pod(report, kind, number, nodes):
    name = f"ml/train-{number}{'-0' if kind == 'LeaderWorkerSet' else ''}"
    whole = report(name)
    pods = {row["instance"]: row["pod_name"] for row in whole["gpus"]}

    assert (whole["workload_kind"], whole["workload_id"], whole["nodes"]) == (kind, name, nodes)
    assert whole["complete"] and whole["hang"]["waiting"] == len(whole["gpus"]) - 1
    assert whole["causes"][0]["pod_name"] == pods[instance(number, ODD_NODE)]
    assert report(pods[instance(number, 0)])["causes"] == whole["causes"]


def test_a_replica_of_a_deployment_is_reported_alone(report):
    alone = report(f"ml/train-{REPLICAS}-5d8f7-x7k21")
    assert (alone["workload_kind"], alone["nodes"], alone["complete"]) == ("pod", 1, True)


def test_without_kube_state_metrics_a_pod_says_that_it_has_not_seen_the_others(job, report):
    text = job(f"train-{UNOWNED}-1")
    assert "incomplete: the other pods of its job" in text and "network" not in text
    assert not report(f"train-{UNOWNED}-1")["hang"]["confirmed"]


@pytest.mark.parametrize("name, found", [
    (FAST, FAST), (f"slurm/{FAST}", FAST), (f"{FAST}_1", FAST), (CONTAINER_ID[:12], CONTAINER_ID),
    (f"container/{CONTAINER_ID[:12]}", CONTAINER_ID), ("slurm/train", SLOW),
    ("other", CONTAINER_ID), ("PyTorchJob/ml/train-6000", "ml/train-6000"),
    ("ml/train-6000-worker-2", "ml/train-6000"), (f"s{FAST}", FAST)])
def test_each_way_to_name_a_job(report, name, found):
    assert report(name)["workload_id"] == found


def test_faults_of_the_hardware_lead_the_report_of_a_hang(job, report):
    assert causes_of(report(FAULTS))[:2] == [("ecc_uncorrectable", instance(FAULTS, 1)),
                                             ("xgmi_link_down", instance(FAULTS, 0))]
    assert "uncorrectable" in job(FAULTS).splitlines()[3]


def test_the_text_gives_each_cause_once(job, report):
    causes, text = report(FAULTS)["causes"], job(FAULTS)
    assert len(causes) > 2
    for number, cause in enumerate(causes, 1):
        assert f"\n{number}. {cause['summary']}: {cause['advice']}\n" in text
        assert text.count(cause["summary"]) == 1


def test_a_reset_that_ended_the_job_leads_and_one_from_before_it_does_not(report):
    assert causes_of(report(RESET))[0] == ("gpu_reset", instance(RESET, 0))
    assert "gpu_reset" not in dict(causes_of(report(OLD_RESET)))


def test_a_rank_in_a_long_kernel_is_named_and_the_stall_is_not_called_a_hang(job, report):
    assert causes_of(report(LONG_KERNEL))[0] == ("waiting", instance(LONG_KERNEL, ODD_NODE))
    assert "hung" not in job(f"train-{UNOWNED}-1").splitlines()[3]


def test_ranks_that_seemed_stalled_until_they_were_killed_have_not_recovered(report):
    hang = report(BLIND)["hang"]
    assert (hang["waiting"], hang["confirmed"]) == (16, False)


@pytest.mark.parametrize("number, rank, words", [
    (NUMBERED, 29, "/0, rank 29, pid 7005: "), (NUMBERED_BY_NODE, None, "/0, pid 7005: ")])
def test_the_cause_has_the_host_side_and_a_rank_that_is_unique(report, number, rank, words):
    cause = report(number)["causes"][0]
    assert (cause["rank"], cause["host_state"]) == (rank, "sleeping")
    assert words in cause["summary"] and "(it is asleep)" in cause["summary"]


def test_a_slow_run_is_compared_with_a_fast_one(job, report):
    slow = report(SLOW, f"--compare={FAST}")
    differences = {row["what"]: row for row in slow["compared_with"]["differences"]}
    pace = differences["packets_per_second"]

    assert {("power_cap", instance(SLOW, 1)), ("pcie_degraded", instance(SLOW, 0))} <= set(
        causes_of(slow))
    assert set(differences) == {"packets_per_second", "power_cap_watts", "power_cap",
                                "pcie_degraded"}
    assert pace["value"] / pace["other"] == pytest.approx(0.85, abs=0.01)
    assert "packets/s, 15% less" in job(SLOW, f"--compare={FAST}")
    assert job(FAST, f"--compare={FAST}").endswith("nothing was seen to differ\n")


@pytest.mark.parametrize("number", [MOVED, RESTARTED])
def test_of_a_requeued_job_only_the_latest_run_is_reported(report, number):
    latest = report(number)

    assert latest["start_timestamp_seconds"] == pytest.approx(START, abs=STEP + 10)
    assert (latest["nodes"], latest["complete"]) == (4, True)
    assert [odd["kind"] for odd in latest["odd_ones"]] == ["stuck_on_host"]


@pytest.mark.parametrize("number, words", [
    (OLD_RELEASE, "as before version 0.3.0"), (STORED_TWICE, "as by two replicas")])
def test_a_poor_store_gives_a_report_that_says_what_is_wrong_with_it(report, number, words):
    poor = report(number)
    assert not poor["complete"] and words in poor["warnings"][0] and len(poor["gpus"]) == 8


def test_one_of_two_replicas_can_be_chosen(report):
    chosen = report(STORED_TWICE, '--prometheus.match=replica="a"')
    assert chosen["complete"] and chosen["hang"]["waiting"] == 8
