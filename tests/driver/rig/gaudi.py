"""The real habanalabs, and a pretend Gaudi2 for it."""

from harness import run

from . import downloads
from .downloads import SLOW
from .image import GUEST_DIR, compile_for_guest
from .kernel import DRIVER_DIR

ADDRESS = "0000:50:00.0"
DEVICE = "/sys/class/accel/accel0/device"
KNOBS = "/sys/kernel/debug/fakegaudi"


def driver_that_opens(kernel):
    """Debian's 6.12 habanalabs.ko, built with the one flag without which DRM refuses every job."""
    package = downloads.linux_source()

    def fill(directory):
        directory.mkdir()
        run("tar", "--extract", "--strip-components=4", "--directory", directory, "--file", package,
            "--wildcards", "*/drivers/accel/habanalabs/*", timeout=SLOW)
        source, opener = directory / "common/habanalabs_drv.c", ".open = accel_open,"
        assert source.read_text().count(opener) == 1
        source.write_text(source.read_text().replace(
            opener, f"{opener} .fop_flags = FOP_UNSIGNED_OFFSET,"))
        kernel.make_modules(directory)

    return downloads.cached("habanalabs", f"{package} {kernel.release}", fill) / "habanalabs.ko"


def addition(kernel, driver=None):
    """What a guest needs for it. `driver` is a module to put in the place of Debian's."""
    def add(tree):
        modules = kernel.modules("habanalabs")
        for name, content in modules.items():
            tree.write(f"/modules/{name}.ko", content)
        if driver:
            tree.add_module(driver)
        tree.write("/modules/gaudi-order", "".join(f"{name}.ko\n" for name in modules))
        tree.add_module(kernel.build_module(DRIVER_DIR / "fakegaudi"))
        tree.add_program(compile_for_guest(GUEST_DIR / "gaudiclient.c"), "/bin/gaudiclient")
        for name in "fit", "boot-fit":  # the chip does not look at them
            tree.write(f"/lib/firmware/habanalabs/gaudi2/gaudi2-{name}.itb", bytes(4096))

    return add


def plug_in(node):
    """The chip uses the same hidden RAM as fakegpu, and cannot be taken out again."""
    node.guest.run("cd /modules && insmod fakegaudi.ko && for module in $(cat gaudi-order); do"
                   " grep -q ^${module%.ko} /proc/modules || insmod $module; done")
    node.wait_for(lambda: node.guest.succeeds(f"grep Operational {DEVICE}/status"), "the Gaudi")
