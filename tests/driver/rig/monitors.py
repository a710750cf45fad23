"""Debian's nvtop and `wavegauge top` in a guest, each on a terminal of its own."""

import tempfile

from harness.terminal import Terminal

from .downloads import TRIXIE

COLUMNS, LINES = 200, 50
LIBRARIES = "usr/lib/x86_64-linux-gnu"
PACKAGES = ("nvtop libc6 libncursesw6 libtinfo6 libsystemd0 libcap2 libdrm2 libdrm-amdgpu1 "
            "libdrm-common").split()

# Debian 13's nvtop needs its own loader. The kernel names the process after that file.
NVTOP = "/opt/nvtop/nvtop --library-path /opt/nvtop/lib /opt/nvtop/program"
TOP = "wavegauge top"
AS_USER = "as-user --reuid=1000 --regid=1000 --clear-groups"


def add_nvtop(tree):
    """An addition, which also brings what a terminal needs."""
    root = TRIXIE.unpack("nvtop", *(f"{package}/trixie" for package in PACKAGES))
    tree.copy(root / "usr/bin/nvtop", "/opt/nvtop/program")
    tree.copy(root / LIBRARIES / "ld-linux-x86-64.so.2", "/opt/nvtop/nvtop")
    for library in (root / LIBRARIES).glob("lib*.so.?"):
        tree.copy(library, f"/opt/nvtop/lib/{library.name}")
    tree.copy(root / "usr/share/libdrm/amdgpu.ids", "/usr/share/libdrm/amdgpu.ids")
    tree.copy("/lib/terminfo/s/screen")
    tree.add_program("/usr/bin/setpriv", "/bin/as-user")
    tree.add_program("/usr/bin/script", "/bin/record")


class Monitor:
    """Runs the command from the start of a `with` block to its end."""

    def __init__(self, guest, command):
        self.guest = guest
        self.command = command

    def __enter__(self):
        self.guest.run(f"""rm -f /tmp/quit /tmp/ended; mkfifo /tmp/quit
            (cat /tmp/quit | TERM=screen record --quiet --flush --command \
                'stty columns {COLUMNS} rows {LINES}; exec {self.command}' /dev/null
             touch /tmp/ended) >/tmp/drawn 2>&1 &""")
        return self

    def screen(self):
        """Plays all that the command has drawn into a terminal here."""
        with tempfile.NamedTemporaryFile() as drawn:
            drawn.write(self.guest.execute("cat /tmp/drawn")[1] + b"\x1b[999;190H\x0fREPLAYED")
            drawn.flush()
            with Terminal("sh", "-c", f"stty raw; cat {drawn.name}; read -r _",
                          columns=COLUMNS, lines=LINES) as terminal:
                return terminal.wait_for("REPLAYED")

    def __exit__(self, *_):
        self.guest.run("printf q >/tmp/quit; until [ -e /tmp/ended ]; do sleep 0.5; done; sleep 2")
