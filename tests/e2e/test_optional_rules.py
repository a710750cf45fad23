"""The optional rules on a real Prometheus, which scrapes nodes that stand still."""

import contextlib
import re
import time

import pytest
import yaml

from harness import SOURCE_DIR, Metrics, Prometheus, require_tool, run, run_wavegauge, wait_for
from harness.rules import RULES_DIR, metric_names
from harness.stand_in import StandIn

FILES = sorted((RULES_DIR / "optional").glob("*.yml"))
RECORDS = {path.stem: [rule["record"] for group in yaml.safe_load(path.read_text())["groups"]
                       for rule in group["rules"]] for path in FILES}
MIB, GIB = 2 ** 20, 2 ** 30

# Those of wavegauge's own pod, as a ServiceMonitor may add them.
TARGET_LABELS = {"namespace": "monitoring", "pod": "wavegauge-x", "container": "wavegauge",
                 "cluster_name": "east"}

BLOCKS = ("athub bif df fuse gfx hdp ih jpeg mca mmhub mp0 mp1 mpio sdma sem smn umc vcn "
          "xgmi_wafl").split()
SEVERITIES = {"correct": "correctable", "uncorrect": "uncorrectable", "deferred": "deferred"}
CAUSES = {"ppt": "power", "socket_thermal": "thermal", "hbm_thermal": "memory_thermal",
          "vr_thermal": "vr_thermal", "processor_hot": "prochot"}
ERRORS = {(word, block): 100 * row + column for row, word in enumerate(SEVERITIES)
          for column, block in enumerate(BLOCKS)}

# A made-up GPU with every reading. Each row: the family, its labels and value; and then AMD's
# names, with any index, and their value.
READINGS = [
    ("gpu_healthy", "", 1, "gpu_health gpu_nodes_total", 1),
    ("gpu_busy_ratio", "", 0.75, "gpu_gfx_activity", 75),
    ("gpu_xcc_busy_ratio", 'xcc="3"', 0.5, 'gpu_gfx_busy_instantaneous{xcc_index="3"}', 50),
    ("gpu_memory_busy_ratio", "", 0.25, "gpu_umc_activity", 25),
    ("gpu_video_busy_ratio", "", 0.125, 'gpu_mma_activity gpu_vcn_activity{vcn_index="0"} '
     'gpu_vcn_busy_instantaneous{xcc_index="0"}', 12.5),
    ("gpu_jpeg_busy_ratio", "", 0.0625,
     'gpu_jpeg_activity{jpeg_index="0"} gpu_jpeg_busy_instantaneous{xcc_index="0"}', 6.25),
    ("wave_capacity", 'gpu_partition="0"', 8000, "", None),
    ("process_waves_in_flight", 'gpu_partition="0",pid="7"', 800,
     'gpu_process_cu_occupancy{process_id="7"}', 10),
    ("gpu_power_watts", "", 290, "gpu_average_package_power gpu_power_usage", 290),
    ("gpu_energy_joules_total", "", 12, "gpu_energy_consumed", 12_000_000),
    ("gpu_voltage_volts", 'rail="soc"', 0.9, "gpu_voltage", 900),
    ("gpu_voltage_volts", 'rail="graphics"', 0.8, "gpu_gfx_voltage", 800),
    ("gpu_voltage_volts", 'rail="memory"', 1.2, "gpu_memory_voltage", 1200),
    ("gpu_temperature_celsius", 'sensor="edge"', 51, "gpu_edge_temperature", 51),
    ("gpu_temperature_celsius", 'sensor="junction"', 72, "gpu_junction_temperature", 72),
    ("gpu_temperature_celsius", 'sensor="memory"', 63, "gpu_memory_temperature", 63),
    ("gpu_temperature_celsius", 'sensor="hbm2"', 64, 'gpu_hbm_temperature{hbm_index="2"}', 64),
    ("gpu_clock_hertz", 'domain="graphics"', 1.7e9, 'gpu_clock{clock_type="system"}', 1700),
    ("gpu_clock_hertz", 'domain="fabric"', 1.4e9, 'gpu_clock{clock_type="data"}', 1400),
    ("gpu_clock_max_hertz", 'domain="memory"', 1.6e9, 'gpu_max_clock{clock_type="memory"}', 1600),
    ("partition_memory_size_bytes", 'gpu_partition="0"', 64 * GIB, "gpu_total_vram", 65536),
    ("partition_memory_used_bytes", 'gpu_partition="0"', GIB, "gpu_used_vram", 1024),
    (None, "", None, "gpu_free_vram", 64512),
    ("gpu_memory_size_bytes", 'pool="visible_vram"', 256 * MIB, "gpu_total_visible_vram", 256),
    ("gpu_memory_used_bytes", 'pool="visible_vram"', 6 * MIB, "gpu_used_visible_vram", 6),
    (None, "", None, "gpu_free_visible_vram", 250),
    ("gpu_memory_size_bytes", 'pool="gtt"', 8 * GIB, "gpu_total_gtt", 8192),
    ("gpu_memory_used_bytes", 'pool="gtt"', 92 * MIB, "gpu_used_gtt", 92),
    (None, "", None, "gpu_free_gtt", 8100),
    ("gpu_memory_max_bandwidth_bytes_per_second", "", 1638e9, "gpu_vram_max_bandwidth", 1638),
    ("gpu_pcie_transfers_per_second", "", 8e9, "pcie_speed", 8),
    ("gpu_pcie_max_transfers_per_second", "", 16e9, "pcie_max_speed", 16),
    ("gpu_pcie_errors_total", 'kind="replay"', 2, "pcie_replay_count", 2),
    ("gpu_pcie_errors_total", 'kind="replay_rollover"', 3, "pcie_replay_rollover_count", 3),
    ("gpu_pcie_errors_total", 'kind="recovery"', 4, "pcie_recovery_count", 4),
    ("gpu_pcie_errors_total", 'kind="nak_sent"', 5, "pcie_nack_sent_count", 5),
    ("gpu_pcie_errors_total", 'kind="nak_received"', 6, "pcie_nack_received_count", 6),
    ("gpu_xgmi_bytes_total", 'link="1",direction="read"', MIB, 'gpu_xgmi_link_rx{link_index="1"}',
     1024),
    ("gpu_xgmi_bytes_total", 'link="1",direction="write"', 2048, 'gpu_xgmi_link_tx{link_index="1"}',
     2),
    *[("gpu_ecc_errors_total",
       f'severity="{SEVERITIES[word]}",block="{block.replace("bif", "pcie_bif")}"', count,
       f"gpu_ecc_{word}_{block}", count) for (word, block), count in ERRORS.items()],
    *[(None, "", None, f"gpu_ecc_{word}_total", sum(ERRORS[word, block] for block in BLOCKS))
      for word in SEVERITIES],
]
RATES = {f"gpu_violation_{name}_residency_percentage": 10 * (number + 1)
         for number, name in enumerate(CAUSES)}

