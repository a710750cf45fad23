"""Debian's Linux 6.12, unchanged, but configured with lockdep and KASAN. Run this to build it."""

import os
import pathlib
import shutil
import subprocess

from rig import Kernel, downloads

CONFIG = pathlib.Path(__file__).resolve().with_name("kernel.config")
HOME = downloads.CACHE.with_name("harm")
SOURCE = HOME / "source"
BUILD = HOME / "build"


def once(stamp, key, step):
    """Runs the step unless it has been finished with this key."""
    if not stamp.exists() or stamp.read_text() != key:
        stamp.unlink(missing_ok=True)
        step()
        stamp.write_text(key)


def unpack(package):
    shutil.rmtree(HOME, ignore_errors=True)
    SOURCE.mkdir(parents=True)
    subprocess.run(["tar", "--extract", "--strip-components=1", "--directory", SOURCE,
                    "--file", package], check=True)


def make(*arguments):
    subprocess.run(["make", "--silent", "-C", SOURCE, f"O={BUILD}", *arguments], check=True)


def build():
    print(f"Building the debug kernel in {BUILD}. From nothing, that is 20 minutes of one core.",
          flush=True)
    make("tinyconfig")
    subprocess.run([SOURCE / "scripts/kconfig/merge_config.sh", "-m", "-Q", "-O", BUILD,
                    BUILD / ".config", CONFIG], cwd=BUILD, check=True)
    make("olddefconfig")

    # Kconfig drops an option silently, and a kernel without its checks has no complaints.
    wanted = {line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_")}
    if dropped := wanted - set((BUILD / ".config").read_text().splitlines()):
        raise RuntimeError(f"this kernel does not take {', '.join(sorted(dropped))}")
    make(f"--jobs={os.cpu_count()}", "bzImage", "modules")


def debug_kernel():
    """Is built again when Debian's package or the configuration changes."""
    package = downloads.linux_source()
    with downloads.locked(HOME):
        once(HOME / "unpacked", package.parents[2].name, lambda: unpack(package))
        once(HOME / "built", CONFIG.read_text(), build)
    return Kernel.built("debug", BUILD)


if __name__ == "__main__":
    debug_kernel()
