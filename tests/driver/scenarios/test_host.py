"""The host side under the unit's own rights: real signals, cgroups, kills and an RDMA link."""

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


@pytest.mark.kernels("6.12")
def test_a_soft_roce_link_that_drops(node, start_judge):
    """Its interfaces are dummies, which lead nowhere."""
    if node.serving:
        node.stop_serving()
    node.guest.run("""set -e
        for module in $(cat /modules/roce-order); do insmod /modules/$module || true; done
        for n in 0 1; do
            ip link add roce$n type dummy && rdma link add rxe$n type rxe netdev roce$n
        done
        ip link set roce0 up""")

    # Drops just after a boot do not count.
    node.guest.run("sleep $((301 - $(cut -d. -f1 /proc/uptime))) 2>/dev/null", check=False)
    port = {"device": "rxe0", "port": "1"}
    judge = start_judge("--sample.waves=500ms")
    metrics = judge.agree(exactly("rdma_port_up", port, 1))
    assert len(metrics.select("wavegauge_rdma_port_up")) == 1

    judge.fair_findings = {"rdma_link_flaps", "rdma_port_down"}
    carrier = "/sys/class/net/roce0/carrier"
    node.guest.run(f"for value in 0 1 0 1; do echo $value >{carrier}; done")
    judge.agree(exactly("rdma_link_downs_total", port, 2), finding("rdma_link_flaps"))
    node.guest.run("ip link set roce0 down")
    judge.agree(exactly("rdma_link_downs_total", port, 3), finding("rdma_port_down"))

    node.stop_serving()
    node.guest.run("rdma link delete rxe0 && rdma link delete rxe1")
