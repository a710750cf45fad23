# Cases for a job that hangs on several GPUs.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: one alert for a job over racks, which names each rank that does not wait
    interval: 1m
    input_series:
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_wave_seconds_total{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 9+0x30
      - series: wavegauge_workload_processes{instance="n2",rack="r2",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n2",rack="r2",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_wave_seconds_total{instance="n2",rack="r2",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+600x30
      - series: wavegauge_workload_processes{instance="n3",rack="r3",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x9 stale
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: 'Workload slurm 4242 has made no progress for 30m 0s on 2 GPUs. Not waiting: n3 GPU 0000:05:00.0/0 (gone); n2 GPU 0000:05:00.0/0 (stuck on the host); n2 GPU 0000:26:00.0/0 (spinning)'
              description: 'Workloads: slurm 4242'
              runbook: docs/alerts.md#wavegaugesuspectedstall
      - alertname: WavegaugeRingNearlyFull
        eval_time: 30m
        exp_alerts: []

  - name: one alert for a job whose ranks all wait
    interval: 1m
    input_series:
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: 'Workload slurm 4242 has made no progress for 30m 0s on 2 GPUs. All of its ranks wait.'
              description: 'Workloads: slurm 4242'
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: one GPU that stalls while most work keeps its own alert
    interval: 1m
    input_series:
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_wave_seconds_total{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+600x30
      - series: wavegauge_workload_dispatched_packets_total{instance="n1",rack="r1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+600x30
      - series: wavegauge_workload_processes{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_wave_seconds_total{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+600x30
      - series: wavegauge_workload_dispatched_packets_total{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+600x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, rack: r1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: 'Workload slurm 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n1.'
              description: 'Workloads: slurm 4242'
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: a unit of one name on two nodes is not one job
    interval: 1m
    input_series:
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_finding{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="4242",finding="stalled",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_hqd_backlog_max_ratio{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, rack: r1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: unit, workload_id: '4242'}
            exp_annotations:
              summary: 'Workload unit 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n1.'
              description: 'Workloads: unit 4242'
              runbook: docs/alerts.md#wavegaugesuspectedstall
          - exp_labels: {severity: warning, instance: n2, rack: r2, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: unit, workload_id: '4242'}
            exp_annotations:
              summary: 'Workload unit 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n2.'
              description: 'Workloads: unit 4242'
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: long kernels on every GPU are no hang
    interval: 1m
    input_series:
      - series: wavegauge_workload_processes{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n1",rack="r1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_processes{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_no_progress_seconds{instance="n2",rack="r2",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []
