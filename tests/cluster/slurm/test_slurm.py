"""Real jobs under the shipped prolog and epilog."""

import json
import os
import pathlib
import subprocess

import pytest

import node
from harness import run, wait_for


def partitions(daemon):
    """By the minor of their render nodes."""
    return {int(each["render_node"][len("renderD"):]): each
            for gpu in daemon.json("/api/v1/gpus")["gpus"] for each in gpu["partitions"]}


def minors_of(daemon, rows):
    places = {(row["gpu"], row["gpu_partition"]) for row in rows}
    return [minor for minor, each in sorted(partitions(daemon).items())
            if (each["gpu"], each["gpu_partition"]) in places]


def allocation(daemon, job):
    rows = daemon.json(f"/api/v1/workloads?workload_id={job}")["workloads"]
    return [row for row in rows if row["allocated"]]


def named_allocation(daemon, job):
    return wait_for(lambda: [row for row in allocation(daemon, job) if row["job_name"]],
                    f"the allocation of job {job}")


def file_of(job):
    return node.ALLOCATIONS / f"slurm-{job}.json"


def test_an_idle_job_has_the_devices_that_slurm_lets_it_open(daemon):
    name = 'ü "; $(reboot) <b>\\'
    job = node.submit("--gres=gpu:3", f"--job-name={name}", "--account=vision")
    _, minors = node.task(job)
    rows = named_allocation(daemon, job)
    assert minors_of(daemon, rows) == minors == [128, 137, 138]
    assert {(row["user"], row["processes"]) for row in rows} == {("nobody", 0)}
    assert daemon.metrics().value("wavegauge_workload_job_info", workload_id=job, job_name=name,
                                  account="vision", queue="mi300") == 1

    wait_for(lambda: allocation(daemon, job)[0]["idle_seconds_total"] >= 2, "idle time")
    node.finish(job)
    assert not file_of(job).exists()
    assert job in (node.SCRATCH / f"report-{job}").read_text()

    report = node.report(job)
    assert minors_of(daemon, report["gpus"]) == minors
    assert report["user"] == "nobody"
    for row in report["gpus"]:
        assert row["idle_seconds"] == pytest.approx(row["allocated_seconds"], abs=1)
        assert row["idle_seconds"] >= 2


def test_each_task_of_a_step_is_named_and_its_work_is_not_idle(daemon):
    job = node.submit("--gres=gpu:2", "--ntasks=2", command="srun true; srun task")
    tasks = [node.task(job, 1, rank) for rank in range(2)]
    for rank, (pid, minors) in enumerate(tasks):
        node.open_gpu(pid, partitions(daemon)[minors[rank]]["gpu_id"], 10)

    for pid, _ in tasks:
        wait_for(lambda: daemon.metrics().value("wavegauge_process_task_info", workload_id=job,
                                                pid=str(pid), step="1"), "the step")
    busy_from = named_allocation(daemon, job)[0]["allocated_seconds_total"]
    wait_for(lambda: allocation(daemon, job)[0]["allocated_seconds_total"] > busy_from + 3, "work")
    for pid, _ in tasks:
        node.close_gpu(pid)
    node.finish(job)

    report = node.report(job)
    assert minors_of(daemon, report["gpus"]) == tasks[0][1]
    for row in report["gpus"]:
        assert row["allocated_seconds"] - row["idle_seconds"] >= 2
        assert (row["vram_peak_bytes"], row["queues_peak"]) == (1 << 30, 1)


def test_the_tasks_of_an_array_on_shards(daemon):
    array = node.submit("--gres=shard:1", "--array=7-9")
    jobs = wait_for(lambda: len(lines := run("squeue", "--noheader", "--states=running",
                                             "--format=%i %A").stdout.splitlines()) == 3
                    and dict(line.split() for line in lines), "all tasks")
    assert sorted(jobs) == [f"{array}_{index}" for index in (7, 8, 9)]

    minors = {job: node.task(job)[1] for job in jobs.values()}
    assert len({minor for (minor,) in minors.values()}) == 2
    for array_id, job in jobs.items():
        rows = named_allocation(daemon, job)
        assert (minors_of(daemon, rows), rows[0]["array_id"]) == (minors[job], array_id)
    for job in jobs.values():
        (node.SCRATCH / f"end-{job}").touch()
    for array_id, job in jobs.items():
        report = node.report(array_id)
        assert (report["workload_id"], minors_of(daemon, report["gpus"])) == (job, minors[job])


def test_a_cancelled_job(daemon):
    job = node.submit("--gres=gpu:6")
    assert minors_of(daemon, named_allocation(daemon, job)) == list(node.MINORS)
    run("scancel", job)
    assert len(node.report(job)["gpus"]) == 6
    assert allocation(daemon, job) == []
    wait_for(lambda: not file_of(job).exists(), "the epilog")


def test_jobs_whose_epilog_never_ran_leave_no_ghost(daemon):
    node.SKIP_EPILOG.touch()
    batch = node.submit("--gres=gpu:1")
    named_allocation(daemon, batch)
    wait_for(lambda: "cgroup" in file_of(batch).read_text(), "the job's cgroup")

    # A job without a batch step has no cgroup that is sure to last as long as it does.
    with subprocess.Popen(["srun", "--gres=gpu:1", "task"]):
        interactive = str(int(batch) + 1)
        named_allocation(daemon, interactive)
        node.finish(interactive)
    node.finish(batch)
    assert len(node.report(batch)["gpus"]) == 1
    assert file_of(batch).exists() and allocation(daemon, batch) == []

    node.SKIP_EPILOG.unlink()
    successor = node.submit("--gres=gpu:2")
    assert len(named_allocation(daemon, successor)) == 2
    assert len(node.report(interactive)["gpus"]) == 1
    wait_for(lambda: not file_of(batch).exists() and not file_of(interactive).exists(), "the sweep")


def call_script(context, **variables):
    run("/usr/libexec/wavegauge/slurm-allocation",
        env={"SLURM_SCRIPT_CONTEXT": context, "SLURM_JOB_ID": "999", **variables})


def test_a_dynamic_node_has_no_line_in_slurm_conf(tmp_path):
    run("scontrol", "create", "NodeName=dynamic", "CPUs=1", "Gres=gpu:6", "State=CLOUD")
    call_script("prolog_slurmd", SLURMD_NODENAME="dynamic", SLURM_JOB_GPUS="1,5",
                WAVEGAUGE_ALLOCATIONS=str(tmp_path))
    wait_for((tmp_path / "slurm-999.json").exists, "the file")
    written = json.loads((tmp_path / "slurm-999.json").read_text())
    call_script("epilog_slurmd", WAVEGAUGE_ALLOCATIONS=str(tmp_path))
    run("scontrol", "delete", "NodeName=dynamic")
    assert written["devices"] == ["renderD138", "renderD135"]


def test_jobs_that_slurm_hides_by_a_file_elsewhere_are_private(daemon):
    configuration = pathlib.Path("/etc/slurm/slurm.conf")
    before = configuration.read_text()
    (node.SCRATCH / "site").write_text("privatedata=usage,JOBS\n")
    configuration.write_text(f"{before}Include {node.SCRATCH}/site\n")
    try:
        run("scontrol", "reconfigure")
        job = node.submit("--gres=gpu:1")
        wait_for(file_of(job).exists, "the file")
        assert os.stat(file_of(job)).st_mode & 0o777 == 0o640
        assert (node.ALLOCATIONS / "private").exists()
        node.finish(job)
    finally:
        configuration.write_text(before)
        run("scontrol", "reconfigure")
        (node.ALLOCATIONS / "private").unlink(missing_ok=True)
