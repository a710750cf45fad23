"""A node on the debug kernel, where the driver can be held at its worst moments."""

import contextlib
import dataclasses
import pathlib
import re

from rig import Guest, Machine, Node
from rig.image import compile_for_guest
from rig.node import COMPLAINT

HERE = pathlib.Path(__file__).resolve().parent
KFD_DEBUGFS = "/sys/kernel/debug/kfd"

# Where to hold the driver.
CHIP_IS_DOWN = "amdgpu_do_asic_reset"  # the runlist's lock is destroyed, and registers are barred
QUEUES_ARE_STOPPED = "amdgpu_irq_fini_hw"  # of an unbind, which also destroys that lock
NODE_IS_FREED = "kfd_topology_remove_device"  # its queue manager is freed, and it is still listed

# With 28 XGMI queues, one is on the last engine's second slot. Dumping it eight times, as the
# driver does when a compute queue is newer, runs off the end of the buffer.
JOB_THAT_BREAKS_MQDS = {"xgmi": 28, "aql": 1, "copy_first": 1}

# KASAN makes the kernel slow to set up memory and to interpret ACPI, so it gets little of either.
KERNEL_OPTIONS = ("kasan_multi_shot memmap=2G$1G pci=noacpi pnpacpi=off i8042.nokbd i8042.noaux"
                  " stack_depot_disable=on rcupdate.rcu_cpu_stall_suppress=1")


@dataclasses.dataclass(frozen=True)
class SmallMachine(Machine):
    """KASAN has to shadow all of the VRAM."""

    @property
    def fakegpu_parameters(self):
        return f"{super().fakegpu_parameters} vram_gb=1"


MI300X = SmallMachine("mi300x")
MI210 = SmallMachine("mi210")
NAVI31 = SmallMachine("navi31")
TWO_MI210 = SmallMachine("mi210", gpus=2)


def boot(kernel, name, counted_time=False):
    def add_tools(tree):
        tree.add_module(kernel.build_module(HERE / "hold"))
        tree.add_program(compile_for_guest(HERE / "read_register.c"), "/bin/read_register")
        tree.copy(HERE / "hold-driver", "/bin/hold-driver")

    guest = Guest(kernel, name=name, systemd=False, additions=[add_tools],
                  kernel_options=KERNEL_OPTIONS, command_limit=900, counted_time=counted_time)
    guest.run("insmod /modules/hold.ko && echo 0 >/proc/sys/kernel/panic_on_oops")
    return guest


class DebugNode(Node):
    def wait_for(self, condition, what, patience=300):
        """The debug kernel is ten times slower than Debian's."""
        return super().wait_for(condition, what, patience)

    def use(self, machine):
        """Loads the driver anew, unless it already has this machine with all of its GPUs."""
        if self.machine != machine or len(self.partitions) != machine.gpus:
            if self.machine:
                self.unload()
            self.load(machine)

    def complaints(self):
        """Returns the new kernel log from its first complaint on, or an empty string."""
        log = self.kernel_log()
        first = COMPLAINT.search(log)
        return log[log.rfind("\n", 0, first.start()) + 1:] if first else ""

    def assert_no_complaint(self):
        complaints = self.complaints()
        assert not complaints, f"the kernel complains:\n{complaints[:6000]}"

    def checks_locks(self):
        """lockdep gives up at its first finding, and when one of its tables is full."""
        return bool(re.search(r"debug_locks: +1", self.guest.run("cat /proc/lockdep_stats")))

    def debugfs(self, gpu=0):
        return f"/sys/kernel/debug/dri/{self.machine.addresses[gpu]}"

    @contextlib.contextmanager
    def held(self, function, command):
        """Runs the command, whose call of that function waits for the end of the block."""
        self.guest.write("/run/event", command)
        self.guest.run(f"hold-driver {function} '. /run/event'")
        yield
        self.guest.run("echo >/sys/module/hold/parameters/at")
        status = self.guest.run("until [ -s /run/event.status ]; do sleep 0.5; done\n"
                                "cat /run/event.status")
        assert status == "0\n", self.guest.run("cat /run/event.log")

    def reset(self, gpu=0):
        """Resets a Radeon between two samples, and keeps it in the reset for a while.

        The reset sets off the driver's own timer for GFXOFF, whose register accesses this kernel
        objects to even without wavegauge. A hold for the length of the reset avoids that.
        """
        switch = f"{self.debugfs(gpu)}/amdgpu_gfxoff"
        self.guest.run(rf"printf '\0\0\0\0' >{switch}")
        with self.in_reset(gpu):
            self.guest.run("sleep 7")
        self.guest.run(rf"printf '\1\0\0\0' >{switch}")

    def in_reset(self, gpu=0):
        return self.held(CHIP_IS_DOWN, f"cat {self.debugfs(gpu)}/amdgpu_gpu_recover")

    def _end_jobs(self):
        clients, self.clients = self.clients, []
        return "".join(f"kill -KILL {client.pid}\n" for client in clients)

    @contextlib.contextmanager
    def in_repartition(self, mode, gpu=0):
        """Ends all jobs, and repartitions as soon as the driver lets it, as a prolog would."""
        with self.held(NODE_IS_FREED, self._end_jobs() + f"until echo {mode} "
                       f">{self.device(gpu)}/current_compute_partition; do sleep 0.2; done"):
            yield
        self.find_partitions()

    def in_unbind(self, gpu):
        return self.held(QUEUES_ARE_STOPPED, f"echo {self.machine.addresses[gpu]} "
                         ">/sys/bus/pci/drivers/amdgpu/unbind")

    def hold_render_node(self, on):
        """Returns the pid of a process that does nothing else."""
        node = f"/dev/dri/renderD{self.partitions[on].render_minor}"
        return int(self.guest.run(f"sleep 86400 3<{node} >/dev/null 2>&1 &\necho $!"))

    def in_last_close(self, pid):
        """Ends the last holder of an unbound GPU, which is when the driver frees that GPU."""
        return self.held(NODE_IS_FREED, f"kill -KILL {pid}")

    @contextlib.contextmanager
    def in_unload(self):
        """Ends all jobs, and unloads amdgpu as soon as nothing holds it."""
        with self.held(NODE_IS_FREED, self._end_jobs()
                       + "until rmmod amdgpu; do sleep 0.2; done && rmmod fakegpu"):
            yield
        self.machine = None
        self.partitions = []
