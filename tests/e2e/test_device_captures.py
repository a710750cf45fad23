"""Files from real Radeon cards and APUs give the values that their sources state."""

import json
import math

import pytest
from pytest import approx

from harness import run_wavegauge
from harness.cards import Dump, add_card, reference, unpack_host

# Newer cards are known by KFD's topology or by ip_discovery, and three captures have neither.
ARCHITECTURES = {
    "r7-240-gfx6": "gfx602",
    "rx580-gfx8": "gfx803",
    "vega56-gfx9": "gfx900",
    "rx5700xt-rdna1": "gfx1010",
    "rx6900xt-rdna2": "gfx1030",
    "rx7800xt-rdna3": "",
    "rx7900xtx-rdna3": "",
    "rx9070-rdna4": "",
    "vangogh-apu": "gfx1033",
    "phoenix-apu": "gfx1103",
    "strixpoint-apu": "gfx1150",
}

SENSORS = {"mem": "memory", "vrgfx": "vr_graphics", "vrsoc": "vr_soc", "vrmem": "vr_memory"}
RAILS = {"gpu": "graphics", "northbridge": "soc", "mem": "memory"}
DOMAINS = {"gpu_clockspeed": "graphics", "vram_clockspeed": "memory", "UCLK": "memory",
           "SOCCLK": "soc", "VCLK": "video", "DCLK": "decoder"}

# The stated values come from the text files. Where a host has a table too, that is what is served,
# and the two were not read at the same moment. These are the table's fields, and their units.
FROM_THE_TABLE = {
    "rx7800xt-rdna3": {"busy": ("average_gfx_activity", 100)},
    "rx9070-rdna4": {"speed": ("pcie_link_speed", 10)},
    "phoenix-apu": {"busy": ("average_gfx_activity", 10000)},
    "strixpoint-apu": {"power": ("average_socket_power", 1000),
                       "graphics": ("average_gfxclk_frequency", 1)},
}


class Host:
    def __init__(self, name, root):
        self.name = name
        self.expected = unpack_host(name, root)
        self.stats = self.expected["stats"]
        self.dump = Dump(root)

    def expect(self, what, stated):
        if what not in FROM_THE_TABLE.get(self.name, {}):
            return stated
        field, per_unit = FROM_THE_TABLE[self.name][what]
        return self.expected["gpu_metrics"]["fields"][field] / per_unit


@pytest.fixture(scope="module", params=ARCHITECTURES)
def host(request, tmp_path_factory):
    return Host(request.param, tmp_path_factory.mktemp("host"))


def scaled(value, factor):
    return None if value is None else value * factor


def test_identity(host):
    (info,) = host.dump.select("wavegauge_gpu_info")
    assert info.labels.get("architecture", "") == ARCHITECTURES[host.name]
    assert info.labels["vbios"] == host.expected["vbios_version"]
    assert host.dump.gpu("up") == 1
    assert host.dump.status("sensors") == "ok"
    assert not host.dump.select("wavegauge_collector_status", status="error")


def test_load_and_memory(host):
    busy = host.expect("busy", scaled(host.stats.get("busy_percent"), 0.01))
    assert host.dump.gpu("busy_ratio") == approx(busy)
    assert host.dump.gpu("memory_size_bytes", pool="vram") == host.stats["vram"].get("total")
    assert host.dump.gpu("memory_used_bytes", pool="vram") == host.stats["vram"].get("used")


def test_temperatures(host):
    sensors = {SENSORS.get(name, name): sensor for name, sensor in host.stats["temps"].items()}
    served = host.dump.by("sensor", "temperature_celsius")

    # The source drops an APU's hundredths of a degree.
    assert {name: math.floor(value) for name, value in served.items()} == {
        name: sensor["current"] for name, sensor in sensors.items()}
    assert host.dump.by("sensor", "temperature_limit_celsius") == {
        name: sensor["crit"] for name, sensor in sensors.items() if sensor["crit"]}


