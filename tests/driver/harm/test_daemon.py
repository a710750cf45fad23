"""The daemon runs through the driver's worst moments, and the kernel must have no complaint."""

import contextlib

from debug_node import JOB_THAT_BREAKS_MQDS, KFD_DEBUGFS, MI300X, TWO_MI210

BUSY = {"aql": 1, "waves": 256, "backlog": 2, "sdma": 1, "sdma_waiting": 256}

# All that it can read; what is rare by default, often; and the rest as emulation can bear.
OPTIONS = ["--registers=all", "--collector.rings", "--sample.slow=6s", "--sample.waves=2s",
           "--sample.queues=2s", "--sample.sensors=4s"]

# Seconds. Longer than any of those periods, and than the runlist's.
SAMPLE_SECONDS = 7


def let_daemon_sample(node):
    """Gives every collector its turn."""
    node.guest.run(f"sleep {SAMPLE_SECONDS}")
    node.assert_no_complaint()


def wait_until_watched(node, client, value="backlog_packets"):
    """A daemon that reads nothing does no harm. A backlog takes both the slots and their owners."""
    def is_served():
        node.guest.run("sleep 2")
        return node.scrape().select(f"wavegauge_process_{value}", pid=str(client.pid))

    node.wait_for(is_served, f"{value} of process {client.pid}")


@contextlib.contextmanager
def serving(node, *options):
    node.serve(*OPTIONS, *options)
    yield
    assert "wavegauge_build_info" in node.scrape().names
    node.stop_serving()
    node.stop()
    node.assert_no_complaint()
    assert node.checks_locks(), "lockdep has given up"


@contextlib.contextmanager
def without_runlists(node):
    """Sends the daemon to mqds for the slots' owners."""
    node.guest.run(f"mount -o bind /dev/null {KFD_DEBUGFS}/rls")
    yield
    node.guest.run(f"umount {KFD_DEBUGFS}/rls")


def test_job_churn_and_a_reset(node):
    node.use(MI300X)
    job = node.start(1, **BUSY)
    with serving(node):
        wait_until_watched(node, job)
        for number in 2, 3:
            other = node.start(number, **BUSY)
            job.step("touch")
            node.guest.run("kfdclient aql=1 waves=64 sdma=1")
            node.stop(other)
        wait_until_watched(node, job)

        with node.in_reset():
            let_daemon_sample(node)
        node.stop(job)
        wait_until_watched(node, node.start(5, **BUSY))


def test_a_job_whose_queues_cannot_be_dumped(node):
    node.use(MI300X)
    job = node.start(1, **BUSY)
    with without_runlists(node), serving(node):
        wait_until_watched(node, job)
        node.start(2, **JOB_THAT_BREAKS_MQDS)
        let_daemon_sample(node)


def test_a_repartition_and_an_unload_as_the_last_job_ends(node):
    """Scans are far apart, so that the daemon still believes in that job."""
    node.use(MI300X)
    job = node.start(1, **BUSY)
    with serving(node, "--sample.queues=15s"):
        wait_until_watched(node, job)
        with node.in_repartition("DPX"):
            let_daemon_sample(node)
        wait_until_watched(node, node.start(2, on=1, **BUSY))
        with node.in_unload():
            let_daemon_sample(node)


def test_a_reset_and_an_unbind_of_one_gpu_beside_a_busy_one(node):
    """The job that stays keeps rls wanted, and that file walks through every GPU."""
    node.use(TWO_MI210)
    with serving(node):
        # The driver itself warns when it resets a GPU that some process may not use.
        stays, _ = (node.start(1 + gpu, on=gpu, **BUSY) for gpu in range(2))
        wait_until_watched(node, stays, "evicted")
        with node.in_reset(gpu=1):
            let_daemon_sample(node)
        node.stop()

        # It also uses freed memory when a job outlives its GPU, so this holder is no job.
        holder = node.hold_render_node(on=1)
        stays = node.start(3, on=0, confined=True, **BUSY)
        wait_until_watched(node, stays, "evicted")
        with node.in_unbind(gpu=1):
            let_daemon_sample(node)
        with node.in_last_close(holder):
            let_daemon_sample(node)
        node.find_partitions()
