"""The bridge, and a kubelet and a device plugin for it that speak through Google's gRPC."""

import concurrent.futures
import functools
import json
import pathlib
import runpy
import tempfile
import types

import grpc

from .server import Server
from .support import PATIENCE, WAVEGAUGE, require_tool, run, wait_for


@functools.cache
def messages():
    here = pathlib.Path(__file__).parent
    with tempfile.TemporaryDirectory() as made:
        run(require_tool("protoc"), f"--proto_path={here}", f"--python_out={made}", "kubelet.proto")
        return types.SimpleNamespace(**runpy.run_path(f"{made}/kubelet_pb2.py"))


class Kubelet:
    """`pods` are those of its list, as dictionaries. `answer(context)` may stand in for it."""

    def __init__(self, path):
        self.path, self.pods, self.answer, self.calls, self.server = path, [], None, 0, None

    def start(self):
        def list_pods(request, context):
            self.calls += 1
            if self.answer:
                return self.answer(context)
            return messages().PodList(pods=self.pods).SerializeToString()

        messages()
        self.server = grpc.server(concurrent.futures.ThreadPoolExecutor(4))
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(
            "v1.PodResourcesLister", {"List": grpc.unary_unary_rpc_method_handler(list_pods)})])
        self.server.add_insecure_port(f"unix://{self.path}")
        self.server.start()

    def stop(self):
        if self.server:
            self.server.stop(None).wait()
        self.server = None

    def wait_for_rounds(self, count=1):
        """Waits until the bridge has dealt with that many further answers."""
        enough = self.calls + count + 1
        wait_for(lambda: self.calls >= enough, "the bridge to ask", interval=0.01)


class Bridge(Server):
    def __init__(self, root, *arguments, interval="50ms"):
        super().__init__()
        self.allocation_directory = root / "run/wavegauge/allocations"
        self.launch([WAVEGAUGE, "kubelet", f"--path.rootfs={root}", f"--interval={interval}",
                     *arguments])

    def allocations(self):
        """Returns the allocation files by workload id."""
        found = {}
        for path in self.allocation_directory.glob("pod-*.json"):
            try:
                allocation = json.loads(path.read_text())
            except FileNotFoundError:
                continue
            found[allocation["workload_id"]] = allocation
        return found

    def __exit__(self, failure, *_):
        awaited = self.process.returncode is not None
        try:
            status = self.stop()
            assert failure or ((awaited or status == 0) and "Sanitizer" not in self.log())
        finally:
            self.close()


def ask_health(path, method="/metricssvc.MetricsService/List", request=b""):
    """Asks as the device plugin does, on a new connection. Returns the health by device."""
    options = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"unix://{path}", options) as channel:
        reply = channel.unary_unary(method)(request, timeout=PATIENCE)
    return {state.device: state.health for state in messages().States.FromString(reply).states}
