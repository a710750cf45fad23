"""The daemon and AMD's rocm-smi read the same two tables, and must agree on every value.

Many of the simulator's fields hold equal values, which would hide two that were swapped. So the
same is done with tables whose fields are drawn at random.
"""

import ast
import os
import random
import re
import statistics
import subprocess

import pytest
from pytest import approx

from harness import BUILD_DIR, Daemon, run, wait_for
from harness.cards import add_card, add_partitions, make_table, table_layout, write_files

XCCS = 8
CASES = [(4, 1), (5, 1), *((revision, count) for revision in (6, 7, 8) for count in (1, 2, 8))]
LINE = re.compile(r"GPU\[0\](?: XCP\[(\d+)\])?\s*: (\S+?)(?: \(.*\))?: (.*)")

# rocm-smi's name; our family and labels; and what one of its units is in ours.
GAUGES = [
    ("temperature_hotspot", "temperature_celsius", {"sensor": "junction"}, 1),
    ("temperature_mem", "temperature_celsius", {"sensor": "memory"}, 1),
    ("temperature_vrsoc", "temperature_celsius", {"sensor": "vr_soc"}, 1),
    ("current_socket_power", "power_watts", {}, 1),
    ("average_gfx_activity", "busy_ratio", {}, 0.01),
    ("average_umc_activity", "memory_busy_ratio", {}, 0.01),
    ("vram_max_bandwidth", "memory_max_bandwidth_bytes_per_second", {}, 1e9),
    ("current_gfxclks", "clock_hertz", {"domain": "graphics"}, 1e6),
    ("current_socclks", "clock_hertz", {"domain": "soc"}, 1e6),
    ("current_vclk0s", "clock_hertz", {"domain": "video"}, 1e6),
    ("current_dclk0s", "clock_hertz", {"domain": "decoder"}, 1e6),
    ("current_uclk", "clock_hertz", {"domain": "memory"}, 1e6),
    ("pcie_link_width", "pcie_lanes", {}, 1),
    ("pcie_link_speed", "pcie_transfers_per_second", {}, 1e8),
    ("xgmi_link_width", "xgmi_lanes", {}, 1),
    ("xgmi_link_speed", "xgmi_transfers_per_second", {}, 1e9),
    ("pcie_replay_count_acc", "pcie_errors_total", {"kind": "replay"}, 1),
    ("pcie_replay_rover_count_acc", "pcie_errors_total", {"kind": "replay_rollover"}, 1),
    ("pcie_nak_sent_count_acc", "pcie_errors_total", {"kind": "nak_sent"}, 1),
    ("pcie_nak_rcvd_count_acc", "pcie_errors_total", {"kind": "nak_received"}, 1),
    ("pcie_l0_to_recov_count_acc", "pcie_errors_total", {"kind": "recovery"}, 1),
    ("pcie_lc_perf_other_end_recovery", "pcie_errors_total", {"kind": "other_end_recovery"}, 1),
]
COUNTERS = [
    ("energy_accumulator", "energy_joules_total", {}, 2**-16),
    ("gfx_activity_acc", "busy_seconds_total", {}, 1e-5),
    ("mem_activity_acc", "memory_busy_seconds_total", {}, 1e-5),
    ("ppt_residency_acc", "throttled_seconds_total", {"cause": "power"}, 1e-3),
    ("socket_thm_residency_acc", "throttled_seconds_total", {"cause": "thermal"}, 1e-3),
    ("hbm_thm_residency_acc", "throttled_seconds_total", {"cause": "memory_thermal"}, 1e-3),
    ("vr_thm_residency_acc", "throttled_seconds_total", {"cause": "vr_thermal"}, 1e-3),
    ("prochot_residency_acc", "throttled_seconds_total", {"cause": "prochot"}, 1e-3),
]


def simulated_tables(revision, partitions):
    program = BUILD_DIR / "tests/oracle/simulated_table"
    return [subprocess.check_output([program, str(revision), str(partitions), str(ms)])
            for ms in (5000, 5900)]


