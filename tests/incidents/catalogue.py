"""The faults, and the healthy runs that look like them. Each changes a job that has been launched,
and notes what is then true of it. Nothing here knows how the diagnosis decides."""

from cluster import SIM, Fact, Job, address_of, span

HANGS, CRASHES, SLOWDOWNS, LOOK_ALIKES = [], [], [], []

# PyTorch gives up on a collective after ten minutes, and Megatron and DeepSpeed later.
HANG_WATCH_SECONDS = 700


def listed_in(group, needs=None, owner=None):
    """`needs` changes a job before its launch, so that the incident can happen to it."""
    def add(incident):
        incident.needs, incident.owner = needs, owner
        group.append(incident)
        return incident
    return add


def several_nodes(job):
    if job.shape[0] == 1:
        job.shape = (2, 2)


def link_status(job):
    """Only the newer firmware and kernel tell of an XGMI link, which takes two GPUs."""
    job.chip, job.kernel = job.draw.choice(["MI300X", "MI355X"]), "LINUX_7_3"
    if job.shape[1] == 1:
        job.shape = (2, 2)


def well_rank(job):
    """The simulator gives a GPU one ailment."""
    return job.draw.choice([rank for rank in job.ranks if "ailment" not in rank.gpu])


def hang(job, *odd_ranks):
    job.hang, job.end = job.onset, job.onset + HANG_WATCH_SECONDS
    job.wait_for(odd_ranks, job.onset)


def hang_on_host(job, doing, host_state, cause="stuck_on_host"):
    """Only a whole cgroup can be frozen."""
    rank = job.any_rank()
    ranks = job.in_cgroup_of(rank) if doing == "FROZEN" else [rank]
    for each in ranks:
        each.rests(job.onset)
        each.on_host(doing, job.onset)
        job.planted.append(each.fact(cause, host_state))
    hang(job, *ranks)
    return rank.fact(cause, host_state)


@listed_in(HANGS)
def rank_crashes(job):
    rank = job.any_rank()
    rank.ends(job.onset)
    hang(job, rank)
    return rank.fact("gone")


@listed_in(HANGS)
def rank_is_killed_for_memory(job):
    rank = job.any_rank()
    rank.process["oom_killed"] = True
    rank.ends(job.onset)
    job.true.add(rank.fact("gone"))
    hang(job, rank)
    return rank.fact("oom_killed")


@listed_in(HANGS, several_nodes)
def node_dies(job):
    node = job.any_rank().node
    node.dies = job.onset
    hang(job, *(rank for rank in job.ranks if rank.node is node))
    return node.fact("gone")


@listed_in(HANGS)
def rank_loops_on_the_host(job):
    return hang_on_host(job, "COMPUTES", "running", "busy_on_host")


@listed_in(HANGS)
def rank_is_stopped(job):
    return hang_on_host(job, job.draw.choice(["STOPPED", "FROZEN"]), "stopped")


@listed_in(HANGS)
def storage_does_not_answer(job):
    return hang_on_host(job, job.draw.choice(["BLOCKED", "CHILD_BLOCKED"]), "blocked")


@listed_in(HANGS)
def rank_is_deadlocked(job):
    return hang_on_host(job, "SLEEPS", "sleeping")


@listed_in(HANGS)
def rank_loops_on_the_gpu(job):
    """It has taken another branch, and works on without ever joining the collective."""
    rank = job.any_rank()
    hang(job, rank)
    return rank.fact("working")


@listed_in(HANGS)
def kernel_never_ends(job):
    rank = job.any_rank()
    rank.spins(job.onset, load=job.draw.uniform(0.02, 0.9),
               backlog=job.draw.choice([1, job.backlog]))
    hang(job, rank)
    return rank.fact("spinning")


@listed_in(HANGS)
def collectives_do_not_match(job):
    """The right answer is that all ranks wait and none differs, confirmed or not."""
    hang(job)
    job.planted.append(Fact("stalled", gpu=""))
    return Fact("hung")


@listed_in(HANGS)
def rank_stays_evicted(job):
    rank = job.any_rank()
    rank.process["evicted"] = span(job.onset - rank.start)
    rank.gpu["phases"].append({"span": span(job.onset)})
    rank.on_host(job.draw.choice(["COMPUTES", "SLEEPS"]), job.onset)
    job.true.update([rank.fact("stalled"), rank.fact("no_waves")])
    hang(job, rank)
    return rank.fact("evicted")


