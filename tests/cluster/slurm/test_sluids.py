"""Slurm 26.05 on cgroup v2, where a job's cgroup has its SLUID for a name, in a slice of choice."""

import json

import node
from harness import run, run_wavegauge, wait_for
from test_slurm import allocation, file_of, minors_of, named_allocation, partitions


def test_an_allocation_and_its_later_work_are_one_job_under_both_ids(daemon):
    granted = run("salloc", "--no-shell", "--gres=gpu:1", "--job-name=late").stderr
    job = granted.split("Granted job allocation ")[1].split()[0]
    sluid = node.sluid(job)

    # No step has run, so no cgroup can have told the prolog which id the work will have.
    (row,) = named_allocation(daemon, job)
    assert not list(node.CGROUPS.glob(f"*/*/{sluid}"))
    assert (row["workload_id"], row["alias"], row["job_name"]) == (sluid, job, "late")

    node.start_step(job)
    pid, minors = node.task(job, 0)
    assert f"/hpc.slice/localhost_slurmstepd.scope/{sluid}/" in open(f"/proc/{pid}/cgroup").read()
    node.open_gpu(pid, partitions(daemon)[minors[0]]["gpu_id"], 10)
    wait_for(lambda: allocation(daemon, job)[0]["processes"] == 1, "the process", interval=0.5)

    for name in job, sluid:
        rows = daemon.json(f"/api/v1/workloads?workload_id={name}")["workloads"]
        assert minors_of(daemon, rows) == minors and len(rows) == 1
    assert daemon.metrics().value("wavegauge_workload_alias_info", workload_id=sluid, alias=job)
    inspected = run_wavegauge("inspect", job, "--format=json", "--path.rootfs=/run/node",
                              f"--path.allocations={node.ALLOCATIONS}")
    assert [each["pid"] for each in json.loads(inspected.stdout)["processes"]] == [pid]

    node.close_gpu(pid)
    run("scancel", job)
    report = node.report(job)
    assert report == node.report(sluid) and (report["workload_id"], report["alias"]) == (sluid, job)
    (row,) = report["gpus"]
    assert row["queues_peak"] == 1 and 0 < row["idle_seconds"] < row["allocated_seconds"]


def test_a_batch_job_whose_epilog_never_ran_ends_with_its_cgroup(daemon):
    limit = node.CGROUPS / "hpc.slice/localhost_slurmstepd.scope/slurmd/memory.max"
    limit.write_text(f"{1 << 29}")
    run("touch", "/etc/slurm/gres.conf")
    node.SKIP_EPILOG.touch()
    job = node.submit("--gres=gpu:2")
    sluid = node.sluid(job)
    wait_for(lambda: file_of(job).exists() and "cgroup" in file_of(job).read_text(), "its cgroup")
    assert minors_of(daemon, named_allocation(daemon, job)) == node.task(job)[1]

    # The prolog has asked slurmd anew, which has left the running one its MemSpecLimit.
    assert int(limit.read_text()) == 1 << 29

    node.finish(job)
    assert node.report(job)["workload_id"] == sluid and file_of(job).exists()