def random_tables(revision, partitions):
    """Values stay below 33, so that each is possible whatever it measures, and they only rise."""
    version = f"1.{revision}"
    draw = random.Random(f"{version} {partitions}")
    tables = []

    for least, most in ((1, 10), (11, 32)):
        values = {}
        for name, (offset, _, count) in table_layout(version)[0].items():
            partition = re.match(r"xcp_stats\[(\d)\]", name)
            if offset < 4 or (partition and int(partition[1]) >= partitions):
                continue
            count = XCCS // partitions if ".gfx_" in name else count
            values[name] = [draw.randint(least, most) for _ in range(count)]
        if "num_partition" in values:
            values["num_partition"] = partitions
        if "xgmi_link_status" in values:
            values["xgmi_link_status"] = [draw.randint(0, 1) for _ in range(8)]
        tables.append(make_table(version, **values))
    return tables


def make_node(root):
    """One MI300X, with what rocm-smi insists on. Returns its directory."""
    add_card(root, {"vendor": "0x1002"}, device="0x74a1")
    write_files(root, {"sys/module/amdgpu/initstate": "live"})
    return add_partitions(root, 1)[0]


def known(value):
    values = value if isinstance(value, list) else [value]
    return [element for element in values if element != "N/A"]


def ask_rocm_smi(root):
    """Its fields by name. Those of the partitions are joined in order, without the unused ones."""
    script = 'mount --bind "$0" /sys && mount -t tmpfs none /dev/shm && exec "$@"'
    result = run("unshare", "-Urm", "sh", "-c", script, root / "sys", "/usr/bin/python3",
                 os.environ["WG_ROCM_SMI"], "--showmetrics")
    fields = {}
    for partition, name, text in LINE.findall(result.stdout):
        value = text if text == "N/A" else ast.literal_eval(text)
        fields[name] = fields.get(name, []) + known(value) if partition else value
    assert "energy_accumulator" in fields, result.stdout + result.stderr
    return fields


def mean(values, unit):
    return statistics.mean(values) * unit if values else None


def expected_series(before, after):
    """Yields each family with its labels, and its value by rocm-smi; None if it has none."""
    for name, family, labels, unit in GAUGES:
        yield family, labels, mean(known(after[name]), unit)
    for name, family, labels, unit in COUNTERS:
        yield family, labels, None if after[name] == "N/A" else (after[name] - before[name]) * unit

    for engine, family in (("vcn", "video"), ("jpeg", "jpeg")):
        values = after[f"xcp_stats.{engine}_busy"] or known(after[f"{engine}_activity"])
        yield f"{family}_busy_ratio", {}, mean(values, 0.01)

    busy, totals = after["xcp_stats.gfx_busy_inst"], after["xcp_stats.gfx_busy_acc"]
    for xcc in range(XCCS):
        yield "xcc_busy_ratio", {"xcc": str(xcc)}, busy[xcc] / 100 if busy else None
        yield "xcc_busy_seconds_total", {"xcc": str(xcc)}, (
            (totals[xcc] - before["xcp_stats.gfx_busy_acc"][xcc]) * 1e-5 if totals else None)

    for link, status in enumerate(after["xgmi_link_status"]):
        yield "xgmi_link_up", {"link": str(link)}, None if status == "N/A" else status
        for direction in ("read", "write"):
            name = f"xgmi_{direction}_data_acc"
            yield "xgmi_bytes_total", {"link": str(link), "direction": direction}, (
                (after[name][link] - before[name][link]) * 1024)


@pytest.mark.parametrize("revision, partitions", CASES)
@pytest.mark.parametrize("make_tables", [simulated_tables, random_tables])
def test_both_agree(tmp_path, make_tables, revision, partitions):
    first, second = make_tables(revision, partitions)
    table = make_node(tmp_path) / "gpu_metrics"
    table.write_bytes(first)
    before = ask_rocm_smi(tmp_path)

    with Daemon(f"--path.rootfs={tmp_path}", "--sample.sensors=500ms") as daemon:
        # In place and with one write, since the daemon keeps the file open.
        with table.open("r+b", buffering=0) as file:
            file.write(second)
        wait_for(lambda: daemon.metrics().value("wavegauge_gpu_energy_joules_total"), "a new read")
        served = daemon.metrics()

    compared = 0
    for family, labels, value in expected_series(before, ask_rocm_smi(tmp_path)):
        ours = served.value(f"wavegauge_gpu_{family}", **labels)
        assert ours == approx(value, rel=1e-9, abs=1e-9), (family, labels)
        compared += value is not None
    assert compared >= 30
