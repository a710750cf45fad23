"""The bridge, between a kubelet and a device plugin that use another implementation of gRPC."""

import contextlib
import os
import pathlib
import shutil
import socket
import tempfile
import time

import grpc
import pytest

from harness import run_wavegauge, wait_for
from harness.kubelet import Bridge, Kubelet, ask_health
from harness.stand_in import LocalStandIn, StandIn, finding

GPU, OTHER_GPU = "0000:05:00.0", "0000:26:00.0"
UID, OTHER_UID = "aaaaaaaa-0000-4000-8000-000000000001", "11111111-0000-4000-8000-000000000002"


@pytest.fixture
def root():
    """Short, since sockets lie in it. The first GPU has two partitions."""
    with tempfile.TemporaryDirectory(prefix="wg-") as name:
        for path in [f"sys/bus/pci/devices/{GPU}/drm/card0",
                     f"sys/bus/pci/devices/{GPU}/drm/renderD128",
                     f"sys/bus/pci/devices/{OTHER_GPU}/drm/renderD136",
                     "sys/devices/platform/amdgpu_xcp_0/drm/renderD129",
                     "sys/devices/platform/amdgpu_xcp_7/drm/renderD137",
                     f"var/log/pods/ml_train_{UID}", "var/lib/kubelet/pod-resources",
                     "run/wavegauge"]:
            pathlib.Path(name, path).mkdir(parents=True)
        yield pathlib.Path(name)


@pytest.fixture
def kubelet(root):
    kubelet = Kubelet(root / "var/lib/kubelet/pod-resources/kubelet.sock")
    kubelet.pods = [pod("train", container("main", GPU))]
    kubelet.start()
    yield kubelet
    kubelet.stop()


def container(name, *ids, resource="amd.com/gpu", claimed=(), driver="gpu.amd.com"):
    return {"name": name, "cpus": [1, 2],
            "devices": [{"resource": resource, "ids": [each]} for each in ids],
            "claims": [{"name": "claim", "devices": [
                {"driver": driver, "pool": "node", "name": each} for each in claimed]}]}


def pod(name, *containers):
    return {"name": name, "namespace": "ml", "containers": containers}


def wait_for_pods(bridge, *uids):
    wait_for(lambda: set(bridge.allocations()) == set(uids), f"the allocations {uids}")


def test_devices_of_plugin_and_dra_become_render_nodes_by_container(root, kubelet):
    (root / f"var/log/pods/ml_web_{OTHER_UID}").mkdir()
    kubelet.pods = [
        pod("train", container("main", GPU, "amdgpu_xcp_0", resource="amd.com/dpx_nps1"),
            container("logs"), container("one", claimed=["gpu-9-137"]),
            container("two", OTHER_GPU, claimed=["gpu-9-137"])),
        pod("web", container("card", GPU, resource="amd.com/nic"),
            container("foreign", GPU, resource="example.com/gpu", claimed=["gpu-0-128"],
                      driver="gpu.example.com"))]

    with Bridge(root) as bridge:
        kubelet.wait_for_rounds()
        (allocation,) = bridge.allocations().values()
        assert 0 < allocation.pop("expires_timestamp_seconds") < time.time() + 1
        assert allocation == {
            "version": 1, "workload_kind": "pod", "workload_id": UID, "pod_namespace": "ml",
            "pod_name": "train",
            "devices": ["renderD128", "renderD129", "renderD137", "renderD136"],
            "containers": [{"name": "main", "devices": ["renderD128", "renderD129"]},
                           {"name": "one", "devices": ["renderD137"]},
                           {"name": "two", "devices": ["renderD136", "renderD137"]}]}
        assert "unknown" not in bridge.log()

        kubelet.pods = []
        wait_for_pods(bridge)


def test_a_pod_that_is_made_again_never_gets_its_forerunners_uid(root, kubelet):
    with Bridge(root) as bridge:
        wait_for_pods(bridge, UID)
        pods, kubelet.pods = kubelet.pods, []
        wait_for_pods(bridge)
        kubelet.pods = pods
        kubelet.wait_for_rounds(2)
        assert bridge.allocations() == {}

        (root / f"var/log/pods/ml_train_{OTHER_UID}").mkdir()
        wait_for_pods(bridge, OTHER_UID)

    shutil.rmtree(bridge.allocation_directory)
    with Bridge(root) as without_a_past:
        wait_for_pods(without_a_past, OTHER_UID)


