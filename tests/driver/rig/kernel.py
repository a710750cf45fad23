"""A kernel to boot: one of Debian's, or one that was built elsewhere."""

import dataclasses
import functools
import lzma
import pathlib
import re
import shutil

from harness import BUILD_DIR, SOURCE_DIR, run

from . import downloads
from .downloads import BOOKWORM, SLOW, TRIXIE

DRIVER_DIR = SOURCE_DIR / "tests/driver"
WORK_DIR = BUILD_DIR / "driver"

# The archive, the package that depends on the present headers, and the suite of the firmware.
DEBIAN_KERNELS = {
    "6.1": (BOOKWORM, "linux-headers-amd64", "trixie"),
    "6.12": (BOOKWORM, "linux-headers-6.12-amd64", "trixie"),
    "backport": (TRIXIE, "linux-headers-amd64/trixie-backports", "trixie-backports"),
}

# A backport's build tools are linked against these, and Debian 12's are too old for them.
TOOL_LIBRARIES = ["libc6/trixie", "libelf1t64/trixie", "libxxhash0/trixie"]
TOOLS = ["scripts/mod/modpost.real-lsb-64", "tools/objtool/objtool.real-x86"]


def only(paths):
    (path,) = paths
    return path


def make_headers_usable(root):
    """They expect to be installed, on the release that they were built for."""
    makefile = only(root.glob("usr/src/*-amd64/Makefile"))
    makefile.write_text(makefile.read_text().replace("/usr/src", f"{root}/usr/src"))

    libraries = root / "usr/lib/x86_64-linux-gnu"
    for tool in TOOLS if libraries.exists() else []:
        run("patchelf", "--set-interpreter", libraries / "ld-linux-x86-64.so.2", "--force-rpath",
            "--set-rpath", f"{libraries}:/usr/lib/x86_64-linux-gnu",
            only(root.glob(f"usr/lib/linux-kbuild*/{tool}")))


@dataclasses.dataclass(frozen=True)
class Kernel:
    name: str
    image: pathlib.Path
    headers: pathlib.Path  # what `make -C` takes
    module_trees: tuple  # searched in this order
    firmware_suite: str = "trixie"
    make_arguments: tuple = ()

    @classmethod
    def built(cls, name, directory):
        """A kernel that was built, with its modules, in that directory."""
        directory = pathlib.Path(directory)
        return cls(name, directory / "arch/x86/boot/bzImage", directory, (directory,))

    @classmethod
    @functools.cache
    def debian(cls, name):
        """The present version of one of DEBIAN_KERNELS."""
        archive, meta_package, firmware_suite = DEBIAN_KERNELS[name]
        headers = only(p for p in archive.dependencies(meta_package) if "-headers-" in p)
        image = headers.replace("-headers-", "-image-")
        parts = archive.dependencies(headers) + archive.dependencies(image)
        wanted = re.compile(r"linux-(headers|kbuild|binary|modules)-\d")
        packages = [headers, image, *filter(wanted.match, parts)]
        if archive is TRIXIE:
            packages += TOOL_LIBRARIES

        root = archive.unpack(f"linux-{name}", *packages, finish=make_headers_usable)
        modules = next(root.glob("lib/modules/*"), None) or only(root.glob("usr/lib/modules/*"))
        return cls(name, next(root.glob("boot/vmlinuz-*"), modules / "vmlinuz"),
                   only(root.glob("usr/src/*-amd64")), (modules,), firmware_suite,
                   ("CC=gcc-12", "CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT="))

    @functools.cached_property
    def release(self):
        header = (self.headers / "include/generated/utsrelease.h").read_text()
        return header.split('"')[1]

    @property
    def version(self):
        """Such as (6, 12)."""
        return tuple(map(int, re.match(r"(\d+)\.(\d+)", self.release).groups()))

    @property
    def firmware(self):
        return downloads.firmware(self.firmware_suite)

    def make_modules(self, directory, *arguments):
        run("make", "-s", "-j2", "-C", self.headers, f"M={directory}", *arguments,
            "CONFIG_DEBUG_INFO_BTF_MODULES=", *self.make_arguments, "modules", timeout=SLOW)

    def build_module(self, source):
        """Returns the path of NAME.ko, from a directory NAME. The stricter warnings are on."""
        directory = WORK_DIR / f"{source.name}-{self.name}-{self.release}"
        shutil.copytree(source, directory, dirs_exist_ok=True)
        self.make_modules(directory, "W=1")
        return directory / f"{source.name}.ko"

    def modules(self, *names):
        """Maps each name to its module's bytes, after all that it needs. Built-in ones are not."""
        files = {path.name.split(".")[0].replace("-", "_"): path
                 for tree in reversed(self.module_trees)
                 for pattern in ("*.ko", "*.ko.xz") for path in tree.rglob(pattern)}
        found = {}

        def add(name):
            if name in files and name not in found:
                content = files[name].read_bytes()
                if files[name].suffix == ".xz":
                    content = lzma.decompress(content)
                needs = re.search(rb"(?<![a-z_])depends=([\w,-]*)\0", content)[1].decode()
                for other in needs.replace("-", "_").split(","):
                    add(other)
                found[name] = content

        for name in names:
            add(name)
        return found
