"""AMD's real HIP in a guest: what the guest needs, and a process that runs hipclient.hip."""

import contextlib
import json
import os
import pathlib
import re
import shlex
import shutil
import sysconfig
from typing import Any

from harness import BUILD_DIR, SOURCE_DIR, run
from rig import Node, downloads
from rig.clients import Process
from rig.downloads import SLOW
from rig.image import Tree, compile_for_guest
from rig.kernel import WORK_DIR

HERE = pathlib.Path(__file__).parent
AS_OWNER = "/opt/setpriv --reuid=1000 --regid=1000 --clear-groups"

CODE_OBJECT = ["--offload-device-only", "--no-gpu-bundle-output"]
LIBRARIES = {
    "libplain.so": ["-DNAME=plain_library_spin", "-shared", "-fPIC"],
    "libother.so": ["-DNAME=other_library_spin", "-shared", "-fPIC"],
    "libpacked.so": ["-DNAME=packed_library_spin", "-shared", "-fPIC", "--offload-compress"],
    "bare.hsaco": ["-DNAME=library_spin", *CODE_OBJECT],
    "twin.hsaco": ["-DNAME=library_twin", *CODE_OBJECT],
}


def compile_hip(source_name: str, name: str, *flags: str) -> pathlib.Path:
    """The kernels call nothing, so they need no device library."""
    source, output = HERE / source_name, WORK_DIR / "bin" / name
    root, hip = downloads.hip_compiler(), downloads.hip_runtime()
    link = [] if CODE_OBJECT[0] in flags else [
        "-no-hip-rt", f"-L{hip}/lib", f"-Wl,-rpath,{hip}/lib", "-l:libamdhip64.so.6"]
    if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
        output.parent.mkdir(parents=True, exist_ok=True)
        run("env", f"LD_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu:{root}/usr/lib/llvm-19/lib",
            root / "usr/lib/llvm-19/bin/clang++", "-O1", "-Wall", "-xhip", "--offload-arch=gfx942",
            "-nogpulib", "-nogpuinc", f"-isystem{downloads.hip_headers()}", *flags, "-o", output,
            source, *link, timeout=SLOW)
    return output


def compile_looks() -> pathlib.Path:
    output = WORK_DIR / "bin/looks"
    run("gcc", "-D_GNU_SOURCE", f"-I{SOURCE_DIR}", f"-I{SOURCE_DIR}/include", "-o", output,
        HERE / "looks.c", BUILD_DIR / "hw/libwg_hw.a", BUILD_DIR / "base/libwg_base.a",
        *run("pkg-config", "--libs", "libsystemd", "libdrm", "libelf").stdout.split(),
        "-l:libstdc++.a", "-lm")
    return output


def add_hip(tree: Tree) -> None:
    tree.add_program(compile_hip("hipclient.hip", "hipclient", "--offload-arch=gfx1100"),
                     "/bin/hipclient")
    tree.add_program(downloads.hip_runtime() / "lib/libamd_comgr.so.2")
    for name, flags in LIBRARIES.items():
        tree.copy(compile_hip("library.hip", name, *flags), f"/lib/{name}")
    tree.add_program(compile_looks(), "/bin/looks")
    tree.add_program(compile_for_guest(HERE / "rights.c"), "/bin/rights")
    tree.add_program("/usr/bin/setpriv", "/opt/setpriv")
    if os.environ.get("WG_NEWEST_HIP"):
        use_newest_hip(tree)


def use_newest_hip(tree: Tree) -> None:
    """Puts the same hipclient on the HIP and ROCr of Debian unstable, which are not pinned."""
    libraries = downloads.newer_hip_libraries()
    loader = libraries / "ld-linux-x86-64.so.2"
    tree.copy(loader, "/opt/newer/ld.so")
    for name in "libamdhip64.so.6", "libamd_comgr.so.3":
        listed = run(loader, "--library-path", libraries, "--list", libraries / name).stdout
        for needed in name, *re.findall(r"^\s+(lib\S+) =>", listed, re.MULTILINE):
            tree.copy(libraries / needed, f"/opt/newer/{needed}")
    for header in libraries.parent.glob("llvm-*/lib/clang/*/include/opencl-c*.h"):
        tree.copy(header, f"/usr/lib/{header.relative_to(libraries.parent)}")
    run("patchelf", "--set-interpreter", "/opt/newer/ld.so", "--force-rpath", "--set-rpath",
        "/opt/newer", tree.root / "bin/hipclient")
    (tree.root / "opt/lib").symlink_to("newer")  # libLLVM looks in $ORIGIN/../lib.


def add_trial(tree: Tree) -> None:
    """An addition: the trial of tests/hardware, and this machine's Python for it."""
    library = pathlib.Path(sysconfig.get_path("stdlib"))
    tree.add_program("/usr/bin/python3")
    shutil.copytree(library, tree.root / library.relative_to("/"), ignore=shutil.ignore_patterns(
        "config-*", "test", "pydoc_data", "lib2to3", "distutils", "sitecustomize*"))
    for source in *SOURCE_DIR.glob("tests/hardware/*.py"), HERE / "hangs.py":
        tree.copy(source, f"/opt/trial/{source.name}")


@contextlib.contextmanager
def written(guest, path, value):
    before = guest.run(f"cat {path}")
    guest.write(path, str(value))
    yield
    guest.write(path, before)


class HipProcess(Process):
    """A hipclient of an ordinary user, with two streams. It takes 700 MB of the guest's 3 GB.

    A `contained` one has its own pids, mounts and root, in which it is pid 1.
    """

    def __init__(self, node: Node, job: int, environment: str = "", contained: bool = False):
        node.guest.run("chmod 666 /dev/kfd /dev/dri/*; chmod 1777 /tmp")
        command = f"{AS_OWNER} env {environment} hipclient"
        if contained:
            command = "unshare -pfm sh -c " + shlex.quote(
                "mkdir -p /run/root && mount -o rbind / /run/root && "
                f"mount -t proc proc /run/root/proc && exec chroot /run/root {command}")
        before = set(node.guest.run("ls /sys/class/kfd/kfd/proc").split())
        super().__init__(node.guest, job, command)
        self.pid, = map(int, set(node.guest.run("ls /sys/class/kfd/kfd/proc").split()) - before)
        self.node = node
        node.other_processes.append(self)
        self.do("streams", "work")

    def do(self, *steps: str) -> None:
        """Leaves the chip, which takes one packet a tick, the time to get as far as it can."""
        for step in steps:
            self.step(step)
        self.guest.run("sleep 0.3")

    def inspect(self, *options: str, prefix: str = AS_OWNER, target: object = None) -> Any:
        text = self.guest.run(f"{prefix} wavegauge inspect --format=json {' '.join(options)} "
                              f"{target or self.pid}", check=False)
        process, = json.loads(text)["processes"]
        return process