# Two containers of one pod share that GPU.
POD = 'gpu_partition="0",workload_kind="pod",workload_id="u"'
PAIR = [
    ("workload_allocated", POD, 1), ("workload_vram_bytes", POD, 30),
    ("workload_backlog_packets", POD, 3),
    *[row for number, name in enumerate(["a", "b"], 1) for row in [
        ("container_allocated", f'{POD},pod_namespace="ml",pod_name="two",container_name="{name}"',
         1),
        ("process_task_info", f'{POD},pid="{number}",container_name="{name}"', 1),
        ("process_vram_bytes", f'{POD},pid="{number}"', 10 * number),
        ("process_backlog_packets", f'{POD},pid="{number}"', number)]],
]


class MadeUpNode(StandIn):
    """Its counters of time run, and carry their own timestamps so that rates are exact."""

    def __init__(self):
        super().__init__(None)

    def text(self):
        def line(family, labels, value):
            return f'wavegauge_{family}{{gpu="g",{labels}}} {value}'

        now_ms = int(time.time() * 1000)
        running = [("gpu_throttled_seconds_total", f'cause="{cause}"', percent / 100)
                   for cause, percent in zip(CAUSES.values(), RATES.values())]
        running.append(("workload_wave_seconds_total", POD, 2000))
        return "\n".join([
            "wavegauge_gpus 1",
            'wavegauge_workload_info{workload_kind="pod",workload_id="u",pod_namespace="ml",'
            'pod_name="two"} 1',
            line("gpu_up", "", 1), line("gpu_info", 'vendor="amd",architecture="gfx90a"', 1),
            *[line(*row[:3]) for row in READINGS + PAIR if row[0]],
            *[f"{line(family, labels, rate * now_ms / 1000)} {now_ms}"
              for family, labels, rate in running], ""]).encode()

    reply = property(text, lambda self, value: None)