def hang_at_broken_gpu(job, rank):
    """The GPU's own rank waits like the others, stops, or is killed."""
    fate = job.draw.choice(["waits", "stuck_on_host", "gone"])
    if fate == "gone":
        rank.ends(job.onset + 1)
    elif fate == "stuck_on_host":
        rank.rests(job.onset)
        rank.on_host("SLEEPS", job.onset)
    job.true.add(rank.fact(fate))
    hang(job, *[rank] * (fate != "waits"))


@listed_in(HANGS)
def uncorrectable_errors(job):
    rank = well_rank(job)
    rank.ails("UNCORRECTABLE_ERRORS", job.onset)
    hang_at_broken_gpu(job, rank)
    return rank.fact("ecc_uncorrectable")


@listed_in(HANGS)
def gpu_leaves_the_bus(job):
    rank = well_rank(job)
    rank.ails("DEAD", job.onset)
    rank.logs("LOST", job.onset)
    hang_at_broken_gpu(job, rank)

    # It has no load to read. With one of 0 the rig would take a look at it for harm to an idle GPU.
    rank.gpu["phases"][-1]["busy"] = 1
    return rank.fact("gpu_lost")


@listed_in(HANGS, link_status)
def xgmi_link_fails(job):
    rank = well_rank(job)
    rank.ails("XGMI_LINK_DOWN", job.onset)
    hang(job)
    return rank.fact("xgmi_link_down")


def hang_at_port(job, down):
    node = job.any_rank().node
    node.scenario["rdma_ports"][job.draw.randrange(2)]["down"] = down
    job.true.add(node.fact("rdma_port_down"))
    hang(job)
    return node


@listed_in(HANGS, several_nodes)
def rdma_port_fails(job):
    return hang_at_port(job, span(job.onset)).fact("rdma_port_down")


@listed_in(HANGS, several_nodes)
def rdma_link_flaps(job):
    down = span(job.onset, job.draw.randint(2, 12), job.draw.choice([0, 90]))
    return hang_at_port(job, down).fact("rdma_link_flaps")


@listed_in(HANGS, link_status)
def errors_and_a_dead_link(job):
    first = uncorrectable_errors(job)
    other = well_rank(job)
    other.ails("XGMI_LINK_DOWN", job.onset)
    job.true.add(other.fact("xgmi_link_down"))
    return first


def crash(job, rank):
    """The launcher ends the other ranks when it sees that one has died."""
    end = job.onset + job.draw.randint(8, 40)
    rank.ends(job.onset + job.draw.randint(1, 4))
    job.wait_for([rank], job.onset)
    job.finish(end)
    job.true.add(rank.fact("gone"))
    job.end = end + job.draw.randint(45, 120)


@listed_in(CRASHES)
def reset_kills_the_job(job):
    rank = job.any_rank()
    rank.logs("PREEMPTION_FAILURE", job.onset - 1)
    rank.gpu["reset"] = span(job.onset, job.draw.randint(3, 12))
    crash(job, rank)
    return rank.fact("gpu_reset")


@listed_in(CRASHES)
def page_fault_kills_the_job(job):
    rank = job.any_rank()
    rank.logs("VM_FAULT", job.onset)
    crash(job, rank)
    return rank.fact("faulting")


def slow_since(job):
    """The job runs slower, from before its start or from early in its run."""
    for rank in job.ranks:
        rank.work["packets_per_second"] = round(0.85 * rank.work["packets_per_second"])
    return job.draw.choice([0, job.draw.randint(job.start, job.onset - 20)])


def ailing_gpu(job, ailment, cause):
    rank = well_rank(job)
    rank.ails(ailment, slow_since(job))
    return rank.fact(cause)


def cap(job, ranks):
    since = slow_since(job)
    for rank in ranks:
        rank.ails("LOW_POWER_CAP", since)
        rank.gpu["throttled"] = span(max(since, rank.start), job.draw.uniform(12, 19), 20)
        job.true.add(rank.fact("throttled"))


@listed_in(SLOWDOWNS, several_nodes)
def node_is_capped(job):
    node = job.any_rank().node
    cap(job, [rank for rank in job.ranks if rank.node is node])
    return node.fact("power_cap")


