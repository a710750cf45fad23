# Cases for the alerts on wavegauge itself.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: WavegaugeCollectorDown names the GPU
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_collector_up{instance="n1",gpu="0000:05:00.0",collector="hqd"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeCollectorDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', collector: hqd}
            exp_annotations:
              summary: Collector hqd on n1 is not working for GPU 0000:05:00.0.
              description: Its metrics are absent, and the alerts that need them cannot fire.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugecollectordown

  - name: WavegaugeCollectorDown fires for a host-wide collector
    interval: 1m
    input_series:
      - series: wavegauge_collector_up{instance="n1",collector="events"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeCollectorDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, collector: events}
            exp_annotations:
              summary: Collector events on n1 is not working.
              description: Its metrics are absent, and the alerts that need them cannot fire.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugecollectordown

  - name: WavegaugeCollectorDown is silent for a sleeping card
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_collector_up{instance="n1",gpu="0000:05:00.0",collector="sensors"}
        values: 1+0x30
      - series: wavegauge_collector_status{instance="n1",gpu="0000:05:00.0",collector="sensors",status="asleep"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeCollectorDown
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeCollectorDown leaves a GPU that is down to the louder alert
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x30
      - series: wavegauge_collector_up{instance="n1",gpu="0000:05:00.0",collector="sensors"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeCollectorDown
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeDaemonDown fires for a target that never answered
    interval: 1m
    input_series:
      - series: up{instance="n1",job="wavegauge"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeDaemonDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, job: wavegauge}
            exp_annotations:
              summary: Prometheus cannot scrape wavegauge on n1.
              description: No other wavegauge alert can fire for this node.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugedaemondown

  - name: WavegaugeDaemonDown fires under any job name
    interval: 1m
    input_series:
      - series: up{instance="n1",job="gpus"}
        values: 1+0x19 0+0x10
      - series: wavegauge_gpus{instance="n1",job="gpus"}
        values: 8+0x19 stale
    alert_rule_test:
      - alertname: WavegaugeDaemonDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, job: gpus}
            exp_annotations:
              summary: Prometheus cannot scrape wavegauge on n1.
              description: No other wavegauge alert can fire for this node.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugedaemondown

  - name: WavegaugeDaemonDown is silent for other exporters
    interval: 1m
    input_series:
      - series: up{instance="n1",job="node"}
        values: 0+0x30
      - series: up{instance="n1",job="gpus"}
        values: 1+0x30
      - series: wavegauge_gpus{instance="n1",job="gpus"}
        values: 8+0x30
    alert_rule_test:
      - alertname: WavegaugeDaemonDown
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeHardwareUnseen fires while every collector is up
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="hardware_unseen",subject="monitoring",level="critical"}
        values: 1+0x30
      - series: wavegauge_collector_up{instance="n1",gpu="0000:05:00.0",collector="sensors"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareUnseen
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', finding: hardware_unseen}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has the finding hardware_unseen.
              description: The hardware cannot be judged, so its alerts cannot fire.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwareunseen

  - name: WavegaugeHardwareUnseen leaves a collector that is down to its alert
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="hardware_unseen",subject="monitoring",level="critical"}
        values: 1+0x30
      - series: wavegauge_collector_up{instance="n1",gpu="0000:05:00.0",collector="sensors"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareUnseen
        eval_time: 30m
        exp_alerts: []
