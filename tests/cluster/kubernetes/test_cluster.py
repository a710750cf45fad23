"""The image and the chart on a real Kubernetes."""

import json
import re
import ssl

import pytest
import yaml

from cluster import CHART, REGISTRY, Remote, eventually, is_ready
from gpus import RESOURCE, DevicePlugin, Gpus, call, message
from harness import SOURCE_DIR, Metrics
from harness.certificates import SERVER, Identity, basic_auth, bcrypt
from monitoring import GROUP, KINDS, OperatedPrometheus, selected

OURS = {"app.kubernetes.io/name": "wavegauge"}
SERVING = "--web.listen-address=:10075"
HEALTH_SOCKET = "/var/lib/amd-metrics-exporter/amdgpu_device_metrics_exporter_grpc.socket"
SMALL = {"cpu": "10m", "memory": "16Mi"}
QOS_CLASSES = {"Guaranteed": {"limits": SMALL}, "Burstable": {"requests": SMALL}, "BestEffort": {}}


@pytest.fixture(scope="module")
def gpus(booted):
    made = Gpus(booted)
    made.add_uncorrectable_errors(made.addresses[-1])
    with DevicePlugin(booted, made.addresses):
        yield made


@pytest.fixture(scope="module")
def repository(booted, image, version):
    """Not the README's, whose test must push the image for itself."""
    booted.run("skopeo", "copy", f"oci-archive:{image}", f"docker://{REGISTRY}/built:{version}")
    return f"{REGISTRY}/built"


@pytest.fixture
def install(cluster, gpus, repository):
    """Installs or upgrades, and returns the pod once it is Ready."""
    def install_with(**values):
        values = {"image": {"repository": repository}, "hostPaths": {"sys": gpus.sys}, **values}
        cluster.run("helm", "upgrade", "--install", "wavegauge", CHART, "--values=-",
                    input=json.dumps(values))
        return ready_pod(cluster)

    return install_with


def ready_pod(cluster):
    """The pod of the DaemonSet as it now stands."""
    def find():
        (daemon_set,) = cluster.list("daemonsets", "apps")
        notes = daemon_set["metadata"]["annotations"]
        generation = notes["deprecated.daemonset.template.generation"]
        pods = selected(cluster.list("pods"), OURS)
        return len(pods) == 1 and is_ready(pods[0]) and selected(
            pods, {"pod-template-generation": generation})

    return eventually(find, "a Ready pod")[0]


def server_of(pod, **options):
    return Remote(f"{pod['status']['podIP']}:10075", **options)


def scrape(server):
    return Metrics(server.get("/metrics").text)


def assert_the_server_has_no_privilege(cluster):
    statuses = [dict(re.findall(r"(\w+):\s*(.*)", (process / "status").read_text()))
                for process in cluster.processes(SERVING)]
    (server,) = [status for status in statuses if status["NSpid"].split()[-1] == "1"]
    assert server["Uid"].split() == server["Gid"].split() == ["10075"] * 4
    assert {int(server[f"Cap{name}"], 16) for name in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert server["NoNewPrivs"] == "1"


def job(name, resources):
    """Its second container has the resources, and NAME as its process's first argument."""
    def container(container_name, *command, **more):
        return {"name": container_name, "image": f"{REGISTRY}/sleeper:latest", "command": command,
                "imagePullPolicy": "IfNotPresent", **more}

    beside = {key: SMALL for key in resources if resources[key] == SMALL}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
            "spec": {"terminationGracePeriodSeconds": 1, "containers": [
                container("beside", resources=beside),
                container(f"{name}-worker", "/busybox", "sh", "-c", "/busybox sleep 1000000; :",
                          name, resources=resources)]}}


def secret(name, **texts):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name},
            "stringData": {key.replace("_", "."): text for key, text in texts.items()}}


