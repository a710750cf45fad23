"""Every line that amdgpu, and the parts of the kernel around it, can log about a GPU."""

import itertools
import re
import zlib

import source

STRING = r'"(?:[^"\\\n]|\\.)*"'
CALL = re.compile(rf'\b(\w+)\s*\((?:[^;"(){{}}]|\([^()"]*\))*((?:{STRING}\s*)+)')
LOGS = re.compile("err|warn|info|emerg|crit|notice|alert|log|printk", re.I)
CONVERSION = re.compile(r"%[-#0-9.*]*(?:ll|l|z|h)?([a-zA-Z%])")
VALUES = {"%": "%", "s": "word", "c": "c"}

# The values that decide whether these lines mean anything, by a part of their format.
ADDRESS = "0000:05:00.0"
ARGUMENTS = {
    "GPU %s begin": [["reset", "1"], ["jobs stop", "1"]],
    "end with ret": [["-62"]],
    "detected callback, state": [["2"], ["3"]],
    "PCIe Bus Error: severity=%s": [["Uncorrected (Fatal)"], ["Uncorrectable (Fatal)"]],
    "%s Bus Error: severity=%s": [["PCIe", "Uncorrectable (Fatal)"]],
    "Initialized %s %d.%d.%d for": [["amdgpu", "3", "1", "0", ADDRESS, "0"]],
    "Initialized %s %d.%d.%d %s for": [["amdgpu", "3", "1", "0", "20150101", ADDRESS, "0"]],
    "probe of %s failed with": [["amdgpu", ADDRESS, "-12"]],
    "probe with driver %s failed": [["amdgpu", "-12"]],
    "failed to %s%s: error": [["resume", " async", "-62"], ["restore", "", "-62"]],
    "ms after %s; giving up": [["1", "FLR"], ["1", "bus reset"]],
    "blocked%s for more": [["word", "1", "", "1"], ["word", "1", " in I/O wait", "1"]],
    "[%s] %s page fault": [["hub", "retry"], ["hub", "no-retry"]],
    "[%s NO_PASID]": [["DMA Read"]],
    "[%s PASID": [["DMA Write"]],
    "kernel BUG at %s": [["drivers/gpu/drm/amd/a.c"], ["mm/a.c"]],
}

# What the kernel puts before the messages of each file. The rest are about the GPU itself.
DEVICE = f"amdgpu {ADDRESS}: "
PREFIXES = {
    "drivers/pci/pcie/err.c": [f"{DEVICE}AER: ", "pcieport 0000:00:03.0: AER: "],
    "drivers/pci/pcie/aer.c": [DEVICE, f"{DEVICE}AER: "],
    "drivers/base/power/main.c": [f"{DEVICE}PM: "],
    "drivers/base/dd.c": ["", DEVICE],
    "drivers/iommu/amd/iommu.c": [f"{DEVICE}AMD-Vi: ", "AMD-Vi: "],
    "drivers/iommu/intel/dmar.c": ["DMAR: "],
    "kernel/hung_task.c": [""],
    "kernel/watchdog.c": ["watchdog: "],
    "lib/bug.c": [""],
}
OWN_FILES = ["drivers/gpu/drm/amd/*.c", "drivers/gpu/drm/amd/amdgpu/*.h", "drivers/pci/pci.c",
             "drivers/gpu/drm/drm_drv.c"]


def formats(text):
    for call in CALL.finditer(text):
        if LOGS.search(call[1]) and not re.search("dbg|debug", call[1], re.I):
            yield "".join(part[1:-1] for part in re.findall(STRING, call[2]))


def fill(template, values):
    values = iter(values)
    line = CONVERSION.sub(lambda found: "%" if found[1] == "%"
                          else next(values, VALUES.get(found[1], "1")), template)
    return re.sub(r"\\[nt]|\t", "", line)


def lines(kernel):
    """Yields the path of a file and a line that it logs, with made-up values."""
    patterns = [*OWN_FILES, *PREFIXES]
    root = source.unpack(f"messages-{zlib.crc32(repr(patterns).encode()):08x}", kernel, patterns)

    for file in sorted(root.rglob("*.[ch]")):
        path = str(file.relative_to(root))
        for template in dict.fromkeys(formats(source.without_comments(file))):
            choices = next((each for key, each in ARGUMENTS.items() if key in template), [[]])
            for values, prefix in itertools.product(choices, PREFIXES.get(path, [DEVICE])):
                yield path, prefix + fill(template, values)
