# docs/kubernetes.md has the recipes.

image:
  # Where you pushed the output of scripts/image.
  repository: wavegauge
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# For every object. Prometheus may select monitors and rules by one, such as `release`.
labels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations:
  - key: amd.com/gpu
    operator: Exists
  # A node with a sick GPU is the one to watch.
  - key: amd-gpu-unhealthy
    operator: Exists

# The pod gets no token. An account is for policies that admit pods by one, as OpenShift's do.
serviceAccount:
  create: false
  # Empty means the release's name if it is created, and otherwise the namespace's default.
  name: ""
# Where SELinux is enforcing, the bridge needs a type that may ask the kubelet, such as spc_t.
seLinuxOptions: {}

port: 10075
# Serve on the node's own address, for a Prometheus outside the cluster.
hostNetwork: false

daemon:
  # More flags, such as --expect-gpus=8.
  args: []
  # A limit on CPU would delay samples. The daemon has a budget of its own, --sample.budget.
  resources:
    requests: {cpu: 20m, memory: 32Mi}
    limits: {memory: 256Mi}

# Read the jobs' own queues from their memory, to see hangs on any GPU and name their kernel.
rings:
  enabled: false

# The sidecar that asks the kubelet which pod was given which GPU.
bridge:
  enabled: true
  # Tell AMD's device plugin which GPUs are sick. This takes them out of service.
  healthSocket: false
  resources:
    requests: {cpu: 5m, memory: 16Mi}
    limits: {memory: 64Mi}

# Where the node has these.
hostPaths:
  sys: /sys
  dev: /dev
  proc: /proc
  podLogs: /var/log/pods
  containerLogs: /var/log/containers
  podResources: /var/lib/kubelet/pod-resources
  # The boards' history and the job reports. It is made if need be, and outlives an uninstall.
  state: /var/lib/wavegauge

web:
  # The networks that are answered without a password. Empty means loopback and the private ranges.
  allow: []
  # A Secret with tls.crt and tls.key. Its keys appear as files in /etc/wavegauge/tls.
  tlsSecret: ""
  # A Secret whose web.yml is the whole web configuration, for passwords or client certificates.
  configSecret: ""
  # The kubelet has no client certificate. If web.yml demands one, probe only that the port is open.
  tcpProbes: false

# Needs the Prometheus operator.
monitor:
  enabled: false
  # Or ServiceMonitor.
  kind: PodMonitor
  interval: 15s
  # A Secret with username and password.
  basicAuthSecret: ""
  # As the operator defines these two.
  tlsConfig: {}
  metricRelabelings: []

# The alerts and recording rules. Needs the Prometheus operator.
rules:
  enabled: false
  # Files of dashboards/rules/optional, without .yml.
  optional: []

# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# A simulated node in each pod, which then needs no privilege and nothing of the host.
demo:
  enabled: false
  scenario: demo