def test_the_readmes_commands_lead_to_an_alert_that_names_the_node(cluster, tmp_path):
    section = (SOURCE_DIR / "README.md").read_text().partition("\n## On Kubernetes\n")[2]
    commands = re.search(r"```sh\n(.*?)```", section, re.S)[1].replace("\\\n", "").splitlines()
    assert len(commands) <= 4
    *to_the_demo, to_real_gpus = commands

    for command in to_the_demo:
        cluster.run("sh", "-c", command)
    first = ready_pod(cluster)
    assert_the_server_has_no_privilege(cluster)
    restricted = cluster.run("kubectl", "label", "--dry-run=server", "namespace", "default",
                             "pod-security.kubernetes.io/enforce=restricted")
    assert "violate" not in restricted.stderr
    top = cluster.run("kubectl", "exec", "daemonset/wavegauge", "--", "wavegauge", "top", "--once")
    assert "7 GPUs, simulated" in top.stdout

    with OperatedPrometheus(cluster, tmp_path) as prometheus:
        (alert,) = prometheus.wait_for(
            'ALERTS{alertname="WavegaugeUncorrectableEcc", alertstate="firing"}')
        assert alert.labels["instance"] == "node1"

        # The alert for a missing GPU needs a node's series to outlast its pod and its address.
        (before,) = prometheus.targets()
        cluster.run("sh", "-c", to_real_gpus)
        second = ready_pod(cluster)
        assert second["status"]["podIP"] != first["status"]["podIP"]
        prometheus.discover()
        (after,) = eventually(lambda: [
            target for target in prometheus.targets()
            if target["scrapeUrl"] != before["scrapeUrl"] and target["health"] == "up"], "a scrape")
        assert after["labels"] == before["labels"] == {
            "job": "wavegauge", "instance": "node1", "node": "node1"}
    assert_the_server_has_no_privilege(cluster)


def test_pods_of_each_qos_class_are_named_with_their_containers(cluster, gpus, install):
    cluster.apply(*[job(qos.lower(), resources) for qos, resources in QOS_CLASSES.items()])
    pod = install()
    expected = set()
    for qos in QOS_CLASSES:
        name = qos.lower()
        (process,) = eventually(lambda: cluster.processes(name)[:1], f"the process of {name}")
        gpus.add_process(process.name)
        started = cluster.api.json(f"/api/v1/namespaces/default/pods/{name}")
        assert started["status"]["qosClass"] == qos
        expected.add((process.name, started["metadata"]["uid"], "default", name, f"{name}-worker"))

    def named():
        metrics = scrape(server_of(pod))
        return {(task.labels["pid"], task.labels["workload_id"], owner.labels.get("pod_namespace"),
                 owner.labels.get("pod_name"), task.labels.get("container_name"))
                for task in metrics.select("wavegauge_process_task_info", workload_kind="pod")
                for owner in metrics.select("wavegauge_workload_info",
                                            workload_id=task.labels["workload_id"])}

    eventually(lambda: named() == expected, f"the names {expected}")

    # Without privilege, containerd gives a container a cgroup namespace of its own.
    unprivileged = {"privileged": False, "capabilities": {"add": ["DAC_READ_SEARCH"]}}
    cluster.run("kubectl", "patch", "daemonset/wavegauge", "--patch", json.dumps({"spec": {
        "template": {"spec": {"containers": [
            {"name": "wavegauge", "securityContext": unprivileged}]}}}}))
    pod = ready_pod(cluster)
    assert (cluster.processes(SERVING)[0] / "ns/cgroup").readlink() != \
        cluster.path("/proc/1/ns/cgroup").readlink()
    eventually(lambda: named() == expected, "the same names from a private cgroup namespace")


def test_with_the_plain_manifest_an_idle_pods_gpus_appear_and_go(cluster, gpus, repository):
    manifest = (SOURCE_DIR / "packaging/kubernetes.yaml").read_text()
    manifest = manifest.replace('image: "wavegauge:', f'image: "{repository}:')
    manifest = manifest.replace('path: "/sys"', f'path: "{gpus.sys}"')
    cluster.apply(*yaml.safe_load_all(manifest), job("idle", {"limits": {RESOURCE: 2}}))
    server = server_of(ready_pod(cluster))
    assert_the_server_has_no_privilege(cluster)

    doctor = cluster.run("kubectl", "exec", "daemonset/wavegauge", "--", "wavegauge", "doctor",
                         "--path.rootfs=/host", check=False)
    assert gpus.addresses[0] in doctor.stdout

    def allocated():
        return scrape(server).select("wavegauge_container_allocated")

    eventually(lambda: len(allocated()) == 2, "two allocated GPUs")
    uid = cluster.api.json("/api/v1/namespaces/default/pods/idle")["metadata"]["uid"]
    checkpoint = cluster.path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint")
    (entry,) = json.loads(checkpoint.read_text())["Data"]["PodDeviceEntries"]
    keys = ("gpu", "workload_id", "pod_namespace", "pod_name", "container_name")
    assert {tuple(sample.labels[key] for key in keys) for sample in allocated()} == {
        (address, uid, "default", "idle", "idle-worker")
        for addresses in entry["DeviceIDs"].values() for address in addresses}

    cluster.run("kubectl", "delete", "pod/idle")
    families = {"wavegauge_container_allocated", "wavegauge_workload_allocated"}
    eventually(lambda: not families & scrape(server).names, "the allocation to go")


