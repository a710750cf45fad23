"""The host side under the unit's own rights: real signals, cgroups and kills."""

import json

import pytest

from rig.truth import exactly

CGROUP = "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_{}"


def host_state(job, state):
    return exactly("workload_host_state", {"workload_id": str(job), "state": state}, 1)


def finding(name, **labels):
    return exactly("finding", {"finding": name, **labels}, 1)


@pytest.mark.kernels("6.12")
def test_ranks_that_sleep_are_stopped_or_are_killed_for_memory(node, judge):
    _, stopped, _, killed = (node.start(job, aql=1) for job in (71, 72, 73, 74))
    node.guest.run(f"kill -STOP {stopped.pid} && echo 1 >{CGROUP.format(73)}/cgroup.freeze")
    judge.agree_on(host_state(71, "sleeping"), host_state(72, "stopped"), host_state(73, "stopped"),
                   exactly("workload_rank", {"workload_id": "72"}, 0),
                   finding("host_stuck", workload_id="72"))

    node.guest.run(f"echo 1000 >/proc/{killed.pid}/oom_score_adj && echo f >/proc/sysrq-trigger")
    judge.agree_on(host_state(74, "oom_killed"), finding("oom_killed", workload_id="74"))
    node.clients.remove(killed)
    report = json.loads(node.guest.run("wavegauge job --format=json 74"))
    assert f"rank 0 (pid {killed.pid}), which was killed" in json.dumps(report)
    node.guest.run(f"echo 0 >{CGROUP.format(73)}/cgroup.freeze")
