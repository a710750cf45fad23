"""The controls: what the gates avoid, done on purpose and without wavegauge. If the kernel did not
complain here, its silence in test_daemon.py would prove nothing.

Only the first fault of locking in a boot is reported, so each test has one.
"""

import re

from debug_node import JOB_THAT_BREAKS_MQDS, KFD_DEBUGFS, MI210, MI300X


def assert_complaint(node, command, pattern):
    assert node.complaints() == ""
    node.guest.run(f"{command} >/dev/null", check=False)
    complaints = node.complaints()
    assert re.search(pattern, complaints, re.DOTALL), complaints or "the kernel said nothing"


def test_of_the_lock_inversion(node):
    node.use(MI210)
    job = node.start(1, aql=1, waves=64)
    node.guest.run(f"cat /sys/class/kfd/kfd/proc/{job.pid}/stats_*/cu_occupancy")
    assert_complaint(node, f"read_register {node.debugfs()}/amdgpu_regs2 both-banks",
                     "possible circular locking.*srbm_mutex.*grbm_idx_mutex")


def test_of_reads_at_the_wrong_time(node):
    node.use(MI300X)
    with node.in_reset():
        assert_complaint(node, f"read_register {node.debugfs()}/amdgpu_regs2",
                         "WARNING: .* amdgpu_device_skip_hw_access.*amdgpu_debugfs_regs2")
        assert_complaint(node, f"cat {KFD_DEBUGFS}/rls",
                         "WARNING: .* __mutex_lock.*pm_debugfs_runlist")

    with node.in_repartition("DPX"):
        assert_complaint(node, f"cat {KFD_DEBUGFS}/rls",
                         "KASAN: slab-use-after-free in pm_debugfs_runlist")
        assert_complaint(node, f"cat {KFD_DEBUGFS}/hqds",
                         "KASAN: slab-use-after-free in dqm_debugfs_hqds")

    node.repartition("SPX")
    node.start(1, **JOB_THAT_BREAKS_MQDS)
    assert_complaint(node, f"cat {KFD_DEBUGFS}/mqds",
                     "BUG: unable to handle page fault.*debugfs_show_mqd_sdma")
