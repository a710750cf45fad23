"""`dump` on trees captured from real Instinct machines."""

import json
import os

import pytest

from harness import Metrics, run_wavegauge
from harness.cards import unpack_host

KFD = "sys/class/kfd/kfd"
MI308X_BUSES = [0x0a, 0x80, 0xa4, 0xc8, 0x0b, 0x81, 0xa5, 0xc9]


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


def dump(root):
    return Metrics(run_wavegauge("dump", "--path.rootfs", root).stdout)


def dump_json(root):
    return json.loads(run_wavegauge("dump", "--format=json", "--path.rootfs", root).stdout)


@pytest.mark.parametrize("host", ["mi210-x8", "mi300x-cpx-x8", "mi308x-cpx-x8", "mi300a-spx-x4"])
def test_partitions_addresses_and_compute_units(host, tmp_path):
    nodes = unpack_host(host, tmp_path)["gpu_nodes"]
    for node in nodes:
        gpu_id = f"{KFD}/topology/nodes/{node['node']}/gpu_id"
        if not (tmp_path / gpu_id).exists():
            write(tmp_path, {gpu_id: 1000 + node["node"]})

    metrics = dump(tmp_path)

    assert metrics.value("wavegauge_gpus") == len({node["pci"] for node in nodes})
    assert len(metrics.select("wavegauge_partition_info")) == len(nodes)
    for node in nodes:
        place = {"gpu": node["pci"], "gpu_partition": str(node["partition"])}
        assert metrics.value("wavegauge_compute_units", **place) == node["compute_units"]
        assert metrics.value("wavegauge_partition_info", **place,
                             render_node=f"renderD{node['render_minor']}") == 1


def complete_mi308x(root, pid, queue_count):
    """Adds what was not captured: the devices, KFD's properties, and the process."""
    process = f"{KFD}/proc/{pid}"
    write(root, {"sys/module/amdgpu/parameters/sched_policy": 0, f"{process}/pasid": 0})

    for index, bus in enumerate(MI308X_BUSES):
        address, node = f"0000:{bus:02x}:00.0", f"{KFD}/topology/nodes/{index + 2}"
        gpu_id = int((root / node / "gpu_id").read_text())
        device = f"sys/bus/pci/devices/{address}"
        properties = {
            "simd_count": 320, "simd_per_cu": 4, "max_waves_per_simd": 8, "num_xcc": 4,
            "gfx_target_version": 90402, "domain": 0, "location_id": bus << 8,
            "drm_render_minor": 128 + 8 * index, "num_cp_queues": 24,
        }
        write(root, {
            f"{node}/properties": "\n".join(f"{key} {value}" for key, value in properties.items()),
            f"sys/bus/pci/drivers/amdgpu/{address}/bound": "",
            f"{device}/device": "0x74a2",
            f"{device}/drm/card{8 * index}/dev": f"226:{8 * index}",
            f"{device}/pm_metrics": "",
            f"{device}/power_dpm_state": "performance",
            f"{process}/vram_{gpu_id}": 1 << 20 if index == 0 else 0,
            f"{process}/stats_{gpu_id}/evicted_ms": 0,
        })
        for queue in range(queue_count if index == 0 else 0):
            write(root, {f"{process}/queues/{queue}/type": 0,
                         f"{process}/queues/{queue}/gpuid": gpu_id})


@pytest.fixture
def mi308x(tmp_path):
    expected = unpack_host("mi308x-spx-x8-debugfs", tmp_path)
    complete_mi308x(tmp_path, expected["pid"], expected["mqds"]["compute_queues"])
    return expected


@pytest.mark.usefixtures("mi308x")
def test_the_captured_hqds_has_five_idle_slots_on_the_first_gpu(tmp_path):
    metrics = dump(tmp_path)

    for bus in MI308X_BUSES:
        gpu = f"0000:{bus:02x}:00.0"
        assert metrics.value("wavegauge_collector_status", collector="hqd", gpu=gpu, status="ok")
        assert metrics.value("wavegauge_hqd_slots_occupied", gpu=gpu) == (5 if bus == 0x0a else 0)
        assert metrics.value("wavegauge_hqd_backlog_bytes", gpu=gpu) == 0


def test_the_captured_mqds_names_the_owner_of_each_slot(mi308x, tmp_path):
    queues = dump_json(tmp_path)["queues"]

    assert {f"Inst 0, CP Pipe {queue['pipe']}, Queue {queue['queue']}" for queue in queues} == {
        queue["header"] for queue in mi308x["hqds"]["active_cp_queues"]
        if queue["header"].startswith("Inst 0")}
    assert [(queue["pid"], queue["vmid"], queue["format"]) for queue in queues] == (
        [(mi308x["pid"], 3, "aql")] * 5)


@pytest.mark.usefixtures("mi308x")
def test_a_cut_hqds_gives_no_slots_and_says_why(tmp_path):
    os.truncate(tmp_path / "sys/kernel/debug/kfd/hqds", 3000)

    metrics = dump(tmp_path)

    assert not metrics.select("wavegauge_hqd_slots_occupied")
    assert len(metrics.select("wavegauge_collector_status", collector="hqd", status="error")) == 8
