"""`wavegauge run` inside srun and around it. The ranks are real processes on made-up GPUs."""

import json
import shutil

import pytest

import node
from harness import PATIENCE, run, wait_for
from harness.ranks import GIB, RankNode

COLLECTIVE = "ncclDevKernel_Generic(ncclDevComm*)"


@pytest.fixture(name="gpus")
def made_up_gpus(request):
    gpus = RankNode(node.SCRATCH / request.node.originalname)
    run("chmod", "-R", "a+rwX", gpus.root)
    with gpus.firmware():
        yield gpus
    shutil.rmtree(gpus.root)


def watched(gpus, name, *options):
    return " ".join(["wavegauge run", gpus.option, f"--output={gpus.root / name}", "--format=json",
                     *options, "--"])


def task_script(gpus, name, *commands):
    """Each task runs the command of its number."""
    cases = "".join(f"{number}) {command} ;;\n" for number, command in enumerate(commands))
    node.install(gpus.root / name, f"#!/bin/sh\ncase $SLURM_PROCID in\n{cases}esac\n")
    return gpus.root / name


def finish(gpus, *steps):
    """Runs the lines as a job of two tasks, and returns what they printed."""
    output = gpus.root / "output"
    job = node.submit("--gres=gpu:2", "--ntasks=2",
                      command="\n".join([f"exec >{output} 2>&1", *steps]))
    wait_for(lambda: node.has_left(job), "the job's end", timeout=2 * PATIENCE, interval=0.5)
    return output.read_text()


def reports(gpus, name):
    return [json.loads(line) for line in (gpus.root / name).read_text().splitlines()]


def peaks(report):
    return [row["vram_peak_bytes"] // GIB for row in report["gpus"]]


def test_each_run_of_an_allocation_reports_on_its_own_tasks(gpus):
    def tasks(name, first_gpu, gib):
        return task_script(gpus, name, *(f"sleep 4 | {gpus.rank(first_gpu + task, 'busy', gib=gib)}"
                                         for task in range(2)))

    printed = finish(
        gpus, f"{watched(gpus, 'large')} srun --overlap {tasks('large.sh', 0, 40)} &",
        f"srun --overlap {watched(gpus, 'small')} {tasks('small.sh', 2, 8)}", "wait",
        f"srun {watched(gpus, 'failed')} sh -c 'exit 7'; echo status $?")

    around, = reports(gpus, "large")
    assert peaks(around) == [40, 40]
    assert [peaks(report) for report in reports(gpus, "small")] == [[8], [8]]
    assert all(report["kernels"] for report in reports(gpus, "small"))
    assert printed.endswith("status 7\n")


def test_a_task_is_ended_only_once_the_other_has_stopped_working(gpus):
    """The first waits in a collective all along. The second works for 30 s, and then hangs too."""
    script = task_script(
        gpus, "tasks.sh", f"sleep 300 | {gpus.rank(0, 'collective', units=64)}",
        f"sleep 30 | {gpus.rank(1, 'busy', units=64)} & wait; "
        f"rm -r {gpus.root}/sys/class/kfd/kfd/proc/$!; "
        f"sleep 300 | {gpus.rank(1, 'collective', units=64)}")
    printed = finish(gpus, f"srun {watched(gpus, 'hung', '--kill-on-hang=5s')} {script}",
                     "echo status $?")

    assert printed.endswith("status 124\n") and f"in the collective {COLLECTIVE}" in printed
    first, _ = sorted(reports(gpus, "hung"), key=lambda report: report["gpus"][0]["gpu"])
    assert first["gpus"][0]["stalled_seconds"] > 40


def test_a_signal_from_scancel_arrives_once(gpus):
    log = gpus.root / "signals"
    node.install(gpus.root / "listener", f"""#!/usr/bin/python3
import signal
wanted = {{signal.SIGUSR1, signal.SIGUSR2}}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
with open("{log}", "w", buffering=1) as log:
    print("ready", file=log)
    while signal.sigwait(wanted) == signal.SIGUSR1:
        print("got", file=log)
""")
    job = node.submit(command=f"srun {watched(gpus, 'report')} {gpus.root}/listener")
    wait_for(lambda: log.exists() and log.read_text(), "the listener")
    run("scancel", "--signal=USR1", job)
    wait_for(lambda: "got" in log.read_text(), "the signal")
    run("sleep", 1)
    run("scancel", "--signal=USR2", job)
    wait_for(lambda: node.has_left(job), "the job's end")
    assert log.read_text() == "ready\ngot\n" and len(reports(gpus, "report")) == 1
