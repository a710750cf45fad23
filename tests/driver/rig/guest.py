"""A kernel running under QEMU's software emulation, with no network and no disk."""

import pathlib
import re
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import time

import psutil

from .image import make_initramfs
from .kernel import WORK_DIR

# Seconds on the host for one command. Only a guest that hangs takes this long.
COMMAND_LIMIT = 600

# Linux keeps the 3 GiB below 4 GiB. The rest is the GPUs', and costs the host what is touched.
# With the hypervisor flag, the driver would take the GPU for passed through, and reset it first.
QEMU = ("qemu-system-x86_64 -accel tcg -cpu qemu64,-hypervisor -machine pc,max-ram-below-4g=3G"
        " -m 11G -nic none -nodefaults -display none -no-reboot")
KERNEL_OPTIONS = ("console=ttyS0 loglevel=5 log_buf_len=4M printk.devkmsg=on panic=-1 oops=panic"
                  " memmap=8G$4G nopat nokaslr mitigations=off cryptomgr.notests no_timer_check"
                  " tsc=reliable systemd.show_status=no")


class GuestError(Exception):
    """The guest died or hung, or a command failed there."""


def host_khz():
    """The guest's TSC is the host's, and on a busy host its own calibration is far out."""
    cpuinfo = pathlib.Path("/proc/cpuinfo").read_text()
    return round(float(re.search(r"cpu MHz\s*: (\S+)", cpuinfo)[1]) * 1000)


class Guest:
    """Is ready for commands once this returns. Its console, and a log of them, go in `results`.

    Each of `additions` is called with the image.Tree. Without `systemd` there is no journal.
    With `counted_time` an instruction takes 4 ns of its time, however busy the host is, so that
    no timeout of the driver or the daemon depends on that. It rules out running CPUs in parallel.
    Idle time is then skipped, and the guest stands still between two commands.
    """

    def __init__(self, kernel, *, name=None, systemd=True, additions=(), kernel_options="",
                 qemu_options=(), command_limit=COMMAND_LIMIT, counted_time=False):
        self.kernel = kernel
        self.systemd = systemd
        self.counted_time = counted_time
        self.command_limit = command_limit
        self.results = WORK_DIR / "results" / (name or kernel.name)
        shutil.rmtree(self.results, ignore_errors=True)
        self.results.mkdir(parents=True)
        initramfs = self.results / "initramfs"
        make_initramfs(initramfs, kernel, systemd, additions)

        khz = 1000000 if counted_time else host_khz()
        clock = ["-icount", "shift=2,sleep=off"] if counted_time else []
        self._log = open(self.results / "commands", "w", buffering=1)
        self._port, theirs = socket.socketpair()
        with theirs:
            self._qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *QEMU.split(), *clock,
                 "-kernel", kernel.image, "-initrd", initramfs, "-append",
                 f"{KERNEL_OPTIONS} tsc_early_khz={khz} {kernel_options}",
                 "-serial", f"file:{self.results}/console", "-device", "virtio-serial-pci",
                 "-chardev", f"socket,id=host,fd={theirs.fileno()}",
                 "-device", "virtserialport,chardev=host", *qemu_options],
                stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        try:
            self.run("true")
        except BaseException:
            self.close()
            raise
        finally:
            initramfs.unlink()

    @property
    def alive(self):
        return self._qemu.poll() is None

    def cpu_seconds(self):
        """What QEMU has cost the host so far."""
        return sum(psutil.Process(self._qemu.pid).cpu_times()[:2]) if self.alive else 0

    def console(self):
        return (self.results / "console").read_text(errors="replace")

    def execute(self, command):
        """Returns a shell command's status, and all that it printed, as bytes."""
        self._log.write(f"{self.cpu_seconds():7.1f} {command}\n")
        token = secrets.token_hex(8)
        end = re.compile(rf"{token} (\d+)\n".encode())
        deadline = time.monotonic() + self.command_limit
        reply = bytearray()
        try:
            self._qemu.send_signal(signal.SIGCONT)
            self._port.sendall(
                f"(eval {shlex.quote(command)}) </dev/null; echo {token} $?\n".encode())
            while not (found := end.search(reply, max(len(reply) - 4096, 0))):
                self._port.settimeout(max(deadline - time.monotonic(), 0.001))
                if not (more := self._port.recv(1 << 16)):
                    raise ConnectionError("QEMU has ended")
                reply += more
        except OSError as error:
            self.close()
            raise GuestError(f"{error}, during: {command}\n{self.console()[-6000:]}") from None
        if self.counted_time:
            self._qemu.send_signal(signal.SIGSTOP)
        return int(found[1]), bytes(reply[:found.start()])

    def run(self, command, check=True):
        """Returns what the command printed. Whatever it leaves running must print elsewhere."""
        status, output = self.execute(command)
        text = output.decode(errors="replace")
        if check and status != 0:
            raise GuestError(f"{command}\nexited with {status}:\n{text}")
        return text

    def succeeds(self, command):
        return self.execute(command)[0] == 0

    def write(self, path, text):
        self.run(f"printf %s {shlex.quote(text)} >{path}")

    def archive(self, directory):
        """The content of a directory of the guest, as a tar file's bytes."""
        status, content = self.execute(f"tar -c -C {directory} .")
        if status != 0:
            raise GuestError(f"cannot pack {directory}")
        return content

    def uptime(self):
        return float(self.run("read -r up idle </proc/uptime; echo $up"))

    def close(self):
        self._qemu.kill()
        self._qemu.wait()
        self._port.close()
        self._log.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