def test_it_removes_the_files_of_ended_pods_and_no_others(root, kubelet):
    with Bridge(root) as killed:
        wait_for_pods(killed, UID)
        killed.process.kill()
        killed.process.wait()
    directory = killed.allocation_directory
    (directory / "slurm-1.json").write_text("{}")
    (root / f"var/log/pods/ml_next_{OTHER_UID}").mkdir()
    kubelet.pods = [pod("next", container("main", GPU))]

    with Bridge(root) as bridge:
        wait_for_pods(bridge, OTHER_UID)
    assert sorted(os.listdir(directory)) == [f"pod-{OTHER_UID}.json", "slurm-1.json"]


def test_the_daemon_follows_the_bridge_and_forgets_a_killed_ones_pods(root, kubelet, start_daemon):
    daemon = start_daemon("--demo.scenario=cpx-idle",
                          f"--path.allocations={root}/run/wavegauge/allocations")

    def allocated():
        return [each.labels for each in daemon.metrics().select("wavegauge_container_allocated")]

    with Bridge(root, interval="200ms") as bridge:
        (labels,) = wait_for(allocated, "the allocation", interval=0.3)
        assert (labels["workload_id"], labels["container_name"], labels["gpu_partition"]) == (
            UID, "main", "0")
        bridge.process.kill()
        bridge.process.wait()
        wait_for(lambda: not allocated(), "its expiry", interval=0.3)
        assert set(bridge.allocations()) == {UID}


def test_allocations_outlast_a_kubelets_restart(root, kubelet):
    with Bridge(root, interval="500ms") as bridge:
        wait_for_pods(bridge, UID)
        kubelet.stop()
        bridge.wait_for_log("cannot ask the kubelet")

        pods, kubelet.pods = kubelet.pods, []  # it has not heard from the API server yet
        kubelet.start()
        kubelet.wait_for_rounds()
        before = bridge.allocations()[UID]["expires_timestamp_seconds"]
        kubelet.pods = pods
        wait_for(lambda: bridge.allocations()[UID]["expires_timestamp_seconds"] > before, "renewal")


def test_a_missing_kubelet_is_logged_once_and_awaited(root, kubelet):
    kubelet.stop()
    with Bridge(root, interval="10ms") as bridge:
        bridge.wait_for_log("cannot ask the kubelet on .*kubelet.sock: No such file")
        time.sleep(0.2)
        kubelet.start()
        wait_for_pods(bridge, UID)
        assert bridge.log().count("No such file") == 1


def answer_late(context):
    wait_for(lambda: not context.is_active(), "the bridge to give up")
    return b""


@pytest.mark.parametrize("answer, complaint", [
    (answer_late, "no answer within 2 s"),
    (lambda context: b"\x0a\x7fcut", "malformed"),
    (lambda context: b"\x0a\x00" * 500_000, "too many parts"),
    (lambda context: bytes(5 << 20), "larger than 4 MiB"),
    (lambda context: context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "slow down"),
     "gRPC status 8 (slow down)"),
])
def test_a_bad_answer_is_logged_once_and_changes_nothing(root, kubelet, answer, complaint):
    with Bridge(root) as bridge:
        wait_for_pods(bridge, UID)
        kubelet.answer = answer
        kubelet.wait_for_rounds(1 if answer is answer_late else 2)
        assert bridge.log().count(complaint) == 1 and set(bridge.allocations()) == {UID}

        kubelet.pods, kubelet.answer = [], None
        wait_for_pods(bridge)


def test_gpus_that_the_dra_driver_partitions_on_demand(root, kubelet):
    cases = [("gpu-0-spx-nps1", "", "renderD128"), ("gpu-1-spx-nps1", "-slot0", "renderD136"),
             ("gpu-0-dpx-nps2", "-slot0", "renderD128"), ("gpu-1-cpx-nps4", "-slot1", "renderD137"),
             ("gpu-0-cpx-nps4", "", None), ("gpu-0-cpx-nps1", "-slot9", None),
             ("gpu-2-spx-nps1", "", None), ("gpu-0-spx", "", None)]
    for entry in OTHER_GPU, GPU, "bind":
        (root / "sys/bus/pci/drivers/amdgpu" / entry).mkdir(parents=True)
    containers = [container(name + slot, claimed=[name]) for name, slot, _ in cases]
    for each in containers:
        each["claims"][0]["devices"][0]["cdi"] = [
            {"name": f"k8s.gpu.amd.com/gpu={name}"} for name in ("common", f"{UID}-{each['name']}")]
    kubelet.pods = [pod("train", *containers)]

    with Bridge(root) as bridge:
        kubelet.wait_for_rounds(2)
        assert bridge.allocations()[UID]["containers"] == [
            {"name": name + slot, "devices": [node]} for name, slot, node in cases if node]
        assert bridge.log().count("unknown device") == 4


