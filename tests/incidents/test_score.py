"""The score counts each kind of wrong answer, and the catalogue has what the manual says."""

import math

import pytest

import catalogue
import score
from replay import STALL_ALERT, Outcome

PLACE_KEYS = ("instance", "gpu", "host_state", "rank", "pod_name")


def job_with(entry):
    return catalogue.incident(catalogue.ENTRIES.index(entry))


def cause(name, **place):
    return {**dict.fromkeys(PLACE_KEYS), "cause": name, "summary": "", **place}


def judge(job, causes=(), pages=(), summary=""):
    """Each page is a second and the alert's name."""
    labels = {"instance": job.nodes[0].instance}
    return score.judge(Outcome(job, summary=summary, reports=[{"causes": causes, "summary": ""}],
                               pages=[(second, {**labels, "alertname": name})
                                      for second, name in pages]))


HUNG = job_with(catalogue.rank_is_deadlocked)
(FACT,) = set(HUNG.planted)
RIGHT = cause(FACT.cause, instance=FACT.instance, gpu=FACT.gpu, host_state=FACT.host_state)


def test_a_right_answer_counts_as_one():
    row = judge(HUNG, [RIGHT], [(HUNG.hang + 50, STALL_ALERT)])
    assert (row["right"], row["wrong"], row["to_page"]) == (True, [], 50)


@pytest.mark.parametrize("change", [{"cause": "evicted"}, {"instance": "elsewhere"},
                                    {"gpu": "0000:f5:00.0"}, {"host_state": "stopped"}])
def test_another_cause_or_place_is_a_miss_and_is_wrong(change):
    row = judge(HUNG, [{**RIGHT, **change}])
    assert not row["right"] and row["wrong"]


@pytest.mark.parametrize("causes", [[], [cause("unseen")], [cause("hung"), RIGHT]])
def test_a_report_that_does_not_lead_with_the_cause_is_a_miss(causes):
    row = judge(HUNG, causes)
    assert (row["right"], row["wrong"], row["to_page"]) == (False, [], math.inf)


@pytest.mark.parametrize("statements", [
    {"causes": [RIGHT, cause("rdma_port_down")]}, {"causes": [{**RIGHT, "rank": 99}]},
    {"causes": [{**RIGHT, "pod_name": "other"}]}, {"pages": [(HUNG.hang - 1, STALL_ALERT)]},
    {"pages": [(HUNG.hang + 50, STALL_ALERT)] * 2}, {"pages": [(HUNG.hang, "WavegaugeGpuDown")]},
    {"summary": f"Odd rank: {FACT.instance} GPU {FACT.gpu}/0 (gone)."}])
def test_anything_untrue_is_wrong(statements):
    assert judge(HUNG, **statements)["wrong"]


@pytest.mark.parametrize("entry", catalogue.LOOK_ALIKES)
def test_a_healthy_job_must_not_page_or_be_called_hung(entry):
    job = job_with(entry)
    assert not score.is_miss(judge(job))
    assert judge(job, pages=[(job.end, STALL_ALERT)])["wrong"]
    assert judge(job, [cause("hung")])["wrong"]


GOOD = {"right": True, "wrong": [], "to_stalled": 30, "to_page": 120}


@pytest.mark.parametrize("change, count, holds", [
    ({"right": False}, 5, True), ({"right": False}, 6, False), ({"right": None}, 100, False),
    ({"wrong": ["x"]}, 1, True), ({"wrong": ["x"]}, 2, False), ({"to_stalled": 31}, 51, False),
    ({"to_page": math.inf}, 51, False), ({"to_page": None}, 100, False)])
def test_a_target_that_is_missed_or_untried_fails(change, count, holds):
    assert score.print_targets([{**GOOD, **change}] * count + [GOOD] * (100 - count)) == holds


def test_one_round_has_every_entry_and_each_fault_plants_a_cause():
    jobs = [catalogue.incident(seed) for seed in range(len(catalogue.ENTRIES))]
    faults = {job.entry for job in jobs if job.planted} - set(catalogue.PAIRS)
    assert (len(faults), sum(not job.planted for job in jobs)) == (29, 14)
