"""Made-up cards: what no capture shows, each chip's quirks, and bad input."""

import os
import struct

import pytest

from harness import run_wavegauge, wait_for
from harness.cards import Dump, add_card, add_partitions, make_table, write_files

MI250 = {"core": (9, 4, 2)}
MI300 = {"core": (9, 4, 3)}
HWMON = "hwmon/hwmon2/"
ALL_ONES = 2**64 - 1


@pytest.fixture
def card(tmp_path):
    """Takes the arguments of add_card, and returns the dump."""
    def dump(files, **options):
        add_card(tmp_path, files, **options)
        return Dump(tmp_path)
    return dump


def header(size, version):
    return struct.pack("<HBB", size, *map(int, version.split(".")))


def test_names_and_versions(card):
    dump = card({
        "product_name": "Board \"X\" <b>", "serial_number": "S123", "unique_id": "00c0ffee00c0ffee",
        "product_number": "102-G30211-00",
        "vbios_version": "113-X", "current_compute_partition": "DPX",
        "current_memory_partition": "NPS2", "xgmi_hive_info/xgmi_hive_id": 77,
        "xgmi_physical_id": 3, "fw_version/smc_fw_version": "0x00556f00",
        "fw_version/uvd_fw_version": "0x00000000"}, **MI300)

    assert dump.gpu("info", vendor="amd", model="Board \"X\" <b>", architecture="gfx942",
                    serial="S123", unique_id="00c0ffee00c0ffee", vbios="113-X",
                    compute_partition="DPX", memory_partition="NPS2") == 1
    assert dump.gpu("board_info", part_number="102-G30211-00") == 1
    assert dump.gpu("partitions_expected") == 2
    assert dump.gpu("xgmi_info", hive="77", position="3") == 1
    assert dump.by("component", "firmware_info") == {"smc": 1}
    assert dump.gpu("firmware_info", version="0x00556f00") == 1


def test_a_blank_product_name_gives_way_to_libdrms_list(card, tmp_path):
    write_files(tmp_path, {"usr/share/libdrm/amdgpu.ids": "73BF,\tC0,\tOne\n73BF,\tC1,\tTwo"})
    assert card({"product_name": "", "revision": "0xc1"}).gpu("info", model="Two") == 1


def test_cpx_expects_a_partition_for_each_working_xcc(card):
    table = make_table("1.5", current_gfxclk=[2100] * 6)
    dump = card({"current_compute_partition": "CPX", "gpu_metrics": table}, **MI300)
    assert dump.gpu("partitions_expected") == 6


def test_a_virtual_gpu_is_listed_with_what_it_has(card):
    dump = card({"mem_info_vram_total": 4096, "mem_info_vram_used": 1024})
    assert dump.gpu("up") == 1
    assert dump.by("pool", "memory_used_bytes") == {"vram": 1024}
    assert dump.by("pool", "memory_size_bytes") == {"vram": 4096}
    assert dump.status("sensors") == dump.status("ras") == "unsupported"


@pytest.mark.parametrize("table, version", [
    (header(120, "1.10") + bytes(116), "1.10"),
    (header(120, "4.0") + bytes(116), "4.0"),
    (header(120, "1.3") + bytes(60), "1.3"),
    (header(128, "1.3") + bytes(124), "1.3"),
    (header(16, "1.9") + struct.pack("<IQ", 2, 0), "1.9"),
], ids=["newer", "unknown", "short", "longer", "cut records"])
def test_a_refused_table_is_named_and_hwmon_takes_over(card, tmp_path, table, version):
    dump = card({"gpu_metrics": table, HWMON + "temp1_input": 41500, "gpu_busy_percent": 7,
                 HWMON + "power1_input": 30_500_000})

    assert dump.status("sensors") == "error"
    assert f"version {version} " in dump.detail("sensors")
    assert f"version {version} " in run_wavegauge("doctor", f"--path.rootfs={tmp_path}",
                                                  check=False).stdout
    assert dump.by("sensor", "temperature_celsius") == {"edge": 41.5}
    assert dump.gpu("busy_ratio") == 0.07
    assert dump.gpu("power_watts") == 30.5


