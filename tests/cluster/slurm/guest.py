"""Usage: guest.py SLURM COMMAND... Runs `boot` in a QEMU guest that has no network.

Slurm uses cgroup v2 only where there is no v1, which this machine cannot promise. The guest sees
this system's programs and the source tree, read-only.
"""

import os
import shlex
import subprocess
import sys
import tempfile

from harness import SOURCE_DIR
from rig.downloads import busybox
from rig.image import Tree
from rig.kernel import Kernel

# An instruction takes 1 ns of the guest's time, so a busy host sets off none of its timeouts.
QEMU = ("setpriv --pdeathsig=TERM timeout 900 qemu-system-x86_64 -accel tcg -icount shift=0 -m 1G"
        " -nic none -nodefaults -display none -no-reboot -serial stdio")
KERNEL_OPTIONS = ("console=ttyS0 loglevel=0 panic=-1 mitigations=off cryptomgr.notests"
                  " no_timer_check tsc=reliable tsc_early_khz=1000000")
PASSED = "the guest's command has passed"
# The guest ends with its first process, and stty waits until the serial port has sent everything.
WRAPPER = f'{{ "$@" && echo "{PASSED}"; }} 2>&1 | cat; stty sane <&1'
VARIABLES = ("WG_SLURM", "WG_BUILD_DIR", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE",
             "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PATH")

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in {modules}; do insmod /modules/$module.ko; done
mkdir /host && mount -t tmpfs -o mode=755 none /host && cd /host
mkdir proc sys dev run tmp var && ln -s usr/bin usr/sbin usr/lib usr/lib64 . && ln -s ../run var
mount -t proc none proc && mount -t sysfs none sys && mount -t devtmpfs none dev
ln -s /proc/self/fd dev/fd
tag=0
for directory in {shares}; do
    mkdir -p ".$directory"
    mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 share$((tag++)) ".$directory"
done
mount --move . / && exec chroot . {command} <dev/null
"""


def main(slurm, *command):
    kernel = Kernel.debian("6.1")
    modules = kernel.modules("virtio_pci", "9pnet_virtio", "9p", "overlay")
    shares = ["/usr", "/etc", str(SOURCE_DIR), slurm]
    inside = ["/usr/bin/env", "-C", str(SOURCE_DIR),
              *(f"{name}={os.environ[name]}" for name in VARIABLES),
              "tests/cluster/slurm/boot", slurm, "sh", "-c", WRAPPER, "-", *command]

    with tempfile.TemporaryDirectory() as directory:
        tree = Tree(f"{directory}/root")
        tree.copy(busybox(), "/bin/busybox")
        for name, content in modules.items():
            tree.write(f"/modules/{name}.ko", content)
        tree.write("/init", INIT.format(modules=" ".join(modules), shares=shlex.join(shares),
                                        command=shlex.join(inside)))
        (tree.root / "init").chmod(0o755)
        tree.pack(f"{directory}/initramfs")

        options = [f"local,path={path},mount_tag=share{tag},security_model=none,readonly=on,"
                   "multidevs=remap" for tag, path in enumerate(shares)]
        printed = subprocess.run(
            [*QEMU.split(), "-kernel", kernel.image, "-initrd", f"{directory}/initramfs",
             "-append", KERNEL_OPTIONS,
             *(word for option in options for word in ("-virtfs", option))],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace").stdout
    print(printed, end="")
    return PASSED not in printed.splitlines()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
