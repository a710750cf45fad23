"""What the chart renders, without a cluster."""

import json
import os

import pytest
import yaml

from cluster import CHART
from harness import SOURCE_DIR, run

pytestmark = pytest.mark.usefixtures("cache")

MANIFEST = SOURCE_DIR / "packaging/kubernetes.yaml"
HEADING = "# The Helm chart with its defaults, written by tests/cluster/kubernetes/test_chart.py.\n"


def template(*settings, **options):
    return run("helm", "template", "wavegauge", CHART, *[f"--set={each}" for each in settings],
               **options)


def render(kind, *settings):
    return [each for each in yaml.load_all(template(*settings).stdout, yaml.CSafeLoader)
            if each and each["kind"] == kind]


def pod(*settings):
    (daemon_set,) = render("DaemonSet", *settings)
    return daemon_set["spec"]["template"]["spec"]


def test_it_passes_helms_lint_and_has_the_programs_version(version):
    run("helm", "lint", "--strict", CHART)
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version


def test_the_plain_manifest_is_the_chart_with_its_defaults():
    """WG_UPDATE_GOLDEN=1 rewrites it."""
    rendered = HEADING + template().stdout
    if os.environ.get("WG_UPDATE_GOLDEN"):
        MANIFEST.write_text(rendered)
    assert list(yaml.safe_load_all(MANIFEST.read_text())) == list(yaml.safe_load_all(rendered))


def test_web_allow_becomes_one_flag():
    arguments = pod("web.allow={10.0.0.0/8,2001:db8::/32}")["containers"][0]["args"]
    assert "--web.allow=10.0.0.0/8,2001:db8::/32" in arguments


@pytest.mark.parametrize("settings, used, made", [
    ([], "default", []), (["serviceAccount=null"], "default", []),
    (["serviceAccount.create=true"], "wavegauge", ["wavegauge"]),
    (["serviceAccount.name=theirs"], "theirs", []),
    (["serviceAccount.create=true", "serviceAccount.name=mine"], "mine", ["mine"])])
def test_the_pod_has_the_service_account_but_not_its_token(settings, used, made):
    spec = pod(*settings)
    assert (spec["serviceAccountName"], spec["automountServiceAccountToken"]) == (used, False)
    assert [each["metadata"]["name"] for each in render("ServiceAccount", *settings)] == made


def test_selinux_options_hold_for_both_containers():
    spec = pod("seLinuxOptions.type=spc_t", "seLinuxOptions.level=s0")
    assert spec["securityContext"] == {"seLinuxOptions": {"type": "spc_t", "level": "s0"}}
    assert "seLinuxOptions" not in json.dumps([spec["containers"], pod()])
    assert "kind" in template("seLinuxOptions.kind=spc_t", check=False).stderr


def test_rules_are_the_files_that_we_ship():
    directory = SOURCE_DIR / "dashboards/rules"
    optional = sorted(directory.glob("optional/*.yml"))
    chosen = [f"rules.optional[{index}]={file.stem}" for index, file in enumerate(optional)]
    assert {rule["metadata"]["name"]: rule["spec"]
            for rule in render("PrometheusRule", "rules.enabled=true", *chosen)} == {
        f"wavegauge-{file.stem}": yaml.safe_load(file.read_text())
        for file in [*directory.glob("*.yml"), *optional]}


def test_dashboards_are_the_files_that_we_ship():
    maps = render("ConfigMap", "dashboards.enabled=true")
    assert {name: text for each in maps for name, text in each["data"].items()} == {
        f"wavegauge-{file.name}": file.read_text()
        for file in SOURCE_DIR.glob("dashboards/grafana/*.json")}
    assert {each["metadata"]["labels"]["grafana_dashboard"] for each in maps} == {"1"}


def test_by_default_it_stays_on_a_sick_node_and_takes_no_gpu_out_of_service():
    spec = pod()
    assert {"key": "amd-gpu-unhealthy", "operator": "Exists"} in spec["tolerations"]
    assert "health" not in json.dumps([spec["volumes"], spec["containers"][1]])
    host = {volume["name"] for volume in spec["volumes"] if "hostPath" in volume}
    assert [mount["name"] for container in spec["containers"] for mount in container["volumeMounts"]
            if mount["name"] in host and not mount.get("readOnly")] == ["state"]


def test_settings_reach_the_pod():
    spec = pod("hostNetwork=true,priorityClassName=high,nodeSelector.gpu=amd,port=9400",
               "image.pullSecrets={key},image.tag=next,daemon.args={--expect-gpus=8}",
               "bridge.enabled=false,web.tcpProbes=true")
    (daemon,) = spec["containers"]
    assert (spec["hostNetwork"], spec["priorityClassName"], spec["nodeSelector"]["gpu"],
            spec["imagePullSecrets"]) == (True, "high", "amd", [{"name": "key"}])
    assert (daemon["image"], daemon["ports"][0]["containerPort"]) == ("wavegauge:next", 9400)
    assert {"--expect-gpus=8", "--web.listen-address=:9400"} <= set(daemon["args"])
    assert "tcpSocket" in daemon["readinessProbe"] and "tcpSocket" in daemon["livenessProbe"]
    assert "kubelet" not in json.dumps(spec["volumes"])


@pytest.mark.parametrize("setting, cause", [
    ("monitor.enable=true", "enable"),
    ("monitor.kind=Probe", "PodMonitor"),
    ("port=70000", "port"),
    ("hostPaths.sys=sys", "sys"),
    ("rules.enabled=true,rules.optional={nope}", "no dashboards/rules/optional/nope.yml"),
    ("rules.optional={kubernetes}", "needs rules.enabled"),
    ("bridge.healthSocket=true,demo.enabled=true", "cannot be used with the demo"),
])
def test_a_wrong_value_is_refused_with_its_cause(setting, cause):
    result = template(setting, check=False)
    assert result.returncode != 0 and cause in result.stderr.partition("Error:")[2]


@pytest.mark.parametrize("settings, expected", [([], False), (["rings.enabled=true"], True)])
def test_the_jobs_memory_is_read_only_on_request(settings, expected):
    assert ("--collector.rings" in pod(*settings)["containers"][0]["args"]) == expected