@pytest.mark.parametrize("version", ["1.0", "1.3", "1.5", "1.8", "2.1", "2.4", "3.0"])
def test_a_table_of_sentinels_adds_no_series(tmp_path, version):
    add_card(tmp_path / "without", {}, **MI300)
    add_card(tmp_path / "with", {"gpu_metrics": make_table(version)}, **MI300)
    assert Dump(tmp_path / "with").names == Dump(tmp_path / "without").names


def test_impossible_values_in_a_table_are_absent(card):
    dump = card({"gpu_metrics": make_table(
        "1.3", temperature_edge=50, temperature_hotspot=900, temperature_mem=0,
        average_gfx_activity=101, average_umc_activity=0xfffe, average_socket_power=60000,
        pcie_link_width=255, current_uclk=60000)})

    assert dump.by("sensor", "temperature_celsius") == {"edge": 50}
    for family in ("busy_ratio", "memory_busy_ratio", "power_watts", "pcie_lanes", "clock_hertz"):
        assert dump.gpu(family) is None, family


@pytest.mark.parametrize("name, content, family, status", [
    (HWMON + "power1_average", b"", "power_watts", "ok"),
    (HWMON + "power1_average", 0, "power_watts", "ok"),
    (HWMON + "power1_average", ALL_ONES, "power_watts", "ok"),
    (HWMON + "power1_average", "12 W", "power_watts", "error"),
    (HWMON + "power1_cap", "", "power_cap_watts", "ok"),
    (HWMON + "temp1_input", 511000, "temperature_celsius", "ok"),
    (HWMON + "temp1_input", -273150, "temperature_celsius", "ok"),
    (HWMON + "fan1_input", 65535, "fan_rpm", "ok"),
    ("gpu_busy_percent", 2**32 - 1, "busy_ratio", "ok"),
    ("gpu_busy_percent", b"7" * 5000, "busy_ratio", "error"),
    ("current_link_speed", "Unknown", "pcie_transfers_per_second", "ok"),
    ("current_link_width", 63, "pcie_lanes", "ok"),
    ("pp_dpm_sclk", b"\xff\xfe\x00\x01", "clock_hertz", "error"),
], ids=lambda value: str(value)[:24])
def test_a_bad_file_costs_only_its_own_value(tmp_path, name, content, family, status):
    bad = add_card(tmp_path, {HWMON + "in0_input": 850, name: content})
    good = add_card(tmp_path, {HWMON + "power1_average": 45_000_000}, number=1)
    dump = Dump(tmp_path)

    assert dump.gpu(family, gpu=bad) is None
    assert dump.gpu("voltage_volts", gpu=bad) == 0.85
    assert dump.status("sensors", gpu=bad) == status
    assert dump.gpu("power_watts", gpu=good) == 45
    assert dump.status("sensors", gpu=good) == "ok"


@pytest.mark.parametrize("used", [2**64 - 4096, 4097, "many"])
def test_impossible_memory_use_is_absent(card, used):
    dump = card({"mem_info_vram_total": 4096, "mem_info_vram_used": used,
                 "mem_info_gtt_total": 8192, "mem_info_gtt_used": 0})
    assert dump.by("pool", "memory_used_bytes") == {"gtt": 0}
    assert dump.by("pool", "memory_size_bytes") == {"vram": 4096, "gtt": 8192}


def test_the_second_die_of_an_mi250_has_no_power(tmp_path):
    for number, (watts, energy) in enumerate([(420, 99999), (0, 0)]):
        table = make_table("1.3", average_socket_power=watts, energy_accumulator=energy,
                           temperature_edge=50, current_fan_speed=0)
        add_card(tmp_path, {"gpu_metrics": table, HWMON + "power1_average": watts * 10**6},
                 number=number, **MI250)
    dump = Dump(tmp_path)

    assert dump.by("gpu", "power_watts") == {"0000:03:00.0": 420}
    assert list(dump.by("gpu", "energy_joules_total")) == ["0000:03:00.0"]
    assert len(dump.by("gpu", "temperature_celsius")) == 2
    assert not dump.by("gpu", "fan_rpm")


