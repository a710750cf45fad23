"""Trees for --path.rootfs with one or more Radeon or Instinct cards: captured, or made up."""

import csv
import json
import os
import pathlib
import struct

import pytest

from .daemon import run_wavegauge
from .metrics import Metrics
from .support import SOURCE_DIR, run, unavailable

REFERENCE_DIR = os.environ.get("WG_REFERENCE_DIR")
LAYOUTS = SOURCE_DIR / "build/kernel/gpu_metrics.tsv"


def reference(path):
    """Returns the path of a capture from real hardware. CI may lack all of them, but not some."""
    if not REFERENCE_DIR:
        pytest.skip("this test needs captures that are not part of the project")
    found = pathlib.Path(REFERENCE_DIR, path)
    if not found.exists():
        unavailable(f"{found} is missing")
    return found


def unpack_host(name, root):
    """Returns the values that the capture should give."""
    run("tar", "-xzf", reference(f"captures/hosts/{name}/root.tar.gz"), "-C", root)
    return json.loads(reference(f"captures/hosts/{name}/expected.json").read_text())


def write_files(directory, files):
    """Text gets a newline, as in sysfs; bytes are written as they are."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())


def add_card(root, files, *, number=0, device="0x73bf", core=None):
    """Binds a card that is awake and steady to amdgpu, and returns its PCI address.

    `core` is the graphics core's version, such as (9, 4, 2).
    """
    address = f"0000:{number + 3:02x}:00.0"
    directory = root / "sys/bus/pci/devices" / address
    version = zip(("major", "minor", "revision"), core or ())
    write_files(directory, {
        "device": device, "power/control": "on", "power_dpm_state": "performance",
        f"drm/card{number}/dev": f"226:{number}",
        **{f"ip_discovery/die/0/11/0/{part}": value for part, value in version}, **files})

    link = root / "sys/bus/pci/drivers/amdgpu" / address
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"../../devices/{address}")
    return address


def add_partitions(root, count):
    """Gives the first card the KFD nodes and DRM nodes of an MI300X in this many partitions.

    Returns the directory behind each partition's render node.
    """
    directories = []
    for number in range(count):
        properties = {
            "cpu_cores_count": 0, "simd_count": 1216 // count, "simd_per_cu": 4,
            "array_count": 32 // count, "simd_arrays_per_engine": 1, "cu_per_simd_array": 10,
            "num_xcc": 8 // count, "gfx_target_version": 90402, "domain": 0,
            "location_id": 0x300 + number, "hive_id": 0, "drm_render_minor": 128 + number,
            "num_cp_queues": 24, "unique_id": 1}
        node = root / f"sys/class/kfd/kfd/topology/nodes/{number}"
        write_files(node, {
            "gpu_id": 4242 + number, "name": "ip discovery",
            "properties": "\n".join(f"{key} {value}" for key, value in properties.items())})
        (node / "io_links").mkdir()

        device = (f"devices/platform/amdgpu_xcp_{number}" if number
                  else "bus/pci/devices/0000:03:00.0")
        for name in (f"card{number}", f"renderD{128 + number}"):
            (root / "sys" / device / "drm" / name).mkdir(parents=True, exist_ok=True)
            (root / "sys/class/drm" / name).mkdir(parents=True)
            (root / "sys/class/drm" / name / "device").symlink_to(f"../../../{device}")
        directories.append(root / "sys" / device)
    return directories


def table_layout(version):
    """The offset, width and count of each field of a gpu_metrics table, and the table's size."""
    if not LAYOUTS.exists():
        unavailable(f"{LAYOUTS} is missing; tests/kernel/make-tables writes it")
    with LAYOUTS.open() as listing:
        rows = [row for row in csv.DictReader(listing, delimiter="\t") if row["version"] == version]
    fields = {row["field"]: (int(row["offset"]), int(row["elem_size"]), int(row["count"]))
              for row in rows}

    _, stride, partitions = fields.pop("xcp_stats", (0, 0, 0))
    for name, (offset, width, count) in list(fields.items()):
        for partition in range(partitions if name.startswith("xcp_stats[0]") else 0):
            fields[name.replace("[0]", f"[{partition}]")] = (
                offset + partition * stride, width, count)
    return fields, int(rows[0]["struct_size"])


def make_table(version, **values):
    """A table in the driver's layout. What is not given is all ones."""
    fields, size = table_layout(version)
    table = bytearray(b"\xff" * size)
    struct.pack_into("<HBB", table, 0, size, *map(int, version[-3:].split(".")))

    for name, value in values.items():
        offset, width, _ = fields[name]
        for index, element in enumerate(value if isinstance(value, list) else [value]):
            start = offset + index * width
            table[start:start + width] = element.to_bytes(width, "little")
    return bytes(table)


class Dump(Metrics):
    """What `wavegauge dump` makes of a tree."""

    def __init__(self, root):
        self.arguments = ("dump", f"--path.rootfs={root}")
        super().__init__(run_wavegauge(*self.arguments).stdout)

    def gpu(self, family, /, **labels):
        return self.value(f"wavegauge_gpu_{family}", **labels)

    def by(self, label, family, /, **labels):
        """The values of a family of the device, by one label."""
        return {sample.labels[label]: sample.value
                for sample in self.select(f"wavegauge_gpu_{family}", **labels)}

    def status(self, collector, **labels):
        (sample,) = self.select("wavegauge_collector_status", collector=collector, **labels)
        return sample.labels["status"]

    def detail(self, collector):
        """From a second dump, as JSON, of a tree with one GPU."""
        snapshot = json.loads(run_wavegauge(*self.arguments, "--format=json").stdout)
        (found,) = (entry for entry in snapshot["gpus"][0]["collectors"]
                    if entry["collector"] == collector)
        return found["detail"]
