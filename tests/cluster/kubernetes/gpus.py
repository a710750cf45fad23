"""Eight GPUs for the node: a simulated sysfs as plain files, and a device plugin for them."""

import concurrent.futures
import shutil
import threading

import grpc

from harness import run_wavegauge

RESOURCE = "amd.com/gpu"


def message(*fields):
    """Encodes (number, text or bytes) pairs, which is all that these protocols need."""
    encoded = b""
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        assert len(data) < 128
        encoded += bytes([number << 3 | 2, len(data)]) + data
    return encoded


class Gpus:
    """`sys` is the tree's path on the node. KFD lists no process until one is added."""

    sys = "/state/gpus/sys"

    def __init__(self, cluster):
        self.directory = cluster.state / "gpus"
        run_wavegauge("capture", "--demo.scenario=spx", self.directory)
        shutil.rmtree(self.directory / "sys/kernel/debug")  # it speaks of the simulated processes
        self.devices = self.directory / "sys/bus/pci/devices"
        self.addresses = sorted(device.name for device in self.devices.iterdir())
        self.processes = self.directory / "sys/class/kfd/kfd/proc"
        self.spares = sorted(self.processes.rename(self.directory / "spares").iterdir())
        self.processes.mkdir()
        for directory in (self.directory, *self.directory.rglob("*")):
            directory.chmod(0o755)

    def add_process(self, pid):
        self.spares.pop().rename(self.processes / str(pid))

    def add_uncorrectable_errors(self, address):
        (self.devices / address / "ras/umc_err_count").write_text("ue: 5\nce: 0\nde: 0\n")


class DevicePlugin:
    """Offers whole GPUs to the kubelet under the ids that AMD's plugin gives them."""

    def __init__(self, cluster, addresses):
        self.sockets = cluster.path("/var/lib/kubelet/device-plugins")
        self.addresses = addresses
        self.stopping = threading.Event()
        self.server = grpc.server(concurrent.futures.ThreadPoolExecutor(4))

    def _list_and_watch(self, *_):
        yield message(*[(1, message((1, address), (2, "Healthy"))) for address in self.addresses])
        self.stopping.wait()

    def __enter__(self):
        # The kubelet asks for one container at a time, and that needs nothing to be added to it.
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(
            "v1beta1.DevicePlugin", {
                "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
                "ListAndWatch": grpc.unary_stream_rpc_method_handler(self._list_and_watch),
                "Allocate": grpc.unary_unary_rpc_method_handler(lambda *_: message((1, b"")))})])
        self.server.add_insecure_port(f"unix:{self.sockets}/gpus.sock")
        self.server.start()
        call(self.sockets / "kubelet.sock", "/v1beta1.Registration/Register",
             message((1, "v1beta1"), (2, "gpus.sock"), (3, RESOURCE)))
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.server.stop(None).wait()


def call(socket, method, request=b""):
    options = [("grpc.default_authority", "localhost"), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(f"unix:{socket}", options) as channel:
        return channel.unary_unary(method)(request, timeout=60, wait_for_ready=True)