@listed_in(SLOWDOWNS)
def gpu_is_capped(job):
    rank = well_rank(job)
    cap(job, [rank])
    return rank.fact("power_cap")


def heat_counters(job):
    """The simulator throttles by heat only on chips that count the time."""
    job.chip, job.kernel = job.draw.choice(["MI300X", "MI355X"]), "LINUX_7_3"


@listed_in(SLOWDOWNS, heat_counters)
def gpu_is_hot(job):
    return ailing_gpu(job, "HEAT_THROTTLED", "throttled")


@listed_in(SLOWDOWNS)
def pcie_link_is_degraded(job):
    return ailing_gpu(job, job.draw.choice(["NARROW_PCIE", "SLOW_PCIE"]), "pcie_degraded")


@listed_in(SLOWDOWNS, link_status)
def xgmi_link_is_down(job):
    return ailing_gpu(job, "XGMI_LINK_DOWN", "xgmi_link_down")


@listed_in(SLOWDOWNS)
def rank_is_often_evicted(job):
    """The others wait for it each time."""
    rank, every = job.any_rank(), job.draw.randint(10, 40)
    when = (job.start + 20, round(every * job.draw.uniform(0.15, 0.5)), every)
    rank.process["evicted"] = span(when[0] - rank.start, *when[1:])
    rank.gpu["phases"].append({"span": span(*when)})
    for other in job.others(rank):
        other.spins(*when)
    return rank.fact("evicted")


@listed_in(SLOWDOWNS)
def rank_lacks_cpu_time(job):
    """The ranks of a cgroup share its quota."""
    rank, since = job.any_rank(), slow_since(job)
    for other in job.in_cgroup_of(rank):
        other.on_host("THROTTLED", max(since, other.start))
        job.planted.append(other.fact("host_throttled"))
    return rank.fact("host_throttled")


@listed_in(SLOWDOWNS)
def rank_has_too_many_queues(job):
    rank, queues = job.any_rank(), job.draw.randint(26, 40)
    rank.work.update(queues=queues, load=job.load / queues)
    slow_since(job)
    return rank.fact("oversubscribed")


@listed_in(SLOWDOWNS)
def strangers_crowd_a_gpu(job):
    rank = job.any_rank()
    rank.node.processes.append({
        "pid": 9000, "uid": 1001, "cgroup": "/user.slice/user-1001.slice/session-4.scope",
        "copies": job.draw.randint(14, 18), "life": span(slow_since(job)),
        "work": [{"kind": SIM["COMPUTE"], "gpu": rank.index, "load": 0.01, "backlog_packets": 2,
                  "packets_per_second": 50}]})
    return rank.fact("oversubscribed")


@listed_in(SLOWDOWNS)
def gpus_are_nearly_empty(job):
    """Tiny kernels move next to no memory, and from a graph they keep the GPU fully busy."""
    load, busy = job.draw.uniform(0.005, 0.04), job.draw.choice([1, job.draw.uniform(0.1, 0.9)])
    for rank in job.ranks:
        rank.work["load"] = load
        rank.gpu.update(busy=busy, spinning=True)
    return Fact("nearly_empty")


def some_minutes(job):
    seconds = job.draw.choice([240, job.draw.randint(45, 270)])
    job.scare = job.onset + round(seconds * job.draw.uniform(0.4, 1))
    job.end = job.onset + seconds + job.draw.randint(45, 90)
    return seconds


def write_checkpoint(rank, time, seconds):
    """It gathers its state, writes it, and waits for the storage to confirm."""
    gathering, syncing = 0.2 * seconds, rank.job.draw.uniform(0, 0.12) * seconds
    rank.rests(time, seconds)
    rank.is_late_by("busy_on_host")
    rank.on_host("WRITES", time + gathering, seconds - gathering - syncing)
    rank.on_host("BLOCKED", time + seconds - syncing, syncing)


@listed_in(LOOK_ALIKES)
def nothing_happens(job):
    pass


@listed_in(LOOK_ALIKES)
def checkpoint(job):
    seconds = some_minutes(job)
    write_checkpoint(job.ranks[0], job.onset, seconds)
    job.wait_for(job.ranks[:1], job.onset, seconds)


