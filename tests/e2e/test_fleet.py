"""`wavegauge fleet`, and that the fleet dashboard and the alerts say the same."""

import json
import time

import pytest

from harness import Prometheus, run_wavegauge
from harness import stored_fleet as planted
from harness.boards import BOARDS, queries
from harness.rules import evaluated_each_second
from harness.stand_in import StandIn, altered, cut_at_ten_rows
from harness.stored_jobs import StoredJobs, instance

PANELS = dict(queries(BOARDS["fleet"]))


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Prometheus() as server:
        planted.stored_fleet(int(time.time())).send(server)
        server.start_rules(evaluated_each_second(tmp_path_factory.mktemp("rules")))
        yield server


def fleet(server, *arguments):
    return run_wavegauge("fleet", f"--prometheus={server.url}", *arguments, check=False)


@pytest.fixture(scope="module")
def listed(prometheus):
    return json.loads(fleet(prometheus, "--format=json").stdout)


def test_it_lists_what_was_planted_and_nothing_else(listed):
    assert (listed["nodes"], listed["complete"]) == (planted.NODES, True)
    assert [(row["instance"], row["finding"], row["gpus"])
            for row in listed["sick"]] == planted.SICK
    assert [row["instance"] for row in listed["silent"]] == planted.SILENT
    assert sorted((row["workload_kind"], row["workload_id"], odd["instance"])
                  for row in listed["jobs"] for odd in row["odd_ones"]) == planted.JOBS
    assert len(listed["jobs"]) == len(planted.JOBS)
    assert [(row["instance"], row["property"], row["value"], row["usual"], len(row["gpus"]))
            for row in listed["unlike"]] == [
        (instance(planted.WORKING, node), *rest) for node, *rest in planted.UNLIKE]


def test_the_text_has_every_row(prometheus, listed):
    text = fleet(prometheus).stdout
    assert text.startswith(f"CRITICAL: {planted.NODES} nodes, of which 1 sick, 1 silent and 5 ")
    assert f"    pod train-{planted.HUNG_PODS}-worker-3 on " in text
    for key in "sick", "silent", "jobs", "unlike":
        assert all(row["summary"] in text for row in listed[key])


@pytest.mark.parametrize("nodes, status", [
    (f"{planted.CHECKPOINT}-.*", 0), (f"{planted.HUNG}-.*", 1), (f"{planted.WORKING}-0[0-3].*", 1),
    (f"({planted.WORKING}|{planted.ENDED})-.*", 2), (f"({planted.HUNG}|{planted.ENDED})-.*", 3),
    ("none", 3)])
def test_it_exits_as_check_does(prometheus, nodes, status):
    assert fleet(prometheus, f'--prometheus.match=instance=~"node-{nodes}"').returncode == status


@pytest.mark.parametrize("title, key, labels", [
    ("Sick", "sick", ["instance", "finding"]), ("Silent", "silent", ["instance"]),
    ("Unlike the rest", "unlike", ["instance", "property", "value", "usual"])])
def test_the_dashboard_has_the_same_nodes(prometheus, listed, title, key, labels):
    shown = [row.labels for row in prometheus.wait_for(PANELS[title])]
    assert {(row.get("gpu"), *(row[label] for label in labels)) for row in shown} == {
        (gpu, *(row[label] for label in labels))
        for row in listed[key] for gpu in row["gpus"] or [None]}


def test_the_dashboard_and_the_alerts_have_the_same_jobs(prometheus, listed):
    def jobs(rows, prefix):
        return sorted((row.labels[f"{prefix}_kind"], row.labels[f"{prefix}_id"], row.value)
                      for row in rows)

    alerts = prometheus.wait_for('ALERTS{alertname="WavegaugeSuspectedStall"}')
    assert jobs(alerts, "workload") == [(kind, name, 1) for kind, name, _ in planted.JOBS]
    assert jobs(prometheus.wait_for(PANELS["Hung jobs"]), "job") == sorted(
        (row["workload_kind"], row["workload_id"], row["waiting"]) for row in listed["jobs"])
    assert sorted(row.labels["instance"] for row in prometheus.wait_for(
        PANELS["Odd ranks of hung jobs"])) == sorted(node for *_, node in planted.JOBS)


def test_a_poor_store_is_never_called_well():
    def spoil(replica):
        def edit(node, labels, values):
            labels["replica"] = replica
            return None if "workload_state" in labels["__name__"] else values
        return edit

    stored = StoredJobs(30)
    for replica in "ab":
        stored.add_job("1", "healthy", 1, int(time.time()) - 120, 360, edit=spoil(replica))
    with Prometheus() as server:
        empty = fleet(server)
        stored.send(server)
        poor = fleet(server)

    assert empty.returncode == 3 and "has no series of wavegauge" in empty.stdout
    assert poor.returncode == 3 and poor.stdout.startswith("UNKNOWN: 1 node")
    assert "two replicas" in poor.stdout and "before version 0.3.0" in poor.stdout


@pytest.mark.parametrize("alter, words", [
    (cut_at_ten_rows, "cuts its replies short, at 10 rows"),
    (lambda reply: reply.update(warnings=["a store is away"]), "a store is away")])
def test_a_list_that_may_lack_rows_is_not_complete(prometheus, alter, words):
    with altered(prometheus, alter) as server:
        partial = json.loads(fleet(server, "--format=json").stdout)
    assert not partial["complete"] and words in partial["warnings"][0]


def test_nodes_of_one_name_in_two_clusters_are_two():
    """Every query gets these rows, so each list has both nodes."""
    rows = [{"metric": {"cluster": cluster, "instance": "node1"}, "value": [1000, "1000"]}
            for cluster in "ab"]
    with StandIn({"status": "success", "data": {"result": rows}}) as server:
        assert "2 sick, 2 silent and 2 unlike the rest" in fleet(server).stdout


def test_a_failure_of_prometheus_and_wrong_usage_exit_3():
    with StandIn({"status": "error", "error": "query timed out"}, 503) as server:
        result = fleet(server)
    assert (result.returncode, result.stdout) == (3, "") and "query timed out" in result.stderr
    assert run_wavegauge("fleet", check=False).returncode == 3
