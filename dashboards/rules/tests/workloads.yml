# Cases for the alerts on workloads. tests/e2e/test_hung_jobs.py has those for jobs of several ranks.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: WavegaugeSuspectedStall names the GPU of a job that has only one
    interval: 1m
    input_series:
      - series: wavegauge_workload_state{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="stalled"}
        values: 1+0x30
      - series: wavegauge_workload_state_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="stalled"}
        values: 0+60x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x70
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 is stalled on GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada)'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugesuspectedstall

  - name: WavegaugeSuspectedStall is silent for one long kernel
    interval: 1m
    input_series:
      - series: wavegauge_workload_state{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="waiting"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSuspectedStall is silent once the stall has ended
    interval: 1m
    input_series:
      - series: wavegauge_workload_state{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="stalled"}
        values: 1+0x20 stale
      - series: wavegauge_workload_state_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="stalled"}
        values: 0+60x20 1200+0x9
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeWorkloadEvicted gives the state's share, and not the sum over the processes
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="evicted",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_workload_state_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="evicted"}
        values: 0+15x30
      - series: wavegauge_workload_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+120x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 is evicted 25% of the time from GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada)'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeworkloadevicted

  - name: WavegaugeWorkloadEvicted is silent for eight processes that are each evicted briefly
    interval: 1m
    input_series:
      - series: wavegauge_workload_state_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="evicted"}
        values: 0+2x30
      - series: wavegauge_workload_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+15x30
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeWorkloadEvicted is silent for one eviction
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="evicted",subject="workload",level="warning"}
        values: _x27 1+0x3
      - series: wavegauge_workload_state_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="evicted"}
        values: _x27 0+60x3
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeIdleHolder fires after an hour
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="idle_holder",subject="workload",level="info"}
        values: 1+0x70
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 holds memory on GPU 0000:05:00.0 partition 0 of n1 and has run nothing for an hour.
              description: 'Workloads: slurm 4242 (user ada)'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeidleholder

  - name: WavegaugeIdleHolder is silent after work within the hour
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="idle_holder",subject="workload",level="info"}
        values: 1+0x39 stale 1+0x29
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeWorkloadTrespassing fires when it lasts
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="trespassing",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeWorkloadTrespassing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 uses GPU 0000:05:00.0 partition 0 of n1, which it was not given.
              description: 'Workloads: slurm 4242 (user ada)'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeworkloadtrespassing

  - name: WavegaugeWorkloadTrespassing is silent for a brief visit
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="trespassing",subject="workload",level="warning"}
        values: _x28 1 stale
    alert_rule_test:
      - alertname: WavegaugeWorkloadTrespassing
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeWorkloadOutlivedJob fires when it lasts
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="outlived_job",subject="workload",level="warning"}
        values: 1+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeWorkloadOutlivedJob
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 has ended, but still has a process on GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada)'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeworkloadoutlivedjob

  - name: WavegaugeWorkloadOutlivedJob is silent for a slow exit
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",finding="outlived_job",subject="workload",level="warning"}
        values: _x28 1 stale
    alert_rule_test:
      - alertname: WavegaugeWorkloadOutlivedJob
        eval_time: 30m
        exp_alerts: []