def test_an_unknown_device_is_logged_once_and_costs_only_itself(root, kubelet):
    unknown = ["amdgpu_xcp_1", "0000:ff:00.0", f"../devices/{GPU}", "\x1b[2J", ""]
    kubelet.pods = [pod("train", container("main", *unknown, OTHER_GPU, claimed=["gpu-1"]))]
    with Bridge(root) as bridge:
        kubelet.wait_for_rounds(2)
        assert bridge.allocations()[UID]["devices"] == ["renderD136"]
        assert bridge.log().count("unknown device") == 6 and "\x1b" not in bridge.log()

        (root / "sys/devices/platform/amdgpu_xcp_1/drm/renderD130").mkdir(parents=True)
        wait_for(lambda: "renderD130" in bridge.allocations()[UID]["devices"], "the retry")


@pytest.mark.parametrize("missing, complaint", [("var/log/pods", "var/log/pods.*mount it"),
                                                ("run/wavegauge", "cannot write allocations")])
def test_a_missing_mount_is_named(root, kubelet, missing, complaint):
    shutil.rmtree(root / missing)
    with Bridge(root) as bridge:
        bridge.wait_for_log(complaint)


@contextlib.contextmanager
def health_bridge(root, *arguments):
    with Bridge(root, f"--health-socket={root}/health", *arguments, interval="1s") as bridge:
        bridge.wait_for_log("listening on")
        yield bridge
    assert not (root / "health").exists()


def refusal(*arguments, **options):
    with pytest.raises(grpc.RpcError) as failure:
        ask_health(*arguments, **options)
    return failure.value.code()


def test_the_sick_gpus_are_unhealthy_and_no_other(root, start_daemon):
    daemon = start_daemon("--demo.scenario=sick", f"--web.local-socket={root}/api")
    gpus = {gpu["gpu"] for gpu in daemon.json("/api/v1/gpus")["gpus"]}
    sick = {"0000:12:00.0", "0000:25:00.0"}  # a third has a hung job, which is not its fault

    with health_bridge(root, f"--url=unix:{root}/api") as bridge:
        wait_for(lambda: set(ask_health(root / "health")) == gpus, "a verdict on each GPU")
        for package in "metricssvc", "gpumetricssvc":
            assert ask_health(root / "health", f"/{package}.MetricsService/List") == {
                gpu: "unhealthy" if gpu in sick else "healthy" for gpu in gpus}
        assert len(gpus) == 7 and bridge.log().count("5 uncorrectable ECC errors") == 1

        assert daemon.stop() == 0
        assert ask_health(root / "health") == dict.fromkeys(sick, "unhealthy")


def test_partitions_share_their_gpus_health_and_unknown_is_not_unhealthy(root):
    def gpu(address, healthy, *minors):
        return {"gpu": address, "healthy": healthy,
                "partitions": [{"render_node": f"renderD{minor}"} for minor in minors]}

    harmless = [finding("hardware_unseen", "monitoring", "critical", gpu=OTHER_GPU),
                finding("gpus_missing", "hardware", "critical"),
                finding("throttled", "hardware", "warning", gpu=GPU)]
    gpus = [gpu(GPU, 1, 128, 129), gpu(OTHER_GPU, None, 136, 137)]
    with LocalStandIn(root / "api", {"findings": harmless, "gpus": gpus}) as daemon:
        with health_bridge(root, f"--url={daemon.url}"):
            assert ask_health(root / "health") == {GPU: "healthy", "amdgpu_xcp_0": "healthy"}

            shutil.rmtree(root / "sys/devices/platform/amdgpu_xcp_0")
            daemon.reply = {"findings": [finding("gpu_removed", "hardware", "critical", gpu=GPU)],
                            "gpus": [gpu(OTHER_GPU, 1, 136, 137)]}
            assert ask_health(root / "health") == {
                GPU: "unhealthy", "amdgpu_xcp_0": "unhealthy",
                OTHER_GPU: "healthy", "amdgpu_xcp_7": "healthy"}


@pytest.mark.parametrize("doubt", [
    {"findings": [], "gpus": [{"gpu": GPU, "healthy": None}]},
    {"findings": [], "gpus": []},
    b"no answer",
])
def test_a_sick_gpu_stays_out_until_it_is_seen_to_be_well(root, doubt):
    gpu = {"gpu": GPU, "partitions": [{"render_node": "renderD128"}, {"render_node": "renderD129"}]}
    sick = {"findings": [finding("overheated", "hardware", "critical", gpu=GPU)], "gpus": [gpu]}
    out = {GPU: "unhealthy", "amdgpu_xcp_0": "unhealthy"}

    with LocalStandIn(root / "api", sick) as daemon:
        with health_bridge(root, f"--url={daemon.url}"):
            assert ask_health(root / "health") == out
            daemon.reply = doubt
            assert ask_health(root / "health") == out

        with health_bridge(root, f"--url={daemon.url}"):
            assert ask_health(root / "health") == out
            daemon.reply = {"findings": [], "gpus": [{**gpu, "healthy": 1}]}
            assert ask_health(root / "health") == dict.fromkeys(out, "healthy")
            daemon.reply = b"no answer"
            assert refusal(root / "health") == grpc.StatusCode.UNAVAILABLE
    assert not list(root.glob("health*"))


@pytest.mark.parametrize("content", ["", "{", "[]", '{"0000:05:00.0": 1}'])
def test_a_damaged_list_of_sick_gpus_is_replaced(root, content):
    (root / "health.unhealthy").write_text(content)
    well = {"findings": [], "gpus": [{"gpu": GPU, "healthy": 1}]}
    with LocalStandIn(root / "api", well) as daemon, health_bridge(root, f"--url={daemon.url}"):
        assert ask_health(root / "health") == {GPU: "healthy"}
    assert not list(root.glob("health*"))


def test_the_health_socket_does_not_believe_a_port(root):
    with StandIn({}) as port, health_bridge(root, f"--url={port.url}") as bridge:
        assert "ignoring --url" in bridge.log()


def test_bad_and_silent_clients_cost_only_themselves(root):
    path = root / "health"
    well = {"findings": [], "gpus": [{"gpu": GPU, "healthy": 1}]}
    with LocalStandIn(root / "api", well) as daemon:
        with health_bridge(root, f"--url={daemon.url}") as bridge, contextlib.ExitStack() as held:
            for words in [b"GET / HTTP/1.1\r\nHost: node\r\n\r\n", *[b""] * 40]:
                client = held.enter_context(socket.socket(socket.AF_UNIX))
                client.connect(str(path))
                client.send(words)
            for _ in range(2):
                assert refusal(path, "/other/List") == grpc.StatusCode.UNIMPLEMENTED
                assert refusal(path, request=bytes(100_000)) == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert ask_health(path) == {GPU: "healthy"}
            assert bridge.log().count("refused a gRPC request") == 2


def test_it_waits_for_another_exporter_to_leave_the_socket(root):
    with socket.socket(socket.AF_UNIX) as exporter:
        exporter.bind(f"{root}/health")
        exporter.listen()
        with Bridge(root, f"--health-socket={root}/health") as bridge:
            bridge.wait_for_log("a running program's socket")
            exporter.close()
            bridge.wait_for_log("listening on")


def test_the_health_sockets_path_is_optional_and_so_never_the_next_word():
    assert "--health-socket[=SOCKET]" in run_wavegauge("kubelet", "--health-socket",
                                                       "--help").stdout
    assert "'/path'" in run_wavegauge("kubelet", "--health-socket", "/path", check=False).stderr


def test_the_daemon_maps_none_of_the_bridges_libraries(demo):
    for pid in demo.pid, demo.sampler_pid:
        maps = pathlib.Path(f"/proc/{pid}/maps").read_text()
        assert "libc" in maps and "nghttp2" not in maps and "protobuf" not in maps