class Fleet:
    def __init__(self, prometheus, nodes):
        self.prometheus, self.nodes = prometheus, nodes

    def instance(self, node):
        return self.nodes[node].url.removeprefix("http://")

    def query(self, node, expression):
        return [sample for sample in self.prometheus.query(expression)
                if sample.labels["instance"] == self.instance(node)]

    def by(self, label, node, expression):
        samples = self.query(node, expression)
        found = {sample.labels.get(label): sample.value for sample in samples}
        assert len(found) == len(samples)
        return found

    def source(self, node):
        return Metrics(self.nodes[node].reply.decode())


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rules")
    for path in FILES:
        (directory / path.name).write_text(path.read_text().replace("[2m]", "[6s]"))

    with contextlib.ExitStack() as started:
        nodes = {"made-up": started.enter_context(MadeUpNode())}
        for scenario in "demo", "cpx-idle", "sick", "gaudi":
            text = run_wavegauge("dump", f"--demo.scenario={scenario}").stdout
            nodes[scenario] = started.enter_context(StandIn(text.encode()))

        targets = [node.url.removeprefix("http://") for node in nodes.values()]
        prometheus = started.enter_context(Prometheus(
            rule_files=list(directory.iterdir()),
            scrape={"static_configs": [{"targets": targets, "labels": TARGET_LABELS}]},
            config={"global": {"scrape_interval": "2s", "evaluation_interval": "2s"}}))
        prometheus.wait_for("count(count by (instance) (gpu_ecc_correct_umc)) == 4 "
                            "and on () count(gpu_ecc_deferred_xgmi_wafl) "
                            "and on () count(namespace:wavegauge_backlog_packets:sum) "
                            "and on () count(namespace:wavegauge_vram_bytes:sum) == 2")
        yield Fleet(prometheus, nodes)


def test_rules_pass_promtools_lint():
    run(require_tool("promtool"), "check", "rules", "--lint=all", "--lint-fatal", *FILES)


def test_rules_and_made_up_readings_are_of_metrics_that_exist():
    existing = metric_names((SOURCE_DIR / "docs/metrics.md").read_text())
    used = {name for path in FILES for name in metric_names(path.read_text()) if ":" not in name}
    assert used | {f"wavegauge_{row[0]}" for row in READINGS + PAIR if row[0]} <= existing


def test_each_of_amds_names_has_its_value_and_unit(fleet):
    expected = {name: value for *_, names, value in READINGS for name in names.split()}
    for name, value in expected.items():
        assert [each.value for each in fleet.query("made-up", name)] == [pytest.approx(value)], name
    for name, percent in RATES.items():
        wait_for(lambda: fleet.by("gpu", "made-up", name) == {"g": pytest.approx(percent, 1e-3)},
                 name, interval=0.5)

    tested = {name.split("{")[0] for name in expected} | set(RATES) | {"gpu_package_power"}
    assert tested == {name for name in RECORDS["amd-exporter"] if ":" not in name}


def test_a_gpus_power_has_one_of_the_two_names_that_the_boards_add(fleet):
    watts = {each.labels["gpu"]: each.value
             for each in fleet.source("demo").select("wavegauge_gpu_power_watts")}
    assert len(watts) == 8 and fleet.by("gpu", "demo", "gpu_package_power") == watts
    assert not fleet.query("demo", "gpu_average_package_power")
    assert not fleet.query("made-up", "gpu_package_power")


@pytest.mark.parametrize("name", ["gpu_gfx_activity", 'gpu_clock{clock_type="system"}'])
def test_a_gpu_has_amds_labels_and_its_jobs_and_no_others(fleet, name):
    source = fleet.source("demo")
    (info,) = source.select("wavegauge_gpu_info", index="1")
    (board,) = source.select("wavegauge_gpu_board_info", gpu=info.labels["gpu"])
    (sample,) = fleet.query("demo", f'{name} and on (gpu_id) gpu_health{{gpu_id="1"}}')
    assert {key: value for key, value in sample.labels.items() if "clock" not in key} == {
        "job": "wavegauge", "instance": fleet.instance("demo"), "cluster_name": "east",
        "hostname": "127.0.0.1", "gpu": "0000:26:00.0", "gpu_partition": "0", "gpu_id": "1",
        "gpu_partition_id": "0", "gpu_uuid": f"{info.labels['unique_id']}-0",
        "gpu_compute_partition_type": "spx", "gpu_memory_partition_type": "nps1",
        "serial_number": info.labels["serial"], "card_model": board.labels["part_number"],
        "card_series": info.labels["model"], "card_vendor": "AMD",
        "vbios_version": info.labels["vbios"], "driver_version": "simulated",
        "job_id": "4187", "job_user": "research", "job_partition": "gpu"}


