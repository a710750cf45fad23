"""VRAM by partition."""

import pytest

from harness import Metrics, run_wavegauge
from harness.cards import Dump, add_card, add_partitions, unpack_host, write_files

SIZE, USED = "wavegauge_partition_memory_size_bytes", "wavegauge_partition_memory_used_bytes"
GIB = 2 ** 30


def dump(scenario):
    return Metrics(run_wavegauge("dump", f"--demo.scenario={scenario}").stdout)


def test_a_partition_has_its_share_and_what_its_processes_hold():
    metrics = dump("cpx")
    assert [sample.value for sample in metrics.select(SIZE)] == [24 * GIB] * 64
    for sample in metrics.select(SIZE):
        held = [each.value for each in metrics.select("wavegauge_process_vram_bytes",
                                                      **sample.labels)]
        assert metrics.value(USED, **sample.labels) == sum(held) > 0


def test_a_whole_gpu_repeats_the_drivers_figures():
    metrics = dump("laptop")
    for ours, drivers in (SIZE, "size"), (USED, "used"):
        pools = metrics.select(f"wavegauge_gpu_memory_{drivers}_bytes", pool="vram")
        assert pools and {each.labels["gpu"]: each.value for each in pools} == {
            each.labels["gpu"]: each.value for each in metrics.select(ours)}


def test_the_shares_of_a_real_mi308x(tmp_path):
    unpack_host("mi308x-cpx-x8", tmp_path)
    shares = [48 * GIB] * 3 + [48 * GIB - 16 * 2 ** 20]
    assert [sample.value for sample in Dump(tmp_path).select(SIZE)] == shares * 8


@pytest.mark.parametrize("bank", [b"", b"heap_type 1\nsize_in_bytes 51", "heap_type 1",
                                  "heap_type 0\nsize_in_bytes 4096", "heap_type 1\nsize_in_bytes x",
                                  f"heap_type 1\nsize_in_bytes {2 ** 64 - 1}"])
def test_a_bad_bank_costs_only_its_partitions_memory(tmp_path, bank):
    add_card(tmp_path, {"mem_info_vram_total": 8 * GIB}, device="0x74a1", core=(9, 4, 3))
    add_partitions(tmp_path, 2)
    write_files(tmp_path / "sys/class/kfd/kfd/topology/nodes", {
        "0/mem_banks/0/properties": bank,
        "1/mem_banks/0/properties": f"heap_type 2\nsize_in_bytes {4 * GIB}"})

    metrics = Dump(tmp_path)
    assert [(each.labels["gpu_partition"], each.value) for each in metrics.select(SIZE)] == [
        ("1", 4 * GIB)]
    assert metrics.value("wavegauge_collector_up", collector="topology") == 1
