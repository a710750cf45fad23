# Cases for the alerts on queues, slots and rings.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: WavegaugeQueuesOversubscribed names the three largest workloads of that partition
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 20+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="sdma"}
        values: 9+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="pod",workload_id="c0ffee",type="compute"}
        values: 6+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="pod",workload_id="c0ffee",user="root",pod_namespace="ml",pod_name="serve-0"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="unit",workload_id="a\"b\\x2d.service",type="compute"}
        values: 3+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="unit",workload_id="a\"b\\x2d.service",user="bob"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="user",workload_id="1000",type="compute"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="1",workload_kind="slurm",workload_id="7",type="compute"}
        values: 99+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="8",type="compute"}
        values: 99+0x30
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeQueuesOversubscribed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', cause: queues}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 has more compute queues than hardware slots.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 20; pod c0ffee (ml/serve-0), compute queues: 6; unit a"b\x2d.service (user bob), compute queues: 3'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugequeuesoversubscribed

  - name: WavegaugeQueuesOversubscribed fires through short dips, and without a known workload
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 1+0x25 0 1 1 0 1
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+25x30
    alert_rule_test:
      - alertname: WavegaugeQueuesOversubscribed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', cause: queues}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 has more compute queues than hardware slots.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugequeuesoversubscribed

  - name: WavegaugeQueuesOversubscribed is silent exactly at the budget
    interval: 1m
    input_series:
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugeQueuesOversubscribed
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeQueuesOversubscribed is silent for a burst
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 0+0x26 1 1 0 0
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+0x26 30 70 70 70
    alert_rule_test:
      - alertname: WavegaugeQueuesOversubscribed
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeProcessesOversubscribed ranks workloads by their processes
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="processes"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="77"}
        values: 13+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="77",user="bob"}
        values: 1+0x30
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeProcessesOversubscribed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', cause: processes}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 has more processes than it can map at once.
              description: 'Workloads: slurm 77 (user bob), processes: 13; slurm 4242 (user ada), processes: 1'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeprocessesoversubscribed

  - name: WavegaugeProcessesOversubscribed is silent exactly at the budget
    interval: 1m
    input_series:
      - series: wavegauge_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 13+0x30
      - series: wavegauge_vmid_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 13+0x30
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="processes"}
        values: 0+0x30
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 1+0x30
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeProcessesOversubscribed
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeProcessesConflict fires for mixed XNACK modes
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="xnack"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeProcessesConflict
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', cause: xnack}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 is time-sliced because its processes conflict over XNACK.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeprocessesconflict

  - name: WavegaugeProcessesConflict fires for episodes that no scrape meets
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 0+0x30
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+25x30
    alert_rule_test:
      - alertname: WavegaugeProcessesConflict
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', cause: unknown}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 is time-sliced for a cause that was not seen.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeprocessesconflict

  - name: WavegaugeProcessesConflict leaves other causes to their alerts
    interval: 1m
    input_series:
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 1+0x30
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="gws"}
        values: 0+0x30
      - series: wavegauge_oversubscribed_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+60x30
    alert_rule_test:
      - alertname: WavegaugeProcessesConflict
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeQueueSlotsNearlyFull fires at 21 of 24
    interval: 1m
    input_series:
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 21+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeQueueSlotsNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', type: compute}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 uses 87.5% of its compute queue slots.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugequeueslotsnearlyfull

  - name: WavegaugeQueueSlotsNearlyFull is silent at 20 of 24
    interval: 1m
    input_series:
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 20+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
    alert_rule_test:
      - alertname: WavegaugeQueueSlotsNearlyFull
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeQueueSlotsNearlyFull leaves 25 of 24 to the louder alert
    interval: 1m
    input_series:
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 25+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
    alert_rule_test:
      - alertname: WavegaugeQueueSlotsNearlyFull
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeSdmaSlotsExhausted ranks workloads by their SDMA queues
    interval: 1m
    input_series:
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="sdma"}
        values: 16+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="sdma"}
        values: 16+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="sdma"}
        values: 16+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",gpu_partition="0",finding="sdma_exhausted",subject="workload",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeSdmaSlotsExhausted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0', type: sdma}
            exp_annotations:
              summary: GPU 0000:05:00.0 partition 0 on n1 has no free sdma slot, so the next copy queue will be refused.
              description: 'Workloads: slurm 4242 (user ada), sdma queues: 16'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugesdmaslotsexhausted

  - name: WavegaugeSdmaSlotsExhausted is silent with one slot left
    interval: 1m
    input_series:
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="sdma"}
        values: 15+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="sdma"}
        values: 16+0x30
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x30
    alert_rule_test:
      - alertname: WavegaugeSdmaSlotsExhausted
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRingNearlyFull fires for a ring that stays full
    interval: 1m
    input_series:
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0.95+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 4+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
      - series: wavegauge_workload_state{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="waiting"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRingNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', gpu_partition: '0'}
            exp_annotations:
              summary: A command ring of GPU 0000:05:00.0 partition 0 on n1 stays 95% full.
              description: 'Workloads: slurm 4242 (user ada), compute queues: 4'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeringnearlyfull

  - name: WavegaugeRingNearlyFull is silent for a ring that drains
    interval: 1m
    input_series:
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0.99+0x24 0.1 0.99 0.99 0.2 0.99 0.99
      - series: wavegauge_workload_state{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="waiting"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRingNearlyFull
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeRingNearlyFull is silent for a full ring that moves
    interval: 1m
    input_series:
      - series: wavegauge_hqd_backlog_max_ratio{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0.99+0x30
      - series: wavegauge_workload_state{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",state="working"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeRingNearlyFull
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeDebugSchedulingPolicy fires once for a GPU
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="debug_scheduler",subject="hardware",level="info"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeDebugSchedulingPolicy
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 runs without its hardware scheduler, a policy meant for debugging.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugedebugschedulingpolicy

  - name: WavegaugeDebugSchedulingPolicy is silent for other findings
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_storm",subject="hardware",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeDebugSchedulingPolicy
        eval_time: 30m
        exp_alerts: []