@pytest.mark.parametrize("core, junction, throttled", [
    ((11, 0, 0), 45, 0), ((11, 0, 0), 108, 1), ((10, 3, 0), 45, 1)])
def test_the_hotspot_bit_of_navi_3x_counts_only_near_the_limit(card, core, junction, throttled):
    table = make_table("1.3", temperature_hotspot=junction, indep_throttle_status=1 << 36 | 1 << 16)
    dump = card({"gpu_metrics": table, HWMON + "temp2_crit": 110000}, core=core)
    assert dump.gpu("throttled", cause="thermal") == throttled
    assert dump.gpu("throttled", cause="current") == 1
    assert dump.gpu("throttled", cause="power") == 0


@pytest.mark.parametrize("core, files, watts", [
    ((9, 3, 0), {}, None),
    ((9, 3, 0), {HWMON + "power1_input": 15_000_000}, 15),
    ((9, 3, 0), {HWMON + "power1_average": 2000}, None),
    ((10, 3, 6), {}, None),
    ((10, 3, 6), {HWMON + "power1_input": 230_000}, None),
    ((11, 0, 1), {HWMON + "power1_input": 900_000}, 0.9),
    ((11, 0, 1), {HWMON + "power1_average": 80_000_000}, 80),
])
def test_an_apus_power_comes_from_hwmon_if_it_can(card, core, files, watts):
    dump = card({"gpu_metrics": make_table("2.2", average_socket_power=15), **files}, core=core)
    assert dump.gpu("power_watts") == watts


def test_an_apus_table_gives_a_few_watts(card):
    dump = card({"gpu_metrics": make_table("2.2", average_socket_power=2500)}, core=(11, 0, 1))
    assert dump.gpu("power_watts") == 2.5


@pytest.mark.parametrize("core, average, hertz", [
    ((11, 0, 2), 0, 0), ((12, 0, 1), 0, 0), ((11, 0, 2), 950, 1e9), ((9, 4, 1), 0, 1e9)])
def test_a_stopped_clock_is_not_served_as_its_target(card, core, average, hertz):
    table = make_table("1.3", current_gfxclk=1000, average_gfxclk_frequency=average)
    assert card({"gpu_metrics": table}, core=core).gpu("clock_hertz", domain="graphics") == hertz


def test_each_partition_has_the_load_of_its_own_xccs(tmp_path):
    loads = [[10, 20, 30, 40], [50, 60, 70, 100]]
    in_one_table = make_table("1.6", num_partition=2, **{
        f"xcp_stats[{number}].gfx_busy_inst": load for number, load in enumerate(loads)})

    for name, table in (("one", in_one_table), ("each", make_table("1.5"))):
        add_card(tmp_path / name, {"gpu_metrics": table})
        for directory, load in zip(add_partitions(tmp_path / name, 2), loads):
            own_table = make_table("xcp-1.0", gfx_busy_inst=load if name == "each" else 0)
            write_files(directory, {"xcp/xcp_metrics": own_table})

        dump = Dump(tmp_path / name)
        assert dump.by("gpu_partition", "partition_busy_ratio") == {"0": 0.25, "1": 0.7}
        assert dump.by("xcc", "xcc_busy_ratio") == {
            str(xcc): load / 100 for xcc, load in enumerate(loads[0] + loads[1])}


def test_links_of_an_instinct(card):
    dump = card({"pcie_replay_count": 1000, "gpu_metrics": make_table(
        "1.7", xgmi_link_status=[0xffff, 1, 0, 2], xgmi_link_width=16, xgmi_link_speed=32,
        pcie_replay_count_acc=5, pcie_replay_rover_count_acc=6, pcie_nak_sent_count_acc=7,
        pcie_nak_rcvd_count_acc=8, pcie_l0_to_recov_count_acc=2**32 - 1,
        pcie_lc_perf_other_end_recovery=9)}, **MI300)

    assert dump.by("link", "xgmi_link_up") == {"1": 1, "2": 0}
    assert dump.gpu("xgmi_lanes") == 16
    assert dump.by("kind", "pcie_errors_total") == {
        "replay": 5, "replay_rollover": 6, "nak_sent": 7, "nak_received": 8,
        "other_end_recovery": 9}


