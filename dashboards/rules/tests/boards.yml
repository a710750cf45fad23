# Cases for the alerts on boards that fail again.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: WavegaugeRepeatFailure repeats the daemon's finding
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="repeat_failure",subject="hardware",level="critical"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has failed again within 30 days.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatfailure

  - name: WavegaugeRepeatFailure remembers two faults that the node has forgotten
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x4 stale
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="fatal_error",subject="hardware",level="critical"}
        values: _x20 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has failed again within 30 days.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatfailure

  - name: WavegaugeRepeatFailure knows the board of a GPU that has gone
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_lost",subject="hardware",level="critical"}
        values: 1+0x4 stale _x19 1+0x5
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x19 0+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x22 stale
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has failed again within 30 days.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatfailure

  - name: WavegaugeRepeatFailure is silent for one fault that outlasts a restart
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 stale _x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRepeatFailure is silent if another board had the first fault
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x9 stale
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="B"}
        values: _x10 1+0x20
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRepeatFailure ends when the board is replaced
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x26 stale
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="B"}
        values: _x27 1+0x3
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRepeatFailure leaves a board to the daemon that remembers it
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
      - series: wavegauge_gpu_incidents{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable"}
        values: 1+0x19 2+0x10
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRepeatFailure is silent for faults of the whole node
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="overheated",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_finding{instance="n1",gpu="0000:26:00.0",finding="overheated",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRepeatFailure is silent for reloads of the driver
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_removed",subject="hardware",level="critical"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x4 1+0x14 0+0x4 1+0x5
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatFailure
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRepeatedResets repeats the daemon's finding
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="repeated_resets",subject="hardware",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatedResets
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has been reset repeatedly within 30 days.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatedresets

  - name: WavegaugeRepeatedResets remembers three resets that the node has forgotten
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_reset",subject="hardware",level="warning"}
        values: 1 1 stale _x7 1 1 stale _x7 1 1 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatedResets
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has been reset repeatedly within 30 days.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatedresets

  - name: WavegaugeRepeatedResets is silent for two
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_reset",subject="hardware",level="warning"}
        values: 1+0x4 stale _x14 1+0x4 stale
      - series: wavegauge_gpu_healthy{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_gpu_info{instance="n1",gpu="0000:05:00.0",serial="A"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRepeatedResets
        eval_time: 30m
        exp_alerts: []
