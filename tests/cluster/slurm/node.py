"""The node that `boot` has made: Slurm's daemons and commands, and jobs that pose as GPU users."""

import json
import os
import pathlib
import shutil
import subprocess

from harness import Daemon, run, run_wavegauge, wait_for

HAS_SLUIDS = os.environ.get("WG_SLURM") == "sid"
CGROUPS = pathlib.Path("/sys/fs/cgroup")
ALLOCATIONS = pathlib.Path("/run/wavegauge/allocations")
KFD = pathlib.Path("/run/node/sys/class/kfd/kfd")
SCRATCH = pathlib.Path("/run/tmp")
SKIP_EPILOG = SCRATCH / "skip-epilog"
EPILOG = f"""#!/bin/sh
[ ! -e {SKIP_EPILOG} ] || exit 0
/usr/libexec/wavegauge/slurm-allocation
/usr/local/bin/wavegauge job "$SLURM_JOB_ID" >"{SCRATCH}/report-$SLURM_JOB_ID" 2>&1
exit 0
"""

# Those that gres.conf names.
MINORS = (128, 129, 130, 135, 137, 138)

# Notes which of them Slurm lets a task open, which is the truth about its allocation.
TASK = f"""#!/bin/bash
allowed=()
for minor in {" ".join(map(str, MINORS))}; do
    [[ $(LC_ALL=C head -c 0 "/dev/dri/renderD$minor" 2>&1) == *permitted* ]] || allowed+=("$minor")
done
step=${{SLURM_STEP_ID/#-*}} # newer Slurms give the batch step a negative number
note={SCRATCH}/task-$SLURM_JOB_ID-${{step:-batch}}-$SLURM_PROCID
echo $$ "${{allowed[@]}}" >"$note.new"
mv "$note.new" "$note"
until [[ -e {SCRATCH}/end-$SLURM_JOB_ID ]]; do sleep 0.2; done
"""


class Service:
    """The node's daemon, on the socket that the scripts ask."""

    def __init__(self):
        self.start()

    def start(self):
        self.daemon = Daemon("--path.rootfs=/run/node", f"--path.allocations={ALLOCATIONS}",
                             "--web.local-socket=/run/wavegauge/api.sock", "--sample.budget=50%")

    def close(self):
        self.daemon.__exit__(None)

    def restart(self):
        self.close()
        self.start()


def install(path, text):
    pathlib.Path(path).write_text(text)
    os.chmod(path, 0o755)


def state():
    return run("sinfo", "--noheader", "--format=%t|%E", check=False).stdout.strip()


def start_slurm():
    """The daemons end with the node's PID namespace."""
    install("/etc/slurm/epilog", EPILOG)
    install("/usr/local/bin/task", TASK)
    run("mungekey", "--keyfile=/run/munge/key")
    run("munged", "--force", "--key-file=/run/munge/key", "--log-file=/run/munge/log",
        "--seed-file=/run/munge/seed")
    run("slurmctld", "-c")
    run("slurmd", "-N", "localhost")
    wait_for(lambda: state().startswith("idle|"), "an idle node")


def submit(*options, command="task"):
    return run("sbatch", "--parsable", "--uid=65534", "--output=/dev/null", f"--chdir={SCRATCH}",
               *options, f"--wrap={command}").stdout.strip()


def start_step(job):
    subprocess.Popen(["srun", f"--jobid={job}", "task"], stdin=subprocess.DEVNULL)


def sluid(job):
    return run("squeue", "--noheader", f"--jobs={job}", "--Format=sluid").stdout.strip()


def task(job, step="batch", rank=0):
    """Waits for it to start. Returns its pid, and the minors that it may open."""
    note = SCRATCH / f"task-{job}-{step}-{rank}"
    wait_for(note.exists, f"task {rank} of step {step} of job {job}")
    pid, *minors = map(int, note.read_text().split())
    return pid, minors


def has_left(job):
    return job not in run("squeue", "--noheader", "--format=%A").stdout.split()


def finish(job):
    (SCRATCH / f"end-{job}").touch()
    wait_for(lambda: has_left(job), f"the end of job {job}")


def report(job):
    """Waits until the daemon has seen it end."""
    def ended():
        found = json.loads(run_wavegauge("job", job, "--format=json").stdout)
        return found["end_timestamp_seconds"] and found

    return wait_for(ended, f"the report of job {job}", interval=0.2)


def open_gpu(pid, gpu_id, waves):
    """Shows the process in KFD, with one queue."""
    draft = KFD / "draft"
    files = {"pasid": 0, "queues/0/gpuid": gpu_id, "queues/0/type": 0, "queues/0/size": 4096,
             f"vram_{gpu_id}": 1 << 30, f"sdma_{gpu_id}": 0, f"stats_{gpu_id}/evicted_ms": 0,
             f"stats_{gpu_id}/cu_occupancy": waves}
    for name, value in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_text(f"{value}\n")
    draft.rename(KFD / "proc" / str(pid))


def close_gpu(pid):
    (KFD / "proc" / str(pid)).rename(KFD / "draft")
    shutil.rmtree(KFD / "draft")
