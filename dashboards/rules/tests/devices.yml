# Cases for the alerts on GPUs.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: WavegaugeGpuDown names the job that died with the GPU
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x26 0+0x3
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x26 0+0x3
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 is resetting, unresponsive or lost.
              description: 'Workloads: slurm 4242 (user ada), processes: 1'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpudown

  - name: WavegaugeGpuDown is silent for a sleeping card
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_gpu_state{instance="n1",gpu="0000:05:00.0",state="suspended"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuDown
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeGpuDown is silent for a quick reset
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x28 0 0
    alert_rule_test:
      - alertname: WavegaugeGpuDown
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeGpuMissing fires after a reboot with one GPU fewer
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x19 stale
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:26:00.0"}
        values: 1+0x30
      - series: wavegauge_gpus{instance="n1"}
        values: 2+0x19 1+0x10
    alert_rule_test:
      - alertname: WavegaugeGpuMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 was on n1 within the last day and is gone.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpumissing

  - name: WavegaugeGpuMissing is silent when the whole node is away
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x19 stale
      - series: wavegauge_gpus{instance="n1"}
        values: 1+0x19 stale
    alert_rule_test:
      - alertname: WavegaugeGpuMissing
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeGpuMissing is silent when the GPU came back
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x19 stale _x6 1+0x3
      - series: wavegauge_gpus{instance="n1"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuMissing
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugePartitionsMissing fires for the finding
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="partitions_missing",subject="hardware",level="critical"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugePartitionsMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has fewer partitions than its mode implies.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugepartitionsmissing

  - name: WavegaugePartitionsMissing is silent when DRM has run out of device numbers
    interval: 1m
    input_series:
      - series: wavegauge_gpu_partitions_expected{instance="n1",gpu="0000:05:00.0"}
        values: 8+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="partitions_limited",subject="hardware",level="info"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugePartitionsMissing
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeGpuReset fires for a recent reset
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_reset",subject="hardware",level="warning"}
        values: _x25 1+0x5
    alert_rule_test:
      - alertname: WavegaugeGpuReset
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', kind: reset}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 was reset in the last 15 minutes.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpureset

  - name: WavegaugeGpuReset is silent for an old reset
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_reset",subject="hardware",level="warning"}
        values: _ 1+0x15 stale
    alert_rule_test:
      - alertname: WavegaugeGpuReset
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeGpuFault fires for a page fault
    interval: 1m
    input_series:
      - series: wavegauge_gpu_events_total{instance="n1",gpu="0000:05:00.0",kind="vm_fault"}
        values: 0+0x24 1+0x5
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuFault
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', kind: 'vm_fault'}
            exp_annotations:
              summary: The driver logged vm_fault for GPU 0000:05:00.0 on n1 in the last 15 minutes.
              description: 'Workloads: slurm 4242 (user ada), processes: 1'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpufault

  - name: WavegaugeGpuFault fires for a line that names no GPU
    interval: 1m
    input_series:
      - series: wavegauge_node_events_total{instance="n1",kind="ring_timeout"}
        values: 0+0x24 1+0x5
    alert_rule_test:
      - alertname: WavegaugeGpuFault
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, kind: ring_timeout}
            exp_annotations:
              summary: The driver logged ring_timeout on n1 in the last 15 minutes.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpufault

  - name: WavegaugeGpuFault fires for an access that the IOMMU refused
    interval: 1m
    input_series:
      - series: wavegauge_gpu_events_total{instance="n1",gpu="0000:05:00.0",kind="iommu_fault"}
        values: 0+0x24 1+0x5
    alert_rule_test:
      - alertname: WavegaugeGpuFault
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, gpu: '0000:05:00.0', kind: iommu_fault}
            exp_annotations:
              summary: The driver logged iommu_fault for GPU 0000:05:00.0 on n1 in the last 15 minutes.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpufault

  - name: WavegaugeGpuFault is silent for old faults and other kinds
    interval: 1m
    input_series:
      - series: wavegauge_gpu_events_total{instance="n1",gpu="0000:05:00.0",kind="vm_fault"}
        values: 3+0x30
      - series: wavegauge_gpu_events_total{instance="n1",gpu="0000:05:00.0",kind="oversubscription"}
        values: 0+1x30
    alert_rule_test:
      - alertname: WavegaugeGpuFault
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeUncorrectableEcc fires for a new error
    interval: 1m
    input_series:
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="uncorrectable"}
        values: 1+0x59 2+0x10
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0', block: umc}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has uncorrectable errors in block umc.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeuncorrectableecc

  - name: WavegaugeUncorrectableEcc does not end with one failed scrape
    interval: 1m
    input_series:
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="uncorrectable"}
        values: 2+0x69 stale
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x69 stale
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0', block: umc}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has uncorrectable errors in block umc.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeuncorrectableecc

  - name: WavegaugeUncorrectableEcc keeps its labels while the counts cannot be read
    interval: 1m
    input_series:
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="uncorrectable"}
        values: 2+0x30 stale
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0', block: umc}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has uncorrectable errors in block umc.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeuncorrectableecc

  - name: WavegaugeUncorrectableEcc fires without a block if no count was ever read
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x70
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has uncorrectable errors.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeuncorrectableecc

  - name: WavegaugeUncorrectableEcc does not fire anew when the node returns well
    interval: 1m
    input_series:
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="uncorrectable"}
        values: 2+0x69 0
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x69 stale
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0', block: umc}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has uncorrectable errors in block umc.
              description: 'No workload is known there.'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeuncorrectableecc

  - name: WavegaugeUncorrectableEcc is silent an hour after a failed scrape, for errors from before a reload
    interval: 1m
    input_series:
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="uncorrectable"}
        values: 2+0x9 stale 2+0x59
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="correctable"}
        values: 0+9x70
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeUncorrectableEcc is silent when a reboot clears the count
    interval: 1m
    input_series:
      - series: wavegauge_gpu_ecc_errors_total{instance="n1",gpu="0000:05:00.0",block="umc",severity="uncorrectable"}
        values: 2+0x59 0+0x10
    alert_rule_test:
      - alertname: WavegaugeUncorrectableEcc
        eval_time: 70m
        exp_alerts: []

  - name: WavegaugeGpuThrottled fires for heat, and does not name the power cap beside it
    interval: 1m
    input_series:
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_gpu_throttled{instance="n1",gpu="0000:05:00.0",cause="thermal"}
        values: 1+0x30
      - series: wavegauge_workload_processes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 1+0x30
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="4242",user="ada"}
        values: 1+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="throttled",subject="hardware",level="warning"}
        values: 1+0x30
      - series: wavegauge_gpu_throttled{instance="n1",gpu="0000:05:00.0",cause="power"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuThrottled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', cause: thermal}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 is throttled (thermal).
              description: 'Workloads: slurm 4242 (user ada), processes: 1'
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegputhrottled

  - name: WavegaugeGpuThrottled fires for a power limit that halves the clock
    interval: 1m
    input_series:
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_gpu_throttled{instance="n1",gpu="0000:05:00.0",cause="power"}
        values: 1+0x30
      - series: wavegauge_gpu_clock_hertz{instance="n1",gpu="0000:05:00.0",domain="graphics"}
        values: 900000000+0x30
      - series: wavegauge_gpu_clock_max_hertz{instance="n1",gpu="0000:05:00.0",domain="graphics"}
        values: 2100000000+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="throttled",subject="hardware",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuThrottled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', cause: power}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 is throttled (power).
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegputhrottled

  - name: WavegaugeGpuThrottled is silent for a healthy GPU at its power cap
    interval: 1m
    input_series:
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_gpu_throttled{instance="n1",gpu="0000:05:00.0",cause="power"}
        values: 1+0x30
      - series: wavegauge_gpu_throttled_seconds_total{instance="n1",gpu="0000:05:00.0",cause="power"}
        values: 0+60x30
      - series: wavegauge_gpu_clock_hertz{instance="n1",gpu="0000:05:00.0",domain="graphics"}
        values: 1700000000+0x30
      - series: wavegauge_gpu_clock_max_hertz{instance="n1",gpu="0000:05:00.0",domain="graphics"}
        values: 2100000000+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuThrottled
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeGpuThrottled is silent for an idle GPU
    interval: 1m
    input_series:
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x30
      - series: wavegauge_gpu_throttled{instance="n1",gpu="0000:05:00.0",cause="thermal"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeGpuThrottled
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugePtlMismatch fires when it lasts
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ptl_differs",subject="hardware",level="warning"}
        values: 1+0x40
    alert_rule_test:
      - alertname: WavegaugePtlMismatch
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: The Peak Tops Limiter of GPU 0000:05:00.0 is set unlike that of the other GPUs on n1.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeptlmismatch

  - name: WavegaugePtlMismatch is silent during a short profiler run
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ptl_differs",subject="hardware",level="warning"}
        values: _x30 1+0x10
    alert_rule_test:
      - alertname: WavegaugePtlMismatch
        eval_time: 40m
        exp_alerts: []

  - name: WavegaugePcieLinkNarrow fires under load
    interval: 1m
    input_series:
      - series: wavegauge_gpu_pcie_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 4+0x30
      - series: wavegauge_gpu_pcie_max_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 16+0x30
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="pcie_degraded",subject="hardware",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugePcieLinkNarrow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0'}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 is busy on only 4 PCIe lanes.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugepcielinknarrow

  - name: WavegaugePcieLinkNarrow is silent for an idle GPU
    interval: 1m
    input_series:
      - series: wavegauge_gpu_pcie_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 4+0x30
      - series: wavegauge_gpu_pcie_max_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 16+0x30
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 0+0x30
    alert_rule_test:
      - alertname: WavegaugePcieLinkNarrow
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeXgmiLinkDown names the link
    interval: 1m
    input_series:
      - series: wavegauge_gpu_xgmi_link_up{instance="n1",gpu="0000:05:00.0",link="3"}
        values: 0+0x30
      - series: wavegauge_gpu_xgmi_link_up{instance="n1",gpu="0000:05:00.0",link="4"}
        values: 1+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="xgmi_link_down",subject="hardware",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeXgmiLinkDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', link: '3'}
            exp_annotations:
              summary: XGMI link 3 of GPU 0000:05:00.0 on n1 is down.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugexgmilinkdown

  - name: WavegaugeXgmiLinkDown is silent while a link retrains
    interval: 1m
    input_series:
      - series: wavegauge_gpu_xgmi_link_up{instance="n1",gpu="0000:05:00.0",link="3"}
        values: 1+0x28 0 0
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="xgmi_link_down",subject="hardware",level="warning"}
        values: _x29 1 1
    alert_rule_test:
      - alertname: WavegaugeXgmiLinkDown
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeHardwareCritical fires for a failed page
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="pages_failed",subject="hardware",level="critical"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareCritical
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, gpu: '0000:05:00.0', finding: pages_failed}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has the finding pages_failed.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwarecritical

  - name: WavegaugeHardwareCritical fires for a node with too few GPUs
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",finding="gpus_missing",subject="hardware",level="critical"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareCritical
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, finding: gpus_missing}
            exp_annotations:
              summary: Node n1 has the finding gpus_missing.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwarecritical

  - name: WavegaugeHardwareCritical fires for a failed PCIe recovery only if no GPU is down for it
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",finding="pcie_failed",subject="hardware",level="critical"}
        values: 1+0x30
      - series: wavegauge_finding{instance="n2",gpu="0000:05:00.0",finding="pcie_failed",subject="hardware",level="critical"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareCritical
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, finding: pcie_failed}
            exp_annotations:
              summary: Node n1 has the finding pcie_failed.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwarecritical

  - name: WavegaugeHardwareCritical is silent for a reload of the driver, and for what has its own alert
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",finding="gpus_missing",subject="hardware",level="critical"}
        values: _x28 1 stale
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_lost",subject="hardware",level="critical"}
        values: 1+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="ecc_uncorrectable",subject="hardware",level="critical"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareCritical
        eval_time: 30m
        exp_alerts: []

  - name: WavegaugeHardwareWarning fires for a slow link
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="pcie_degraded",subject="hardware",level="warning"}
        values: 1+0x30
      - series: wavegauge_gpu_pcie_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 16+0x30
      - series: wavegauge_gpu_pcie_max_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 16+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareWarning
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, gpu: '0000:05:00.0', finding: pcie_degraded}
            exp_annotations:
              summary: GPU 0000:05:00.0 on n1 has the finding pcie_degraded.
              description: No workload is known there.
              runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwarewarning

  - name: WavegaugeHardwareWarning is silent for what has its own alert
    interval: 1m
    input_series:
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="pcie_degraded",subject="hardware",level="warning"}
        values: 1+0x30
      - series: wavegauge_gpu_pcie_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 8+0x30
      - series: wavegauge_gpu_pcie_max_lanes{instance="n1",gpu="0000:05:00.0"}
        values: 16+0x30
      - series: wavegauge_finding{instance="n1",gpu="0000:05:00.0",finding="gpu_reset",subject="hardware",level="warning"}
        values: 1+0x30
    alert_rule_test:
      - alertname: WavegaugeHardwareWarning
        eval_time: 30m
        exp_alerts: []