def test_power_and_fan(host):
    power = host.stats["power"]
    assert host.dump.gpu("power_watts") == approx(host.expect("power", power.get("average")))
    assert host.dump.gpu("power_cap_watts") == power.get("cap_current")
    assert host.dump.gpu("power_cap_max_watts") == power.get("cap_max")
    assert host.dump.gpu("fan_rpm") == host.stats["fan"].get("speed_current")
    assert host.dump.gpu("energy_joules_total") is None
    assert not any(host.dump.by("cause", "throttled").values())


def test_clocks_and_voltages(host):
    clocks = {**host.stats["clockspeed"], **host.stats["clockspeed"]["sensors"]}
    for name in clocks.keys() & DOMAINS.keys():
        megahertz = host.expect(DOMAINS[name], clocks[name])
        assert host.dump.gpu("clock_hertz", domain=DOMAINS[name]) // 1e6 == megahertz, name

    voltages = {**host.stats["voltage"], **host.stats["voltage"]["sensors"]}
    for name in voltages.keys() - {"sensors"}:
        volts = voltages[name] / 1000 or None
        assert host.dump.gpu("voltage_volts", rail=RAILS.get(name, name)) == approx(volts), name


def test_link(host):
    link = {name: float(text.split()[0]) for name, text in host.expected["link_info"].items()}
    if host.name == "rx580-gfx8":
        # The source leaves these out, though the capture has their files.
        link.update(current_speed=8, current_width=16)
    speed = host.expect("speed", link.get("current_speed"))
    assert host.dump.gpu("pcie_transfers_per_second") == scaled(speed, 1e9)
    assert host.dump.gpu("pcie_max_transfers_per_second") == scaled(link.get("max_speed"), 1e9)
    assert host.dump.gpu("pcie_lanes") == link.get("current_width")
    assert host.dump.gpu("pcie_max_lanes") == link.get("max_width")


def test_a_card_under_the_radeon_driver_is_passed_over_with_a_reason(tmp_path):
    unpack_host("hd7870-radeon", tmp_path)
    dump = Dump(tmp_path)
    assert dump.value("wavegauge_gpus") == 0
    assert not dump.select("wavegauge_gpu_info")

    report = run_wavegauge("doctor", f"--path.rootfs={tmp_path}").stdout
    assert "0000:01:00.0" in report and "radeon" in report


VAN_GOGH = {"core": (10, 3, 1)}
TABLES = {
    "v1_3-dgpu-mangohud": {},
    "v1_3-mi100-t0": {"device": "0x738c"},
    "v1_3-mi100-t10s": {"device": "0x738c"},
    "v1_3-rx5500xt": {"device": "0x7340"},
    "v2_2-apu-mangohud": VAN_GOGH,
    "v2_4-steamdeck-oled": VAN_GOGH,
    "v3_0-strixhalo": {"core": (11, 5, 1)},
}


class Table:
    """A card that has nothing but the captured table."""

    def __init__(self, name, root):
        path = reference(f"captures/gpu_metrics/{name}.bin")
        expected = json.loads(path.with_suffix(".expected.json").read_text())
        add_card(root, {"gpu_metrics": path.read_bytes()}, **TABLES[name])
        self.stated = expected["stated_by_source"]["values"]
        self.fields = expected["model_labelled"]["fields"]
        self.dump = Dump(root)

    def measured(self, per_unit, *names):
        """The first of these fields that holds something other than 0 or all ones."""
        values = (self.fields.get(name, 0) for name in names)
        return next((value / per_unit for value in values if value not in (0, 0xffff)), None)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return {name: Table(name, tmp_path_factory.mktemp("table")) for name in TABLES}


def test_no_capture_is_left_out():
    hosts = {path.name for path in reference("captures/hosts").iterdir()}
    assert {name for name in hosts if not name.startswith("mi")} == {
        *ARCHITECTURES, "hd7870-radeon"}
    assert {path.stem for path in reference("captures/gpu_metrics").glob("*.bin")} == set(TABLES)