def test_it_stays_ready_with_tls_and_a_password_and_follows_their_renewal(cluster, gpus, install,
                                                                          tmp_path):
    authority = Identity(tmp_path, "ca")
    context = authority.client_context()
    context.check_hostname = False

    def issue(password):
        identity = Identity(tmp_path, "wavegauge", authority, SERVER)
        config = {"tls_server_config": {"cert_file": "/etc/wavegauge/tls/tls.crt",
                                        "key_file": "/etc/wavegauge/tls/tls.key"},
                  "basic_auth_users": {"prometheus": bcrypt(password)}}
        cluster.apply(
            secret("keys", tls_crt=identity.chain.decode(), tls_key=identity.key_file.read_text(),
                   ca_crt=authority.chain.decode()),
            secret("login", web_yml=json.dumps(config), username="prometheus", password=password))
        return identity.der

    def presented():
        host, port = server.address.split(":")
        return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate((host, int(port)), timeout=60))

    def status(password):
        return server.get("/metrics", basic_auth("prometheus", password)).status

    first = issue("first")
    pod = install(web={"tlsSecret": "keys", "configSecret": "login"}, bridge={"healthSocket": True},
                  monitor={"enabled": True, "kind": "ServiceMonitor", "basicAuthSecret": "login",
                           "tlsConfig": {"ca": {"secret": {"name": "keys", "key": "ca.crt"}},
                                         "serverName": "wavegauge"}})
    server = server_of(pod, tls=context)
    assert (presented(), status("first"), server.get("/metrics").status) == (first, 200, 401)
    assert_the_server_has_no_privilege(cluster)
    with OperatedPrometheus(cluster, tmp_path) as prometheus:
        prometheus.wait_for('wavegauge_gpus{instance="node1"} == 8')

    # The bridge still gets the findings, although the port has a password.
    def health():
        return call(cluster.path(HEALTH_SOCKET), "/metricssvc.MetricsService/List")

    eventually(lambda: health().count(message((3, "unhealthy"))) == 1, "one unhealthy GPU")
    cluster.path(f"{HEALTH_SOCKET}.unhealthy").unlink()  # It would outlast the chart.

    second = issue("second")
    eventually(lambda: presented() == second and status("second") == 200, "the renewal")
    assert status("first") == 401

    now = ready_pod(cluster)
    assert now["metadata"]["uid"] == pod["metadata"]["uid"]
    assert [each["restartCount"] for each in now["status"]["containerStatuses"]] == [0, 0]
    assert now["status"]["conditions"] == pod["status"]["conditions"]


def test_a_new_pod_has_the_history_of_the_last(install):
    before = server_of(install()).json("/api/v1/boards")
    assert before["store_problem"] is None and len(before["boards"]) >= 8
    assert server_of(install(podAnnotations={"again": "yes"})).json("/api/v1/boards") == before


def test_upgrade_and_uninstall_leave_nothing_behind(cluster, install, tmp_path):
    kinds = [("pods", None), ("services", None), ("configmaps", None), ("secrets", None),
             ("serviceaccounts", None), ("daemonsets", "apps"), ("controllerrevisions", "apps"),
             ("endpointslices", "discovery.k8s.io"),
             *[(f"{kind.lower()}s", GROUP) for kind in KINDS]]

    def objects():
        return {(plural, each["metadata"]["name"])
                for plural, group in kinds for each in cluster.list(plural, group)}

    def on_the_node():
        return [*cluster.processes(SERVING), *cluster.processes("--path.rootfs=/host"),
                *cluster.path("/var/lib/kubelet/pods").iterdir(),
                *cluster.path(HEALTH_SOCKET).parent.glob("*")]

    identity = Identity(tmp_path, "wavegauge", purpose=SERVER)
    cluster.apply(secret("keys", tls_crt=identity.chain.decode(),
                         tls_key=identity.key_file.read_text()))
    before = objects()
    enabled = {"enabled": True}
    install(monitor=enabled, rules=enabled, dashboards=enabled, web={"tlsSecret": "keys"},
            bridge={"healthSocket": True}, serviceAccount={"create": True},
            seLinuxOptions={"type": "spc_t"})
    eventually(cluster.path(HEALTH_SOCKET).exists, "the health socket")
    optional = {"configmaps", "podmonitors", "prometheusrules", "serviceaccounts"}
    assert optional <= {plural for plural, _ in objects() - before}

    pod = install()
    assert scrape(server_of(pod)).value("wavegauge_gpus") == 8
    assert not optional & {plural for plural, _ in objects() - before}
    assert not cluster.path(HEALTH_SOCKET).exists()

    cluster.run("helm", "uninstall", "wavegauge")
    eventually(lambda: objects() <= before and not on_the_node(), "everything to go")
