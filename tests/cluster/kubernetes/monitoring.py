"""Stands in for the Prometheus operator: it turns the chart's monitor and rules, as the cluster has
them, into the configuration of a real Prometheus."""

import base64
import json

from harness import Prometheus

GROUP = "monitoring.coreos.com"
KINDS = ("PodMonitor", "ServiceMonitor", "PrometheusRule")


def define_kinds(cluster):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    cluster.apply(*[{
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Namespaced",
                 "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                 "versions": [{"name": "v1", "served": True, "storage": True,
                               "schema": {"openAPIV3Schema": anything}}]}} for kind in KINDS])
    cluster.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")


def selected(objects, labels):
    return [each for each in objects
            if labels.items() <= each["metadata"].get("labels", {}).items()]


class OperatedPrometheus(Prometheus):
    """It scrapes each second, whatever the monitor says. Call discover() when pods have changed."""

    def __init__(self, cluster, directory):
        self.cluster, self.files = cluster, directory
        (self.monitor,) = [*cluster.list("podmonitors", GROUP),
                           *cluster.list("servicemonitors", GROUP)]
        key = "podMetricsEndpoints" if self.monitor["kind"] == "PodMonitor" else "endpoints"
        (self.endpoint,) = self.monitor["spec"][key]

        rule_files = []
        for rule in cluster.list("prometheusrules", GROUP):
            rule_files.append(directory / f"{rule['metadata']['name']}.yml")
            rule_files[-1].write_text(json.dumps(rule["spec"]))
        self.discover()
        super().__init__(rule_files=rule_files, config={"scrape_configs": [self._job()]})

    def _secret(self, reference):
        secret = self.cluster.api.json(f"/api/v1/namespaces/default/secrets/{reference['name']}")
        return base64.b64decode(secret["data"][reference["key"]]).decode()

    def _job(self):
        names = {"sourceLabels": "source_labels", "targetLabel": "target_label"}
        job = {"job_name": "named-by-the-operator", "scheme": self.endpoint["scheme"],
               "file_sd_configs": [{"files": [self.files / "targets.json"]}],
               "relabel_configs": [{names.get(key, key): value for key, value in step.items()}
                                   for step in self.endpoint["relabelings"]]}
        if login := self.endpoint.get("basicAuth"):
            job["basic_auth"] = {key: self._secret(reference) for key, reference in login.items()}
        if tls := self.endpoint.get("tlsConfig"):
            (self.files / "trusted.crt").write_text(self._secret(tls["ca"]["secret"]))
            job["tls_config"] = {"ca_file": self.files / "trusted.crt",
                                 "server_name": tls["serverName"]}
        return job

    def discover(self):
        selector, port_name = self.monitor["spec"]["selector"]["matchLabels"], self.endpoint["port"]
        labels = {"namespace": "default", "endpoint": port_name}
        if self.monitor["kind"] == "ServiceMonitor":
            (service,) = selected(self.cluster.list("services"), selector)
            selector, labels["service"] = service["spec"]["selector"], service["metadata"]["name"]
            (port_name,) = [port["targetPort"] for port in service["spec"]["ports"]
                            if port["name"] == port_name]

        (self.files / "targets.new").write_text(json.dumps([
            {"targets": [f"{pod['status']['podIP']}:{port['containerPort']}"],
             "labels": {**labels, "pod": pod["metadata"]["name"], "container": container["name"],
                        "__meta_kubernetes_pod_node_name": pod["spec"]["nodeName"]}}
            for pod in selected(self.cluster.list("pods"), selector)
            for container in pod["spec"]["containers"]
            for port in container.get("ports", []) if port["name"] == port_name]))
        (self.files / "targets.new").replace(self.files / "targets.json")
