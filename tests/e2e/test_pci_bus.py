"""Which devices on a made-up PCI bus count as GPUs that should have a driver."""

import json

import pytest

from harness import run_wavegauge
from harness.cards import add_card, write_files

ADDRESS = "0000:83:00.0"
MI210 = {"vendor": "0x1002", "device": "0x740f", "class": "0x038000", "driver_override": "(null)"}


def make_node(root, files, driver=None, well=0):
    directory = root / "sys/bus/pci/devices" / ADDRESS
    write_files(directory, files)
    if driver:
        (directory / "driver").symlink_to(f"../../drivers/{driver}")
    for number in range(well):
        add_card(root, {**MI210, "gpu_busy_percent": 0}, number=number)


def judge(root):
    """Returns doctor's status, and each finding above info with its GPU."""
    snapshot = json.loads(run_wavegauge("dump", "--format=json", f"--path.rootfs={root}").stdout)
    return (run_wavegauge("doctor", f"--path.rootfs={root}", check=False).returncode,
            [(each["finding"], each["gpu"]) for each in snapshot["findings"]
             if each["level"] != "info"])


@pytest.mark.parametrize("files, well", [
    (MI210, 0),
    (MI210, 3),
    ({**MI210, "driver_override": "amdgpu"}, 0),
    ({"vendor": "0x1002", "device": "0x74a1", "class": "0x120000"}, 0),
    ({"vendor": "0x1002", "device": "0x744c", "class": "0x030000"}, 0),
    ({"vendor": "0x1da3", "device": "0x1020", "class": "0x120000"}, 0),
])
def test_a_gpu_without_a_driver_is_critical_also_in_a_capture(tmp_path, files, well):
    make_node(tmp_path / "node", files, well=well)
    run_wavegauge("capture", tmp_path / "copy", f"--path.rootfs={tmp_path}/node")
    for root in "node", "copy":
        assert judge(tmp_path / root) == (1, [("gpu_unbound", ADDRESS)])


@pytest.mark.parametrize("files, driver", [
    (MI210, "vfio-pci"),
    (MI210, "pci-stub"),
    (MI210, "gim"),
    ({**MI210, "driver_override": "vfio-pci"}, None),
    ({**MI210, "device": "0x7410", "physfn/vendor": "0x1002"}, None),
    ({"vendor": "0x1002", "device": "0x1478", "class": "0x060400"}, None),  # a card's bridge
    ({"vendor": "0x1002", "device": "0xab30", "class": "0x040300"}, None),  # its sound
    ({"vendor": "0x1002", "device": "0x515e", "class": "0x030000"}, None),  # an old console
    ({"vendor": "0x1a03", "device": "0x2000", "class": "0x030000"}, None),
    ({"vendor": "0x10de", "device": "0x2330", "class": "0x030200"}, None),
    ({"vendor": "0x1022", "device": "0x17f0", "class": "0x118000"}, None),
])
def test_what_is_not_ours_raises_nothing(tmp_path, files, driver):
    make_node(tmp_path, files, driver, well=1)
    assert judge(tmp_path) == (0, [])
