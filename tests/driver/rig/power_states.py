"""Takes a Radeon through idle, load, sleep and reset, and audits what wavegauge does in each.

The chip counts every register access that a process called wavegauge makes the driver do.
"""

# Each of these samples by itself, with the default options, and ends.
COMMANDS = ["wavegauge doctor", "wavegauge dump", "wavegauge top", "wavegauge run -- sleep 4"]

HARM = ("in_gfxoff", "in_suspend", "in_reset", "wakes")
WORK = {"aql": 2, "waves": 320, "backlog": 3, "sdma": 1}

# Seconds. The first is longer than the daemon's slowest period.
LONG, SHORT = 35, 6


class PowerStates:
    """Each of `commands` runs once in every state. A daemon, if the node has one, runs on."""

    def __init__(self, node, commands=()):
        self.node = node
        self.commands = commands
        self.start = node.audit()

    def counted(self):
        return {name: count - self.start[name] for name, count in self.node.audit().items()}

    def gfxoff_ms(self):
        return int(self.node.guest.run("cat /sys/kernel/debug/fakegpu/0/gfxoff_ms"))

    def observe(self, state, seconds):
        for command in self.commands:
            self.node.guest.run(command)
        self.node.guest.run(f"sleep {seconds}")
        counted = self.counted()
        assert not any(counted[name] for name in HARM), f"{state}: {counted}"

    def with_idle_queues(self):
        self.node.start(1, aql=2, sdma=1)
        before = self.gfxoff_ms()
        self.observe("with idle queues", SHORT)
        assert self.gfxoff_ms() - before > SHORT * 1000 / 2, "the graphics block was kept powered"

    def under_load(self):
        """Firmware goes on showing load for a second after the block has powered down."""
        client = self.node.start(2, **WORK)
        self.observe("under load", SHORT)
        client.release()
        self.observe("as the load ends", SHORT)

    def asleep(self):
        self.node.stop()
        if self.node.machine.chip.apu:
            return
        self.node.wait_for(self.node.is_suspended, "the GPU to suspend")
        before = self.counted()
        self.observe("asleep", LONG)
        assert self.node.is_suspended() and self.counted() == before

    def through_a_reset(self):
        self.node.start(3, **WORK)
        self.node.guest.run("sleep 3")
        self.node.reset()
        self.observe("after a reset", SHORT)
        self.node.stop()

    def visit_all(self):
        self.with_idle_queues()
        self.under_load()
        self.asleep()
        self.through_a_reset()
        assert self.counted()["reads"] > 0, "the chip did not see wavegauge at all"
