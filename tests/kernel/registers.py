"""Offsets, masks and positions in kfd/hqds, as rows of a chip, a fact's name and its value.

REGISTER is an offset in dwords, REGISTER.FIELD a mask, REGISTER@base the index of the base that it
counts from, and REGISTER@dump its position in a block of the dump, which holds @dump values.
"""

import functools
import re

from source import body, numbers, read

# By the name of a row in hw/gfx/generation.c: its headers, and the file that dumps its slots.
COMPUTE = {
    "gfx7": ("gca/gfx_7_2", "gfx_v7"),
    "gfx8": ("gca/gfx_8_0", "gfx_v8"),
    "gfx9": ("gc/gc_9_0", "gfx_v9"),
    "gfx9.4.1": ("gc/gc_9_0", "gfx_v9"),  # its own headers hold only additions
    "gfx9.4.2": ("gc/gc_9_4_2", "gfx_v9"),
    "gfx9.4.3": ("gc/gc_9_4_3", "gfx_v9"),
    "gfx10": ("gc/gc_10_1_0", "gfx_v10"),
    "gfx10.3": ("gc/gc_10_3_0", "gfx_v10_3"),
    "gfx11": ("gc/gc_11_0_0", "gfx_v11"),
    "gfx11.5": ("gc/gc_11_5_0", "gfx_v11"),
    "gfx12": ("gc/gc_12_0_0", "gfx_v12"),
    "gfx12.1": ("gc/gc_12_1_0", "gfx_v12_1"),
}

# By the name of a layout in hw/gfx/sdma.c: the same, and the header with the engines' fixed bases.
VEGA = ["sdma0/sdma0_4_0", "sdma1/sdma1_4_0"]
SDMA = {
    "gfx7": (["oss/oss_2_0"], "gfx_v7", None),
    "gfx8": (["oss/oss_3_0"], "gfx_v8", None),
    "vega10": (VEGA, "gfx_v9", "vega10"),
    "vega20": (VEGA, "gfx_v9", "vega20"),
    "arcturus": ([f"sdma{n}/sdma{n}_4_2_2" for n in range(8)], "arcturus", "arct"),
    "mi300": (["sdma/sdma_4_4_2"], "gc_9_4_3", None),
    "gfx10": (["gc/gc_10_1_0"], "gfx_v10", None),
    "gfx10_3": (["gc/gc_10_3_0"], "gfx_v10_3", None),
    "gfx11": (["gc/gc_11_0_0"], "gfx_v11", None),
    "gfx12": (["gc/gc_12_0_0"], "gfx_v12", None),
}

WANTED = re.compile(
    r"CP_(HQD|MQD|IQ_WAIT)_|COMPUTE_STATIC_THREAD|SPI_CSQ_WF_|SDMA\d?_(RLC|QUEUE)[01]_")


@functools.cache
def facts_of(headers):
    offsets = "d" if headers.startswith(("gca/", "oss/")) else "offset"
    facts = {}
    for macro, value in numbers(f"include/asic_reg/{headers}_{offsets}.h").items():
        facts[re.sub(r"^(mm|reg)", "", macro).replace("_BASE_IDX", "@base")] = value
    for macro, value in numbers(f"include/asic_reg/{headers}_sh_mask.h").items():
        if macro.endswith("_MASK"):
            facts[macro.removesuffix("_MASK").replace("__", ".", 1)] = value
    return {name: value for name, value in facts.items() if WANTED.match(name)}


def dumped_offsets(file, function, facts):
    """Follows the function's loops over registers, and the registers that it names singly."""
    code = body(read(f"amdgpu/amdgpu_amdkfd_{file}.c"), rf"int \w*{function}\w*\(")
    aliases = dict(re.findall(r"(\w+_reg) = ((?:mm|reg)[A-Z]\w+);", code))

    def offset(expression):
        return facts[re.search(r"\b(?:mm|reg)([A-Z]\w+)", aliases.get(expression, expression))[1]]

    offsets = []
    for single, first, last in re.findall(
            r"DUMP_REG\((mm\w+)\)|for \(reg = ([^;]+);\s+reg <= ([^;]+);", code):
        offsets += range(offset(single or first), offset(single or last) + 1)
    assert offsets, f"{file} dumps its registers in a new way"
    return offsets


def with_positions(facts, dumped):
    positions = {f"{name}@dump": dumped.index(value) for name, value in facts.items()
                 if not re.search("[.@]", name) and value in dumped}
    return {**facts, **positions, "@dump": len(dumped)}


def compute_facts(headers, file):
    facts = {name: value for name, value in facts_of(headers).items() if "SDMA" not in name}
    return with_positions(facts, dumped_offsets(file, "hqd_dump", facts))


def sdma_facts(all_headers, file, bases):
    """The registers are named SDMA<engine>_SLOT<n>_*. With fixed bases, offsets are addresses."""
    facts = {name: value for headers in all_headers for name, value in facts_of(headers).items()
             if name.startswith("SDMA")}
    facts = with_positions(facts, dumped_offsets(file, "hqd_sdma_dump", facts))

    for name in list(facts) if bases else []:
        if f"{name}@base" in facts:
            segment = f"{name[:5]}_BASE__INST0_SEG{facts[f'{name}@base']}"
            facts[name] += numbers(f"include/{bases}_ip_offset.h")[segment]
    return {re.sub(r"^SDMA(\d?)_(RLC|QUEUE)", lambda m: f"SDMA{m[1] or 0}_SLOT", name): value
            for name, value in facts.items()}


def rows():
    chips = {**{name: compute_facts(*where) for name, where in COMPUTE.items()},
             **{f"sdma/{name}": sdma_facts(*where) for name, where in SDMA.items()}}
    return [(chip, name, hex(value)) for chip, facts in chips.items()
            for name, value in facts.items()]
