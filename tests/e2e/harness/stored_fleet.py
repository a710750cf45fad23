"""A fleet as it is now, with one of each kind of trouble that `wavegauge fleet` lists."""

from .stored_jobs import ODD_NODE, ODD_PLACE, StoredJobs, change_series, instance

STEP, SECONDS = 15, 900
WORKING, HUNG, HUNG_PODS, CHECKPOINT, ENDED = "7000", "7001", "7002", "7003", "7004"
GPU = ODD_PLACE["gpu"]

NODES = 6 + 4 + 8 + 4 + 1
SICK = [(instance(WORKING, 5), "ecc_uncorrectable", [GPU])]
SILENT = [instance(ENDED, 0)]
JOBS = [("PyTorchJob", f"ml/train-{HUNG_PODS}", instance(HUNG_PODS, ODD_NODE)),
        ("slurm", HUNG, instance(HUNG, ODD_NODE))]

# Each has the node, the property, its value, the usual one, and the number of GPUs.
UNLIKE = [(0, "power_cap_watts", "450", "750", 8), (1, "compute_partition", "CPX", "SPX", 1),
          (2, "smc_firmware", "0x1", "0x00557f00", 8), (3, "kernel", "6.1", "7.3.0-simulated", 8),
          (4, "pcie_lanes", "8", "16", 1)]


def make_unlike(node, labels, values):
    if (node, labels.get("component")) == (2, "smc"):
        labels["version"] = "0x1"
    return change_series({
        (0, "gpu_power_cap_watts"): 450, (1, "gpu_info", GPU): {"compute_partition": "CPX"},
        (3, "driver_info"): {"kernel": "6.1"}, (4, "gpu_pcie_lanes", GPU): 8,
    })(node, labels, values)


def stored_fleet(now):
    """The series go on for five minutes after `now`, so that the fleet stays as it is."""
    stored, start = StoredJobs(STEP), now + 300 - SECONDS
    stored.add_job(WORKING, "healthy", 6, start, SECONDS, edit=make_unlike)
    stored.add_finding(WORKING, 5, "ecc_uncorrectable", "critical", start, SECONDS)
    stored.add_job(HUNG, "stuck_on_host", 4, start, SECONDS, hang_seconds=780)
    stored.add_job(HUNG_PODS, "stuck_on_host", 8, start, SECONDS, 780, owner="PyTorchJob")
    stored.add_job(CHECKPOINT, "stuck_on_host", 4, start, SECONDS, hang_seconds=390)
    stored.add_job(ENDED, "waiting", 1, start - 60, 360)
    return stored
