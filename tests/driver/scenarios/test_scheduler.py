"""Oversubscription, the scheduling policies, eviction and stalls."""

import math

import pytest

from rig.truth import Fact, at_least, at_most, exactly


def of(client):
    return {**client.partition.labels, "pid": str(client.pid)}


def oversubscriptions(judge, count):
    """So many have begun in this scenario, and their time is counted."""
    partition = judge.node.partitions[0]
    return [judge.growth("gpu_events_total", {"gpu": partition.gpu, "kind": "oversubscription"},
                         count),
            judge.growth("oversubscribed_seconds_total", partition.labels,
                         *((1, math.inf) if count else (0, 0)))]


def test_too_many_queues(node, judge):
    node.start(1, aql=20, waves=64, backlog=2)
    node.start(2, aql=4, waves=32)
    judge.agree(*oversubscriptions(judge, 0))

    last = node.start(3, aql=1, waves=64, backlog=3)
    judge.agree(*oversubscriptions(judge, 1))
    judge.capture("queues")

    last.destroy_queues()
    judge.agree(*oversubscriptions(judge, 1))


def test_an_inactive_queue_does_not_oversubscribe(node, judge):
    node.start(1, aql=24, inactive=1)
    judge.agree(*oversubscriptions(judge, 0))


def test_too_many_processes_and_their_exit(node, judge):
    for job in range(13):
        node.start(1 + job // 2, sdma=1, sdma_waiting=32 + 4 * job)
    judge.agree()
    node.start(14, aql=1, waves=256, backlog=1)
    judge.agree(*oversubscriptions(judge, 1))

    # They go one by one, and each scrape on the way must call none of them evicted.
    for client in node.clients[::3]:
        node.stop(client)
        judge.scrape()
    judge.agree()
    node.stop()
    judge.agree()


def test_two_users_of_the_global_wave_sync(node, judge):
    node.start(1, aql=1, waves=64, gws=1)
    judge.agree()
    second = node.start(2, aql=1, waves=64, gws=1)
    judge.agree()
    node.stop(second)
    judge.agree()


@pytest.mark.kernels("backport")
def test_mixed_xnack_modes(node, judge):
    node.start(1, aql=1, waves=64, xnack=1)
    judge.agree()
    second = node.start(2, aql=1, waves=64)
    judge.agree()
    judge.capture("xnack")
    node.stop(second)
    judge.agree()


def ask_for_too_much(node, judge, granted):
    node.start(1, aql=3, waves=640, backlog=5, sdma=1, sdma_done=64, sdma_us=250000,
               sdma_waiting=128)
    greedy = node.start(2, aql=25, waves=64, backlog=1)
    assert greedy.work.aql == granted
    judge.agree(*oversubscriptions(judge, 0))


@pytest.mark.machine(sched_policy=1)
def test_the_policy_that_refuses_to_oversubscribe(node, judge):
    ask_for_too_much(node, judge, granted=20)  # it counts the SDMA queue too


@pytest.mark.machine(sched_policy=2)
def test_the_policy_without_a_scheduler(node, judge):
    ask_for_too_much(node, judge, granted=21)
    judge.capture("no-scheduler")


def test_eviction(node, judge):
    victim = node.start(1, aql=2, waves=320, backlog=3, sdma=1, sdma_done=32, sdma_waiting=64)
    bystander = node.start(2, aql=1, waves=64, backlog=1)
    untouched = exactly("process_evicted_seconds_total", of(bystander), 0)
    judge.agree(untouched, exactly("process_evicted_seconds_total", of(victim), 0))

    earliest = node.guest.uptime()
    victim.pause()
    latest = node.guest.uptime()
    judge.agree(untouched)
    judge.capture("evicted")
    at_least_for = node.guest.uptime() - latest
    victim.resume()
    at_most_for = node.guest.uptime() - earliest

    tick = 0.02
    judge.agree(untouched, Fact("process_evicted_seconds_total", of(victim), at_least_for - tick,
                                at_most_for + tick))


def test_a_stall_is_told_from_progress_and_from_rest(node, judge):
    began = node.guest.uptime()
    stalled = node.start(1, aql=1, waves=640, backlog=4)
    moving = node.start(2, aql=1, waves=64, backlog=1000, ms=300)
    resting = node.start(3, aql=1)
    others = [exactly("process_no_progress_seconds", of(moving), 0),
              at_least("process_dispatched_packets_total", of(moving), 5),
              at_most("process_no_progress_seconds", of(resting), 0)]

    metrics = judge.agree(at_least("process_no_progress_seconds", of(stalled), 4), *others)
    assert metrics.value("wavegauge_process_no_progress_seconds", **of(stalled)) < (
        node.guest.uptime() - began)

    stalled.release()
    judge.agree(exactly("process_no_progress_seconds", of(stalled), 0), *others)


@pytest.mark.kernels("backport")
def test_a_secondary_context(node, judge):
    node.start(1, aql=1, waves=64, backlog=1)
    node.start(2, secondary=1, aql=2, waves=320, backlog=2, sdma=1, sdma_done=32, sdma_us=500000,
               sdma_waiting=64, vram=8)
    judge.agree()
    judge.capture("secondary-context")