@listed_in(LOOK_ALIKES)
def checkpoint_by_a_node(job):
    """Some ranks write, and the rest of them sleep until those are done. The other nodes spin."""
    seconds = some_minutes(job)
    resting = job.ranks[:max(len(job.ranks) // 2, 1)]
    write_checkpoint(resting[0], job.onset, seconds)
    for rank in resting[1:]:
        rank.rests(job.onset, seconds)
        rank.on_host("SLEEPS", job.onset, seconds)
    job.wait_for(resting, job.onset, seconds)


@listed_in(LOOK_ALIKES)
def evaluation(job):
    job.ranks[0].is_late_by("working")
    job.wait_for(job.ranks[:1], job.onset, some_minutes(job))


@listed_in(LOOK_ALIKES)
def rank_waits_for_a_service(job):
    """In reinforcement learning, rank 0 sleeps until an inference server sends the next batch."""
    seconds, first = some_minutes(job), job.ranks[0]
    first.rests(job.onset, seconds)
    first.on_host("SLEEPS", job.onset, seconds)
    first.is_late_by("stuck_on_host", "sleeping")
    job.wait_for([first], job.onset, seconds)


@listed_in(LOOK_ALIKES)
def job_is_suspended(job):
    """The ranks that were ahead stay in the collective that they had begun."""
    seconds = some_minutes(job) * job.draw.choice([1, 2])
    job.end = job.onset + seconds + 60
    behind = job.draw.sample(job.ranks, job.draw.randint(1, len(job.ranks)))
    for rank in job.ranks:
        (rank.rests if rank in behind else rank.spins)(job.onset, seconds)
        rank.on_host("STOPPED", job.onset, seconds)
    job.true.add(Fact("stuck_on_host", host_state="stopped"))


@listed_in(LOOK_ALIKES)
def compilation(job):
    """Ranks that find their kernels in a cache wait for those that do not."""
    job.onset = job.start + 4
    seconds = some_minutes(job)
    last = job.any_rank()
    for rank in job.ranks:
        own = seconds if rank is last else seconds * job.draw.uniform(0.1, 0.9)
        rank.rests(rank.start, job.onset + own - rank.start)
        rank.is_late_by("busy_on_host")
        rank.on_host(job.draw.choice(["COMPILES", "COMPUTES"]), rank.start, own)
        if rank is not last:
            rank.spins(job.onset + own, seconds - own)


@listed_in(LOOK_ALIKES)
def one_long_kernel(job):
    seconds = some_minutes(job)
    ranks = job.draw.choice([job.ranks, [job.any_rank()]])
    for rank in ranks:
        rank.runs_one_kernel(job.onset, seconds)
        rank.on_host("SLEEPS", job.onset, seconds)
    job.wait_for(ranks, job.onset, seconds)


@listed_in(LOOK_ALIKES)
def pipeline_bubbles(job):
    """With a single microbatch, one stage works while all the others wait to receive."""
    stages = job.draw.choice([count for count in (2, 3, 4, 8) if len(job.ranks) % count == 0])
    turn = job.draw.uniform(3, 45)
    for rank in job.ranks:
        stage = rank.number * stages // len(job.ranks)
        rank.is_late_by("working")
        rank.spins(job.start + 5 + (stage + 1) * turn, (stages - 1) * turn, stages * turn)


@listed_in(LOOK_ALIKES)
def slow_network(job):
    """Each step is one large all-reduce over Ethernet, in which all ranks are at once."""
    seconds = job.draw.uniform(4, 28)
    every = seconds + job.draw.uniform(2, 10)
    for rank in job.ranks:
        rank.spins(job.start + 5, seconds, every)


@listed_in(LOOK_ALIKES, owner="Deployment")
def idle_inference_server(job):
    for rank in job.ranks:
        seconds = job.draw.randint(60, 400)
        when = (rank.start + job.draw.randint(5, 30), seconds, seconds + job.draw.randint(2, 10))
        rank.rests(*when)
        rank.on_host("SLEEPS", *when)


@listed_in(LOOK_ALIKES)
def requeue(job):
    """The job is preempted, and starts again on other nodes or on the same."""
    leaver = job.any_rank()
    leaver.ends(job.onset - 10)
    job.wait_for([leaver], job.onset - 10)
    job.finish(job.onset + job.draw.randint(0, 15))

    again = job.onset + job.draw.randint(40, 150)
    nodes = list(job.nodes) if job.draw.random() < 0.3 else None
    for gpu in (gpu for node in nodes or [] for gpu in node.gpus):
        gpu["phases"][-1]["span"][1] = 1000 * again - gpu["phases"][-1]["span"][0]
    job.launch(again, nodes)
    for gpu in (gpu for node in nodes or [] for gpu in node.gpus):
        gpu["phases"].pop()
    job.end = again + job.draw.randint(120, 200)


def upgrade(job, time):
    for node in job.nodes:
        node.away = [time + job.draw.randint(0, 60), job.draw.randint(2, 45)]


@listed_in(LOOK_ALIKES)
def upgrade_of_the_daemon(job):
    if job.draw.random() < 0.6:
        checkpoint(job)
    upgrade(job, job.onset + job.draw.randint(-30, 60))


@listed_in(LOOK_ALIKES)
def last_rank_saves_the_model(job):
    seconds = some_minutes(job)
    write_checkpoint(job.ranks[0], job.onset, seconds)
    for rank in job.ranks[1:]:
        rank.ends(job.onset + job.draw.randint(0, 5))
    job.finish(job.onset + seconds)


def cancel(job):
    """Nobody looks at the hung job until it has been ended."""
    job.finish(job.end - 20)
    job.end += 60
    job.is_asked_about_late = True


def add_unlucky_neighbour(job):
    """Another job on one of the nodes has a GPU that fails at the same time."""
    node = job.draw.choice(job.nodes)
    index = len(node.gpus)
    node.gpus.append({"chip": SIM[job.chip], "busy": 0.9, "ailing": span(job.onset),
                      "ailment": SIM["UNCORRECTABLE_ERRORS"]})
    node.processes.append({
        "pid": 8000, "uid": 1002, "cgroup": "/system.slice/render.service",
        "work": [{"kind": SIM["COMPUTE"], "gpu": index, "load": 0.4, "backlog_packets": 8,
                  "packets_per_second": 400}]})
    job.beside.add(Fact("ecc_uncorrectable", node.instance, address_of(index)))


# These can go on beside another fault.
STEADY = [node_is_capped, gpu_is_capped, gpu_is_hot, pcie_link_is_degraded, strangers_crowd_a_gpu,
          xgmi_link_is_down]


PAIRS = {
    "a hang beside a slowdown": lambda draw: [draw.choice(STEADY), draw.choice(HANGS)],
    "a crash beside a slowdown": lambda draw: [draw.choice(STEADY), draw.choice(CRASHES)],
    "two slowdowns": lambda draw: [draw.choice([node_is_capped, xgmi_link_is_down]),
                                   draw.choice(STEADY[2:-1])],
    "a slow GPU in a slow job": lambda draw: [
        draw.choice([gpu_is_capped, gpu_is_hot, pcie_link_is_degraded]),
        draw.choice([rank_is_often_evicted, rank_lacks_cpu_time, rank_has_too_many_queues,
                     gpus_are_nearly_empty])],
}

ENTRIES = [*HANGS, *CRASHES, *SLOWDOWNS, *LOOK_ALIKES, *PAIRS, "a hang beside a slowdown"]


def incident(seed):
    """Successive seeds go through the entries in turn."""
    entry = ENTRIES[seed % len(ENTRIES)]
    job = Job(seed, getattr(entry, "owner", None))
    parts = PAIRS[entry](job.draw) if entry in PAIRS else [entry]
    job.entry = entry if entry in PAIRS else entry.__name__.replace("_", " ")
    job.parts = [part.__name__ for part in parts]

    for part in parts:
        if part.needs:
            part.needs(job)
    job.launch(job.start)
    if job.draw.random() < 0.1:
        job.draw.choice(job.nodes).sight = job.draw.choice(["registers", "rings", "neither"])

    facts = [fact for part in parts if (fact := part(job))]
    job.true.update(facts, job.planted)

    # What stopped a job matters more than what slowed it.
    job.planted += facts if parts[-1] in SLOWDOWNS else facts[-1:]
    if job.hang and job.draw.random() < 0.1:
        upgrade(job, job.onset + job.draw.randint(-60, 120))
    if job.hang and job.draw.random() < 0.2:
        cancel(job)
    if job.draw.random() < 0.12:
        add_unlucky_neighbour(job)
    return job
