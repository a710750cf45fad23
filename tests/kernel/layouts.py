"""Where each field lies in each version of gpu_metrics and xcp_metrics."""

import ctypes
import re

from source import body, numbers, read

INTERFACE = "include/kgd_pp_interface.h"
INTEGERS = {8: ctypes.c_uint8, 16: ctypes.c_uint16, 32: ctypes.c_uint32, 64: ctypes.c_uint64}
DESCRIBED = {"gpu_metrics_v1_9", "amdgpu_partition_metrics_v1_1"}
FIRMWARES = {"smu13.0.6": "smu13/smu_v13_0_6", "smu15.0.8": "smu15/smu_v15_0_8"}
HEADER_SIZE = ENCODING_SIZE = 8


def structure(name):
    """The C structure, as ctypes lays it out."""
    members = []
    for declaration in body(read(INTERFACE), rf"^struct {name}\b").split(";")[:-1]:
        inner, bits, member, count = re.fullmatch(
            r"\s*(?:struct (\w+)|u?int(\d+)_t)\s+(\w+)(?:\[(\w+)\])?", declaration).groups()
        kind = structure(inner) if inner else INTEGERS[int(bits)]
        if count:
            kind *= int(numbers(INTERFACE).get(count, count))
        members.append((member, kind))
    return type(name, (ctypes.Structure,), {"_fields_": members})


def fields(layout, start=0, prefix=""):
    """Each one's name, offset, width and count. An array of structures adds its first's members."""
    for name, kind in layout._fields_:
        offset = start + getattr(layout, name).offset
        is_array = issubclass(kind, ctypes.Array)
        element = kind._type_ if is_array else kind
        is_structure = issubclass(element, ctypes.Structure)

        if is_array or not is_structure:
            yield prefix + name, offset, ctypes.sizeof(element), kind._length_ if is_array else 1
        if is_structure:
            yield from fields(element, offset, f"{name}[0]." if is_array else "")


def fixed_rows():
    yield "version", "struct_size", "field", "offset", "elem_size", "count"
    for name, kind, major, minor in re.findall(
            r"^struct ((gpu|amdgpu_partition)_metrics_v(\d+)_(\d+)) \{", read(INTERFACE), re.M):
        if name not in DESCRIBED:
            layout = structure(name)
            version = f"{major}.{minor}" if kind == "gpu" else f"xcp-{major}.{minor}"
            yield from ((version, ctypes.sizeof(layout), *field) for field in fields(layout))


def code_of(kind, name):
    """The value of a constant in one of the enumerations that describe a record."""
    names = body(read(INTERFACE), rf"^enum amdgpu_metrics_attr_{kind}\b")
    assert "=" not in names, f"the {kind}s no longer count up from 0"
    prefix = "ATTR_ID" if kind == "id" else kind.upper()
    return re.findall(r"\w+", names).index(f"AMDGPU_METRICS_{prefix}_{name}")


def records(header, macro):
    """Each one's name, offset, width, count and encoding. They are packed."""
    listing = re.search(rf"^#define {macro}\(.*?\)(.*)", read(header), re.M)[1]
    end = HEADER_SIZE
    for entry in filter(str.strip, listing.split(";")):
        name, unit, kind, count = re.fullmatch(
            r"SMU_\w+\(SMU_MATTR\((\w+)\),SMU_MUNIT\((\w+)\),SMU_MTYPE\((\w+)\),\w+(?:,(\w+))?\)",
            "".join(entry.split())).groups()
        width, count = int(kind[1:]) // 8, int(numbers(header).get(count, count or 1))
        parts = {"UNIT": code_of("unit", unit), "TYPE": code_of("type", kind),
                 "ID": code_of("id", name), "INST": count}
        encoding = sum(value << numbers(INTERFACE)[f"AMDGPU_METRICS_ATTR_{part}_SHIFT"]
                       for part, value in parts.items())
        yield name, end + ENCODING_SIZE, width, count, hex(encoding)
        end += ENCODING_SIZE + width * count


def described_rows():
    yield "version", "struct_size", "field", "offset", "elem_size", "count", "encoding"
    for firmware, path in FIRMWARES.items():
        family = firmware.replace("smu", "SMU_").replace(".", "_")
        for version, macro in ("gpu-1.9", "METRICS"), ("xcp-1.1", "PARTITION_METRICS"):
            found = list(records(f"pm/swsmu/{path}_ppt.h", f"{family}_{macro}_FIELDS"))
            _, offset, width, count, _ = found[-1]
            yield from ((f"{version}/{firmware}", offset + width * count, *row) for row in found)
