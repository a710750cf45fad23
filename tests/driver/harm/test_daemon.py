"""The daemon runs through the driver's worst moments, and the kernel must have no complaint."""

import contextlib

from court import JOB_THAT_BREAKS_MQDS, KFD_DEBUGFS, MI300X, TWO_MI210

BUSY = {"aql": 1, "waves": 256, "backlog": 2, "sdma": 1, "sdma_waiting": 256}

# All that it can read; what is rare by default, often; and the rest as emulation can bear.
OPTIONS = ["--registers=all", "--sample.slow=6s", "--sample.waves=2s", "--sample.queues=2s",
           "--sample.sensors=4s"]

# Seconds. Longer than any of those periods, and than the runlist's.
LINGER = 7


def assert_no_complaint(court):
    complaints = court.complaints()
    assert not complaints, f"the kernel complains:\n{complaints[:6000]}"


def linger(court):
    """Gives every collector its turn."""
    court.guest.run(f"sleep {LINGER}")
    assert_no_complaint(court)


def wait_until_watched(court, client, value="backlog_packets"):
    """A daemon that reads nothing does no harm. A backlog takes both the slots and their owners."""
    def is_served():
        court.guest.run("sleep 2")
        return court.scrape().select(f"wavegauge_process_{value}", pid=str(client.pid))

    court.wait_for(is_served, f"{value} of process {client.pid}")


@contextlib.contextmanager
def serving(court, *options):
    court.serve(*OPTIONS, *options)
    yield
    assert "wavegauge_build_info" in court.scrape().names
    court.stop_serving()
    court.stop()
    assert_no_complaint(court)
    assert court.checks_locks(), "lockdep has given up"


@contextlib.contextmanager
def without_runlists(court):
    """Sends the daemon to mqds for the slots' owners."""
    court.guest.run(f"mount -o bind /dev/null {KFD_DEBUGFS}/rls")
    yield
    court.guest.run(f"umount {KFD_DEBUGFS}/rls")


def test_job_churn_and_a_reset(court):
    court.use(MI300X)
    job = court.start(1, **BUSY)
    with serving(court):
        wait_until_watched(court, job)
        for number in 2, 3:
            other = court.start(number, **BUSY)
            job.step("touch")
            court.guest.run("kfdclient aql=1 waves=64 sdma=1")
            court.stop(other)
        wait_until_watched(court, job)

        with court.in_reset():
            linger(court)
        court.stop(job)
        wait_until_watched(court, court.start(5, **BUSY))


def test_a_job_whose_queues_cannot_be_dumped(court):
    court.use(MI300X)
    job = court.start(1, **BUSY)
    with without_runlists(court), serving(court):
        wait_until_watched(court, job)
        court.start(2, **JOB_THAT_BREAKS_MQDS)
        linger(court)


def test_a_repartition_and_an_unload_as_the_last_job_ends(court):
    """Scans are far apart, so that the daemon still believes in that job."""
    court.use(MI300X)
    job = court.start(1, **BUSY)
    with serving(court, "--sample.queues=15s"):
        wait_until_watched(court, job)
        with court.in_repartition("DPX"):
            linger(court)
        wait_until_watched(court, court.start(2, on=1, **BUSY))
        with court.in_unload():
            linger(court)


def test_a_reset_and_an_unbind_of_one_gpu_beside_a_busy_one(court):
    """The job that stays keeps rls wanted, and that file walks through every GPU."""
    court.use(TWO_MI210)
    with serving(court):
        # The driver itself warns when it resets a GPU that some process may not use.
        stays, _ = (court.start(1 + gpu, on=gpu, **BUSY) for gpu in range(2))
        wait_until_watched(court, stays, "evicted")
        with court.in_reset(gpu=1):
            linger(court)
        court.stop()

        # It also uses freed memory when a job outlives its GPU, so this holder is no job.
        holder = court.hold_render_node(on=1)
        stays = court.start(3, on=0, confined=True, **BUSY)
        wait_until_watched(court, stays, "evicted")
        with court.in_unbind(gpu=1):
            linger(court)
        with court.in_last_close(holder):
            linger(court)
        court.find_partitions()
