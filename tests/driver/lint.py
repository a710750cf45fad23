"""Runs clang-tidy on the guest's C, which CMake does not build. scripts/lint calls this."""

import subprocess
import sys

from rig import Kernel, downloads
from rig.image import compiler_flags
from rig.kernel import DRIVER_DIR

# The kernel's macros trip these: min() and max(), container_of() and the inline assembly.
NOT_FOR_MODULES = ("--checks=-bugprone-sizeof-expression,-bugprone-branch-clone,"
                   "-clang-analyzer-core.uninitialized.Assign")


def kernel_flags(name):
    own = Kernel.debian(name).headers
    common = own.with_name(own.name.replace("-amd64", "-common"))
    directories = [common / "arch/x86/include", own / "arch/x86/include/generated",
                   common / "include", own / "include", common / "arch/x86/include/uapi",
                   own / "arch/x86/include/generated/uapi", common / "include/uapi",
                   own / "include/generated/uapi"]
    return ["-std=gnu11", "-nostdinc", "-w", "-D__KERNEL__", "-DMODULE", "-DCC_USING_FENTRY",
            '-DKBUILD_MODNAME="lint"', *(f"-isystem{directory}" for directory in directories),
            "-includelinux/kconfig.h", "-includelinux/compiler_types.h"]


def tidy(files, options, flags):
    return subprocess.run(["clang-tidy", "--quiet", *options, *files, "--", *flags]).returncode


def main():
    sources = sorted(DRIVER_DIR.rglob("*.c"))
    modules = [source for source in sources if source.with_name("Kbuild").exists()]
    programs = [source for source in sources if source not in modules]
    runtime = f"-isystem{downloads.amd_runtime()}/include"

    # Debian 12's Clang knows 6.1's headers best, but they have nothing of Gaudi's firmware.
    gaudi = DRIVER_DIR / "fakegaudi/fakegaudi.c"
    modules.remove(gaudi)
    return max(tidy(modules, [NOT_FOR_MODULES], kernel_flags("6.1")),
               tidy([gaudi], [NOT_FOR_MODULES], kernel_flags("6.12")),
               tidy(programs, [], [*compiler_flags(), runtime, "-I.", "-Iinclude"]))


if __name__ == "__main__":
    sys.exit(main())