def test_only_a_sole_holder_is_named(fleet):
    assert len(fleet.query("demo", "gpu_health")) == 8
    assert fleet.by("pod", "demo", 'gpu_health{gpu="0000:85:00.0"}') == {None: 1}
    (sample,) = fleet.query("made-up", "gpu_health")
    keys = "namespace", "pod", "pod_uuid", "container", "gpu_partition_id"
    assert [sample.labels.get(key) for key in keys] == ["ml", "two", "u", None, "NA"]


def test_partitions_have_their_own_series_and_the_gpus_stand_once(fleet):
    assert list(fleet.by("gpu_uuid", "cpx-idle", "gpu_total_vram").values()) == [24 * 1024] * 64
    assert len(fleet.by("gpu_uuid", "cpx-idle", "gpu_gfx_busy_instantaneous")) == 64
    assert len(fleet.query("demo", "gpu_gfx_busy_instantaneous")) == 8 * 8
    assert len(fleet.by("gpu_id", "cpx-idle", 'gpu_power_usage{gpu_partition_id="0"}')) == 8
    assert fleet.by("hostname", "cpx-idle", "gpu_nodes_total") == {"127.0.0.1": 8}
    assert not fleet.query("gaudi", "gpu_power_usage or gpu_nodes_total")


def test_health_is_0_for_the_sick_alone(fleet):
    assert set(fleet.by("gpu", "sick", "gpu_health == 0")) == {"0000:12:00.0", "0000:25:00.0"}
    assert fleet.by("gpu", "sick", "gpu_ecc_uncorrect_total > 0") == {"0000:12:00.0": 5}


def test_usage_by_container_pod_and_namespace(fleet):
    def usage(label, level, name):
        return fleet.by(label, "made-up", f"{level}:wavegauge_{name}")

    for name, (first, second), whole in [
            ("vram_bytes:sum", (10, 20), 30), ("backlog_packets:sum", (1, 2), 3),
            ("partitions:count", (1, 1), 1), ("busy_ratio:avg", (0.75, 0.75), 0.75)]:
        assert usage("container", "namespace_pod_container", name) == {"a": first, "b": second}
        assert usage("pod", "namespace_pod", name) == {"two": whole}
        (total,) = fleet.prometheus.query(f'namespace:wavegauge_{name}{{namespace="ml"}}')
        assert total.value == whole
    wait_for(lambda: usage("pod", "namespace_pod", "waves_per_capacity:ratio_rate2m") == {
        "two": pytest.approx(0.25, 1e-3)}, "the pod's waves", interval=0.5)


def test_pods_that_share_a_gpu_keep_their_own_memory(fleet):
    samples = fleet.query("demo", "namespace_pod_container:wavegauge_vram_bytes:sum")
    assert {(each.labels["namespace"], each.labels["pod"], each.labels["container"]): each.value
            for each in samples} == {("inference", "chat-7d9f8b6c5-x2k4p", "server"): 120 * GIB,
                                     ("inference", "embedder-0", "triton"): 38 * GIB}
    assert set(fleet.by("container", "demo", 'namespace_pod:wavegauge_vram_bytes:sum > 1e11')) == {
        None}
    (count,) = fleet.prometheus.query('namespace:wavegauge_partitions:count{namespace="inference"}')
    assert count.value == 1


def test_opencosts_query_has_an_answer(fleet):
    samples = fleet.prometheus.query(
        'avg(avg_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{container!=""}[1h])) '
        'by (container, pod, namespace, uid)')
    load = fleet.source("demo").value("wavegauge_gpu_partition_busy_ratio", gpu="0000:85:00.0")
    assert {each.labels["container"]: each.value for each in samples} == pytest.approx(
        {"a": 0.75, "b": 0.75, "server": load, "triton": load})


def test_no_rule_failed(fleet):
    failures = re.findall(r"(?m)^prometheus_rule_evaluation_failures_total\S* (\S+)$",
                          fleet.prometheus.get("/metrics").text)
    assert failures == ["0"] * len(FILES)