@pytest.mark.parametrize("raw, rate", [(32, 32e9), (38, 38e9), (38912, 38e9), (32768, 32e9)])
def test_an_xgmi_speed_with_or_without_ten_bits_of_fraction(card, raw, rate):
    dump = card({"gpu_metrics": make_table("1.8", xgmi_link_speed=raw)}, **MI300)
    assert dump.gpu("xgmi_transfers_per_second") == rate


@pytest.mark.parametrize("core, count, served", [
    ((9, 4, 2), 0, 0), ((9, 4, 2), 2 * (2**32 - 1), None), ((10, 3, 0), 0, None),
    ((10, 3, 0), 4, 4)])
def test_a_replay_count_that_means_nothing_is_not_served(card, core, count, served):
    assert card({"pcie_replay_count": count}, core=core).gpu("pcie_errors_total") == served


def test_both_families_of_ras_files(card):
    states = "R" * 200 + "PPF"
    dump = card({
        "ras/umc_err_count": "ue: 1\nce: 20\nde: 3", "ras/gfx_err_count": "ue: 0\nce: 2",
        "ras/aca_xgmi_wafl": "ue: 4\nce: 5\nde: 6",
        "ras/gpu_vram_bad_pages": "\n".join(
            f"0x{page:08x} : 0x00001000 : {state}" for page, state in enumerate(states)),
        "ras/event_state": "current seqno: 9\nFatal Error: count:1, last_seqno:9\n"
                           "Poison Creation: count:2, last_seqno:3\n"
                           "Poison Consumption: count:0, last_seqno:0"})

    assert dump.by("block", "ecc_errors_total", severity="correctable") == {
        "umc": 20, "gfx": 2, "xgmi_wafl": 5}
    assert dump.by("block", "ecc_errors_total", severity="uncorrectable") == {
        "umc": 1, "gfx": 0, "xgmi_wafl": 4}
    assert dump.by("block", "ecc_errors_total", severity="deferred") == {"umc": 3, "xgmi_wafl": 6}
    assert dump.by("state", "bad_pages") == {"reserved": 200, "pending": 2, "failed": 1}
    assert dump.by("kind", "ras_events_total") == {
        "fatal": 1, "poison_creation": 2, "poison_consumption": 0}


@pytest.mark.parametrize("reply, status", [
    ("Query currently inaccessible", "unsafe"), ("ue: N/A\nce: N/A", "error"),
    (f"ue: {ALL_ONES}\nce: {ALL_ONES}", "ok"), (f"ue: {2**63}\nce: {2**64 - 2}", "ok")])
def test_a_ras_reply_without_a_count_is_absent(card, reply, status):
    dump = card({"ras/umc_err_count": reply, "ras/sdma_err_count": "ue: 0\nce: 1"})
    assert dump.by("block", "ecc_errors_total", severity="correctable") == {"sdma": 1}
    assert dump.status("ras") == status


def test_a_blocked_gpu_leaves_the_others_fresh(tmp_path, start_daemon):
    """To open a pipe that nobody writes to blocks, as a read of a hung GPU does."""
    blocked = add_card(tmp_path, {"gpu_busy_percent": 10})
    other = add_card(tmp_path, {"gpu_busy_percent": 20}, number=1)
    devices = tmp_path / "sys/bus/pci/devices"
    os.mkfifo(devices / blocked / "gpu_metrics")
    daemon = start_daemon(f"--path.rootfs={tmp_path}", "--sample.sensors=200ms")

    def served(name, **labels):
        return daemon.metrics().value(f"wavegauge_gpu_{name}", **labels)

    wait_for(lambda: served("state", gpu=blocked, state="unresponsive"), "the blocked GPU")
    write_files(devices / other, {"gpu_busy_percent": 30})
    wait_for(lambda: served("busy_ratio", gpu=other) == 0.3, "a fresh value")
    assert served("busy_ratio", gpu=blocked) is None
    assert daemon.get("/-/healthy").status == 200