@pytest.mark.parametrize("name", TABLES)
def test_table_gives_its_fields(tables, name):
    table = tables[name]
    degree, watt = (1, 1) if name.startswith("v1") else (100, 1000)
    temperatures = {
        "edge": table.measured(degree, "temperature_edge", "temperature_gfx"),
        "junction": table.measured(degree, "temperature_hotspot"),
        **{SENSORS.get(sensor, sensor): table.measured(degree, f"temperature_{sensor}")
           for sensor in (*SENSORS, "soc", "skin")}}

    assert table.dump.status("sensors") == "ok"
    assert table.dump.by("sensor", "temperature_celsius") == {
        sensor: value for sensor, value in temperatures.items() if value}
    assert table.dump.gpu("busy_ratio") == table.fields["average_gfx_activity"] / 100
    assert table.dump.gpu("power_watts") == table.measured(watt, "average_socket_power")
    assert table.dump.gpu("pcie_lanes") == table.measured(1, "pcie_link_width")
    for domain, clock in (("memory", "uclk"), ("soc", "socclk"), ("fabric", "fclk")):
        megahertz = table.measured(1, f"current_{clock}", f"average_{clock}_frequency")
        assert table.dump.gpu("clock_hertz", domain=domain) == scaled(megahertz, 1e6), domain
    for rail, field in (("graphics", "gfx"), ("soc", "soc"), ("memory", "mem")):
        volts = table.measured(1000, f"voltage_{field}", f"average_{field}_voltage")
        assert table.dump.gpu("voltage_volts", rail=rail) == volts, rail


@pytest.mark.parametrize("name, key, family, labels, per_unit", [
    ("v1_3-dgpu-mangohud", "gpu_load_percent", "busy_ratio", {}, 100),
    ("v1_3-dgpu-mangohud", "power_w", "power_watts", {}, 1),
    ("v1_3-dgpu-mangohud", "current_gfxclk_mhz", "clock_hertz", {"domain": "graphics"}, 1e-6),
    ("v1_3-dgpu-mangohud", "current_uclk_mhz", "clock_hertz", {"domain": "memory"}, 1e-6),
    ("v1_3-dgpu-mangohud", "gpu_temp_c", "temperature_celsius", {"sensor": "edge"}, 1),
    ("v1_3-rx5500xt", "temp_edge_c", "temperature_celsius", {"sensor": "edge"}, 1),
    ("v1_3-rx5500xt", "temp_hotspot_c", "temperature_celsius", {"sensor": "junction"}, 1),
    ("v1_3-rx5500xt", "memory_activity_percent", "memory_busy_ratio", {}, 100),
    ("v1_3-rx5500xt", "socket_power_w", "power_watts", {}, 1),
    ("v2_2-apu-mangohud", "gpu_load_percent", "busy_ratio", {}, 100),
    ("v2_2-apu-mangohud", "current_gfxclk_mhz", "clock_hertz", {"domain": "graphics"}, 1e-6),
    ("v2_2-apu-mangohud", "current_uclk_mhz", "clock_hertz", {"domain": "memory"}, 1e-6),
    ("v2_2-apu-mangohud", "soc_temp_c", "temperature_celsius", {"sensor": "soc"}, 1),
    ("v2_4-steamdeck-oled", "gpu_percent", "busy_ratio", {}, 100),
    ("v2_4-steamdeck-oled", "gpu_mhz", "clock_hertz", {"domain": "graphics"}, 1e-6),
    ("v2_4-steamdeck-oled", "gpu_temp_c", "temperature_celsius", {"sensor": "edge"}, 1),
    ("v2_4-steamdeck-oled", "socket_power_mw", "power_watts", {}, 1000),
])
def test_table_agrees_with_its_source(tables, name, key, family, labels, per_unit):
    assert tables[name].dump.gpu(family, **labels) * per_unit == approx(tables[name].stated[key])


def test_throttle_causes(tables):
    def active(name):
        causes = tables[name].dump.by("cause", "throttled")
        assert causes
        return {cause for cause, value in causes.items() if value}

    assert active("v2_2-apu-mangohud") == {"power"}
    assert active("v1_3-dgpu-mangohud") == set()


@pytest.mark.parametrize("name", ["v1_3-mi100-t0", "v1_3-mi100-t10s"])
def test_the_energy_counter_of_an_mi100_is_not_served(tables, name):
    """At the usual unit it would say 0.0006 W for a card that draws 35."""
    assert tables[name].fields["energy_accumulator"] > 0
    assert tables[name].dump.gpu("energy_joules_total") is None
