"""Runs every scenario on every kernel that it suits, with one boot for each kernel."""

import dataclasses

import pytest

from hip import add_hip, add_trial
from rig import DEBIAN_KERNELS, Guest, Judge, Kernel, Machine, Node, gaudi
from rig.image import add_amd_runtime, soft_roce
from rig.monitors import add_nvtop
from rig.node import COMPLAINT

MARKERS = [
    "kernels(*names): the only kernels that the scenario suits",
    "machine(**fields): the rig.Machine that it needs",
    "last: it leaves the guest unfit for another",
    "slow: it builds much from source, and runs only with --slow",
]


def pytest_addoption(parser):
    parser.addoption("--kernel", action="append", choices=list(DEBIAN_KERNELS),
                     help="run on this kernel only; may be repeated")
    parser.addoption("--slow", action="store_true", help="also run the scenarios marked slow")


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker("kernels")
    metafunc.parametrize("kernel_name", marker.args if marker else list(DEBIAN_KERNELS))


def machine_of(item):
    marker = item.get_closest_marker("machine")
    return Machine(**marker.kwargs) if marker else Machine()


def pytest_collection_modifyitems(config, items):
    """Those that share a kernel run together, and among them those that share a machine."""
    kernels = config.getoption("kernel") or list(DEBIAN_KERNELS)
    items[:] = sorted(
        (item for item in items if item.callspec.params["kernel_name"] in kernels
         and (config.getoption("slow") or not item.get_closest_marker("slow"))),
        key=lambda item: (kernels.index(item.callspec.params["kernel_name"]),
                          bool(item.get_closest_marker("last")),
                          dataclasses.astuple(machine_of(item))))


def stop_daemon(node):
    if node.serving:
        node.stop_serving()
        assert node.unit_properties()["Result"] == "success", node.daemon_log()


class Bench:
    """Has the one guest that runs at a time."""

    def __init__(self, items):
        self.items = items
        self.node = None
        self.boots = []

    def additions(self, kernel):
        """A guest gets what the names of its kernel's scenarios call for."""
        names = " ".join(item.name for item in self.items
                         if item.callspec.params["kernel_name"] == kernel.name)
        wanted = {"runtime": add_amd_runtime, "hip_": add_hip, "trial": add_trial,
                  "gaudi": gaudi.addition(kernel), "roce": soft_roce(kernel), "nvtop": add_nvtop}
        return [addition for word, addition in wanted.items() if word in names]

    def node_for(self, kernel_name, machine):
        if not (self.node and self.node.guest.alive and self.node.kernel.name == kernel_name):
            self.close()
            self.boots.append(kernel_name)
            name = f"{kernel_name}-boot-{self.boots.count(kernel_name)}"
            kernel = Kernel.debian(kernel_name)
            self.node = Node(Guest(kernel, name=name, counted_time=True,
                                   additions=self.additions(kernel)))

        node = self.node
        if node.machine != machine.on(node.kernel) or len(node.partitions) != machine.gpus:
            stop_daemon(node)
            if node.machine:
                node.unload()
                node.forget()
            node.load(machine)
        return node

    def close(self):
        if self.node:
            self.node.guest.close()
            self.node = None


@pytest.fixture(scope="session")
def bench(request):
    bench = Bench(request.session.items)
    yield bench
    bench.close()


@pytest.fixture
def node(bench, kernel_name, request):
    """A node with its driver loaded, and no client."""
    reusable = False
    try:
        node = bench.node_for(kernel_name, machine_of(request.node))
        yield node

        node.stop()
        assert node.unit_properties()["NRestarts"] == "0", node.daemon_log()
        complaints = list(filter(COMPLAINT.search, node.kernel_log().splitlines()))
        assert not complaints, f"see {node.guest.results}/dmesg"
        reusable = not request.node.get_closest_marker("last")
    finally:
        if not reusable:
            bench.close()


@pytest.fixture
def start_judge(node, request):
    """Takes the arguments of Node.serve. A start is slow, so a daemon that has them is kept."""
    def start(*options, environment=""):
        if node.serving != (options, environment):
            stop_daemon(node)
            node.serve(*options, environment=environment)
        judge = Judge(node, node.guest.results / request.node.originalname)
        judge.agree()
        return judge

    return start


@pytest.fixture
def judge(start_judge):
    """The daemon, with fewer samples of the waves: each costs thousands of traps."""
    return start_judge("--sample.waves=500ms")
