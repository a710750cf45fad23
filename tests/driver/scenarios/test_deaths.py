"""A GPU that dies under the real driver."""

import json
import re

import pytest

from rig import Judge
from rig.truth import exactly, iq_facts

PSP_FAILS = "/sys/module/fakegpu/parameters/psp_fails"


def assert_critical(node, gpu):
    """Asks from the first reply on, because a single OK would put the node back into service."""
    def verdict():
        document = json.loads(node.get("/api/v1/findings"))
        assert document["verdict"] in ("unknown", "critical"), document
        return document["verdict"] == "critical" and document

    findings = node.wait_for(verdict, "the verdict")["findings"]
    assert [(each["finding"], each["gpu"]) for each in findings
            if each["subject"] == "hardware"] == [("reset_failed", gpu)]
    assert node.scrape().value("wavegauge_gpu_healthy", gpu=gpu) == 0
    assert node.guest.run("wavegauge check; echo $?").split()[-1] == "2"


@pytest.mark.kernels("6.12", "backport")
@pytest.mark.last
def test_a_failed_reset_outlasts_a_restart(node, judge):
    (gpu,) = node.machine.addresses
    resets = {"gpu": gpu, "kind": "reset"}

    # After a good reset, a restart finds all five signals right and counts no old line.
    judge.fair_findings = {"gpu_reset"}
    node.reset()
    node.guest.run("systemctl restart wavegauge")
    node.start(1, aql=3, waves=608, backlog=5, sdma=2, sdma_done=64, sdma_us=1500000)
    judge = Judge(node, judge.results)
    judge.fair_findings = {"gpu_reset"}
    judge.agree(exactly("gpu_events_total", resets, 0), *iq_facts(node, 0))
    node.stop()

    node.guest.run(f"echo 1 >{PSP_FAILS}")
    node.reset()
    node.wait_for(lambda: node.scrape().value("wavegauge_gpu_healthy", gpu=gpu) == 0, "the death")
    assert_critical(node, gpu)

    node.guest.run("systemctl restart wavegauge")
    assert_critical(node, gpu)
    assert node.scrape().value("wavegauge_gpu_events_total", **resets) == 0

    node.guest.run("wavegauge capture --no-collector.fdinfo /tmp/dead")
    for command in "doctor", "dump", "dump --path.rootfs=/tmp/dead":
        assert "reset_failed" in "".join(
            line for line in node.guest.run(f"wavegauge {command}", check=False).splitlines()
            if "events_total" not in line and not line.startswith("#")), command

    # The driver warns as it gives up, which is no fault of the daemon's.
    assert not re.search("BUG:|Oops|blocked for more", node.kernel_log())
