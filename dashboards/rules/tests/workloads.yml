# Cases for the alerts on stalled, evicted and idle workloads.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: WavegaugeSuspectedStall fires for a backlog with no waves
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_gpu_memory_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0.6+0x30
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:05:00.0"}
        values: 700+0x30
      - series: wavegauge_gpu_power_cap_watts{instance="n1",gpu="0000:05:00.0"}
        values: 750+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: WavegaugeSuspectedStall fires for waves that spin
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 64+0x30
      - series: wavegauge_gpu_memory_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x30
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:05:00.0"}
        values: 220+0x30
      - series: wavegauge_gpu_power_cap_watts{instance="n1",gpu="0000:05:00.0"}
        values: 750+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: WavegaugeSuspectedStall fires on a die that reports no power
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_gpu_memory_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n1.
              description: No workload is known there.
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: WavegaugeSuspectedStall fires when the driver complains too
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_gpu_events_total{instance="n1",gpu="0000:05:00.0",kind="preemption_failure"}
        values: 0+0x19 1+0x10
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 has made no progress for 30m 0s on GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: docs/alerts.md#wavegaugesuspectedstall

  - name: WavegaugeSuspectedStall is silent for one long kernel that moves memory
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 4096+0x30
      - series: wavegauge_gpu_memory_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0.6+0x30
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:05:00.0"}
        values: 400+0x30
      - series: wavegauge_gpu_power_cap_watts{instance="n1",gpu="0000:05:00.0"}
        values: 750+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSuspectedStall is silent for one long kernel that only computes
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 4096+0x30
      - series: wavegauge_gpu_memory_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0.01+0x30
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:05:00.0"}
        values: 700+0x30
      - series: wavegauge_gpu_power_cap_watts{instance="n1",gpu="0000:05:00.0"}
        values: 750+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSuspectedStall is silent on the backlog alone
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSuspectedStall is silent on a quiet GPU alone
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_gpu_memory_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x30
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:05:00.0"}
        values: 120+0x30
      - series: wavegauge_gpu_power_cap_watts{instance="n1",gpu="0000:05:00.0"}
        values: 750+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSuspectedStall is silent while another queue advances
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_dispatched_packets_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+50x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSuspectedStall is silent during an eviction
    interval: 1m
    input_series:
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+60x30
      - series: wavegauge_workload_waves_in_flight{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_evicted{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSuspectedStall
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeWorkloadEvicted fires for repeated evictions
    interval: 1m
    input_series:
      - series: wavegauge_workload_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+15x30
      - series: wavegauge_workload_evicted{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 is evicted 25% of the time from GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: docs/alerts.md#wavegaugeworkloadevicted

  - name: WavegaugeWorkloadEvicted fires for an eviction that does not end
    interval: 1m
    input_series:
      - series: wavegauge_workload_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x30
      - series: wavegauge_workload_evicted{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 is evicted 100% of the time from GPU 0000:05:00.0 partition 0 of n1.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: docs/alerts.md#wavegaugeworkloadevicted

  - name: WavegaugeWorkloadEvicted is silent for one eviction
    interval: 1m
    input_series:
      - series: wavegauge_workload_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x26 50+0x3
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeWorkloadEvicted is silent for brief evictions
    interval: 1m
    input_series:
      - series: wavegauge_workload_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+1x30
    alert_rule_test:
      - alertname: WavegaugeWorkloadEvicted
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeIdleHolder fires beside a busy neighbour
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x70
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x70
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x70
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 holds 64GiB on GPU 0000:05:00.0 partition 0 of n1 and has run nothing for an hour.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: docs/alerts.md#wavegaugeidleholder

  - name: WavegaugeIdleHolder fires on an idle GPU that offers no waves
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x70
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', workload_kind: slurm, workload_id: '4242'}
            exp_annotations:
              summary: Workload slurm 4242 holds 64GiB on GPU 0000:05:00.0 partition 0 of n1 and has run nothing for an hour.
              description: 'Workloads: slurm 4242'
              runbook: docs/alerts.md#wavegaugeidleholder

  - name: WavegaugeIdleHolder is silent on a sleeping card
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_gpu_state{instance="n1",gpu="0000:05:00.0",state="active"}
        values: 0+0x70
      - series: wavegauge_gpu_state{instance="n1",gpu="0000:05:00.0",state="suspended"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent when waves are not being sampled
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 9+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent for work between the samples
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_workload_dispatched_packets_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+3x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent for graphics work
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_workload_engine_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",engine="gfx"}
        values: 0+9x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent for copies
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_workload_sdma_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+9x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent for a workload that waits on its backlog
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
      - series: wavegauge_workload_backlog_packets{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 32+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent for a little memory
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 200000000+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 500+0x70
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeIdleHolder is silent after work within the hour
    interval: 1m
    input_series:
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 68719476736+0x70
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x70
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+0x39 9+0x30
    alert_rule_test:
      - alertname: WavegaugeIdleHolder
        eval_time: 70m
        exp_alerts: []
