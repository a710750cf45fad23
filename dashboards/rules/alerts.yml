# Alerts for wavegauge. docs/alerts.md has a runbook for each.
#
# Every match uses `ignoring` or `without`, never `on` or `by`. So all target labels take part in it
# and reach the alert, whatever they are, and nodes that share PCI addresses are never mixed up.
# Only a hung job spans nodes: it is known by `cluster`, `job` and its id.
#
# The daemon judges the hardware: see docs/findings.md. last_over_time() carries a finding across a
# failed scrape, so that its alert does not end and page again.
groups:
  - name: wavegauge-scheduler
    rules:
      - alert: WavegaugeQueuesOversubscribed
        # The counter has the exact time, which scrapes of the gauge can miss. The gauge has the cause.
        expr: |
          max_over_time(wavegauge_oversubscribed{cause="queues"}[5m]) == 1
          and ignoring (cause) rate(wavegauge_oversubscribed_seconds_total[5m]) > 1 / 3
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            has more compute queues than hardware slots.
          runbook: docs/alerts.md#wavegaugequeuesoversubscribed
          # Names the three largest workloads at the alert's place. They are text and not labels, so
          # that a change of tenants neither restarts the `for` clock nor pages again.
          description: &workloads |-
            {{- $target := "" }}{{ $place := "" }}
            {{- range $name, $text := $labels }}
              {{- if match "^(gpu|gpu_partition|workload_kind|workload_id)$" $name }}
                {{- $place = printf "%s%s=%q," $place $name $text }}
              {{- else if not (match "^(__name__|block|cause|finding|kind|link|type)$" $name) }}
                {{- $target = printf "%s%s=%q," $target $name $text }}
              {{- end }}
            {{- end }}

            {{- $sum := "sum by (workload_kind, workload_id) (max_over_time(%s{%s%s%s}[5m]))" }}
            {{- $type := or $labels.type "compute" }}
            {{- $processes := printf $sum "wavegauge_workload_processes" $target $place "" }}
            {{- $size := printf $sum "wavegauge_workload_queues" $target $place (printf "type=%q" $type) }}
            {{- $unit := printf "%s queues" $type }}
            {{- if eq $labels.cause "processes" }}{{ $size = $processes }}{{ $unit = "processes" }}{{ end }}

            {{- range $rank, $found := query (printf "sort_desc(topk(3, %s or 0 * %s))" $size $processes) }}
              {{- $kind := label "workload_kind" $found }}{{ $id := label "workload_id" $found }}
              {{- if $rank }}; {{ else }}Workloads: {{ end }}{{ $kind }}{{ with $id }} {{ . }}{{ end }}
              {{- $info := printf "wavegauge_workload_info{%sworkload_kind=%q,workload_id=%q}" $target $kind $id }}
              {{- range query (printf "topk(1, last_over_time(%s[5m]))" $info) }}
                {{- if .Labels.pod_name }} ({{ .Labels.pod_namespace }}/{{ .Labels.pod_name }})
                {{- else if .Labels.user }} (user {{ .Labels.user }}){{ end }}
              {{- end }}
              {{- if gt (value $found) 0.0 }}, {{ $unit }}: {{ value $found }}{{ end }}
            {{- else }}No workload is known there.{{ end }}

      - alert: WavegaugeProcessesOversubscribed
        expr: |
          max_over_time(wavegauge_oversubscribed{cause="processes"}[5m]) == 1
          and ignoring (cause) rate(wavegauge_oversubscribed_seconds_total[5m]) > 1 / 3
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            has more processes than it can map at once.
          runbook: docs/alerts.md#wavegaugeprocessesoversubscribed
          description: *workloads

      - alert: WavegaugeProcessesConflict
        # Also for episodes that all fell between the scrapes, whose cause is therefore unknown.
        expr: |
          max_over_time(wavegauge_oversubscribed{cause!~"queues|processes"}[5m]) == 1
          and ignoring (cause) rate(wavegauge_oversubscribed_seconds_total[5m]) > 1 / 3
          or
          label_replace(rate(wavegauge_oversubscribed_seconds_total[5m]) > 1 / 3, "cause", "unknown", "", "")
          unless ignoring (cause) max_over_time(wavegauge_oversubscribed[5m]) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            is time-sliced {{ if eq $labels.cause "unknown" }}for a cause that was not seen
            {{- else }}because its processes conflict over {{ $labels.cause | toUpper }}{{ end }}.
          runbook: docs/alerts.md#wavegaugeprocessesconflict
          description: *workloads

      - alert: WavegaugeQueueSlotsNearlyFull
        expr: 0.85 < wavegauge_queues{type="compute"} / wavegauge_queue_slots <= 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            uses {{ $value | humanizePercentage }} of its compute queue slots.
          runbook: docs/alerts.md#wavegaugequeueslotsnearlyfull
          description: *workloads

      - alert: WavegaugeSdmaSlotsExhausted
        expr: wavegauge_queues{type=~"sdma|sdma_xgmi"} >= wavegauge_queue_slots
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            has no free {{ $labels.type }} slot, so the next copy queue will be refused.
          runbook: docs/alerts.md#wavegaugesdmaslotsexhausted
          description: *workloads

      - alert: WavegaugeRingNearlyFull
        # A full ring that moves is only a job that is bound by the GPU.
        expr: |
          avg_over_time(wavegauge_hqd_backlog_max_ratio[5m]) > 0.9
          and ignoring (workload_kind, workload_id) (
            wavegauge_workload_no_progress_seconds > 60
            # A hung job has one alert.
            unless on (cluster, job, workload_kind, workload_id) (
              avg by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds > bool 60) >= 0.5
              and count by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds) > 1
              and on (cluster, job, workload_kind, workload_id)
                wavegauge_finding{finding="stalled", workload_kind=~"slurm|pbs|flux|pod|container"}
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            A command ring of GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }}
            on {{ $labels.instance }} stays {{ $value | humanizePercentage }} full.
          runbook: docs/alerts.md#wavegaugeringnearlyfull
          description: *workloads

      - alert: WavegaugeDebugSchedulingPolicy
        expr: |
          group without (finding, subject, level) (
            last_over_time(wavegauge_finding{finding="debug_scheduler"}[2m])
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} runs without its hardware scheduler,
            a policy meant for debugging.
          runbook: docs/alerts.md#wavegaugedebugschedulingpolicy
          description: *workloads

  - name: wavegauge-workloads
    rules:
      - alert: WavegaugeSuspectedStall
        # A backlog that stands still is also what one long kernel looks like, so a second sign is
        # needed: no waves, a GPU that neither moves memory nor draws power, or a driver complaint.
        # The second die of an MI250 reports no power.
        expr: |
          (
              wavegauge_workload_no_progress_seconds > 180
            and
              max_over_time(wavegauge_workload_waves_in_flight[3m]) == 0
            or
              wavegauge_workload_no_progress_seconds > 180
            and ignoring (gpu_partition, workload_kind, workload_id, kind)
              (
                  max_over_time(wavegauge_gpu_memory_busy_ratio[3m]) < 0.05
                unless
                  max_over_time(wavegauge_gpu_power_watts[3m]) >= 0.6 * wavegauge_gpu_power_cap_watts
                or
                  increase(wavegauge_gpu_events_total{kind=~"ring_timeout|preemption_failure"}[15m]) > 0
              )
          )
          unless rate(wavegauge_workload_dispatched_packets_total[3m]) > 0
          unless wavegauge_workload_evicted == 1

          # When half of a job's GPUs wait, one alert for the job takes the place of theirs.
          unless on (cluster, job, workload_kind, workload_id) (
            avg by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds > bool 60) >= 0.5
            and count by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds) > 1
            and on (cluster, job, workload_kind, workload_id)
              wavegauge_finding{finding="stalled", workload_kind=~"slurm|pbs|flux|pod|container"}
          )
          or
          max by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds > 180)
          and (
            avg by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds > bool 60) >= 0.5
            and count by (cluster, job, workload_kind, workload_id) (wavegauge_workload_no_progress_seconds) > 1
            and on (cluster, job, workload_kind, workload_id)
              wavegauge_finding{finding="stalled", workload_kind=~"slurm|pbs|flux|pod|container"}
          )
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: |-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} has made no progress for {{ $value | humanizeDuration }}
            {{- if $labels.gpu }} on GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} of {{ $labels.instance }}.
            {{- else }}
              {{- $job := "" }}
              {{- range $name, $text := $labels }}{{ $job = printf "%s%s=%q," $job $name $text }}{{ end }}
              {{- $wait := printf "wavegauge_workload_no_progress_seconds{%s}" $job }}
              {{- $processes := printf "wavegauge_workload_processes{%s}" $job }}
              {{- $others := printf "(max_over_time(%s[30m]) > 0 unless %s > 60)" $processes $wait }}
              {{- range query (printf "count(%s > 60)" $wait) }} on {{ value . }} GPUs.{{ end }}

              {{- /* The first test that a rank passes gives it the number of its state. */}}
              {{- $waves := printf "irate(wavegauge_workload_wave_seconds_total{%s}[5m])" $job }}
              {{- $states := printf "0 * %s unless %s > 0" $others $processes }}
              {{- $states = printf "%s or 1 + 0 * %s and wavegauge_workload_evicted{%s} == 1" $states $others $job }}
              {{- $states = printf "%s or 2 + 0 * %s and irate(wavegauge_workload_dispatched_packets_total{%s}[5m]) > 0" $states $others $job }}
              {{- $states = printf "%s or 3 + 0 * %s and %s == 0" $states $others $waves }}
              {{- $states = printf "%s or 4 + 0 * %s and %s > 0 and %s" $states $others $waves $wait }}
              {{- $states = printf "%s or 5 + 0 * %s" $states $others }}

              {{- range $rank, $odd := query (printf "sort(bottomk(4, %s))" $states) }}
                {{- if $rank }};{{ else }} Not waiting:{{ end }} {{ label "instance" $odd }} GPU {{ label "gpu" $odd }}/{{ label "gpu_partition" $odd }}
                {{- $state := value $odd }}
                {{- if eq $state 0.0 }} (gone){{ else if eq $state 1.0 }} (evicted){{ else if eq $state 2.0 }} (still working)
                {{- else if eq $state 3.0 }} (stuck on the host){{ else if eq $state 4.0 }} (spinning){{ else }} (cannot be seen){{ end }}
              {{- else }} All of its ranks wait.{{ end }}
            {{- end }}
          runbook: docs/alerts.md#wavegaugesuspectedstall
          description: *workloads

      - alert: WavegaugeWorkloadEvicted
        # The driver adds eviction time only when it restores the queues; the gauge shows the rest.
        expr: |
          rate(wavegauge_workload_evicted_seconds_total[5m]) > 0.1
          or
          avg_over_time(wavegauge_workload_evicted[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} is evicted
            {{ $value | humanizePercentage }} of the time from GPU {{ $labels.gpu }}
            partition {{ $labels.gpu_partition }} of {{ $labels.instance }}.
          runbook: docs/alerts.md#wavegaugeworkloadevicted
          description: *workloads

      - alert: WavegaugeIdleHolder
        # Idleness must be seen, in sampled waves or in the whole GPU's load. Missing data is not it.
        expr: |
          (
              wavegauge_workload_vram_bytes > 2^30
            and
              (
                  rate(wavegauge_workload_wave_seconds_total[5m]) == 0
                and ignoring (workload_kind, workload_id)
                  rate(wavegauge_wave_sampled_seconds_total[5m]) > 0.5
              )
            or
              wavegauge_workload_vram_bytes > 2^30
            and ignoring (gpu_partition, workload_kind, workload_id)
              max_over_time(wavegauge_gpu_busy_ratio[5m]) == 0
          )
          unless rate(wavegauge_workload_dispatched_packets_total[5m]) > 0
          unless rate(wavegauge_workload_sdma_seconds_total[5m]) > 0
          unless ignoring (engine) rate(wavegauge_workload_engine_seconds_total[5m]) > 0
          unless wavegauge_workload_backlog_packets > 0
          unless ignoring (gpu_partition, workload_kind, workload_id, state)
            wavegauge_gpu_state{state="active"} == 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} holds
            {{ $value | humanize1024 }}B on GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }}
            of {{ $labels.instance }} and has run nothing for an hour.
          runbook: docs/alerts.md#wavegaugeidleholder
          description: *workloads

  - name: wavegauge-devices
    rules:
      - alert: WavegaugeGpuDown
        expr: wavegauge_gpu_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is resetting, unresponsive or lost.
          runbook: docs/alerts.md#wavegaugegpudown
          description: *workloads

      - alert: WavegaugeGpuMissing
        # A daemon remembers a lost GPU until it restarts; after a reboot only Prometheus does.
        # A few instants cost far less than a day of samples.
        expr: |
          (
               wavegauge_gpu_up offset 15m or wavegauge_gpu_up offset 1h
            or wavegauge_gpu_up offset 6h or wavegauge_gpu_up offset 1d
          )
          unless wavegauge_gpu_up
          and ignoring (gpu) wavegauge_gpus
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} was on {{ $labels.instance }} within the last day and is gone.
          runbook: docs/alerts.md#wavegaugegpumissing
          description: *workloads

      - alert: WavegaugePartitionsMissing
        expr: |
          wavegauge_gpu_partitions_expected - (
              count without (gpu_partition, gpu_id, render_node, scheduler, isolated) (
                wavegauge_partition_info
              )
            or
              0 * wavegauge_gpu_partitions_expected
          )
          and ignoring (finding, subject, level) wavegauge_finding{finding=~"partitions_(missing|limited)"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} lacks {{ $value }} of the partitions
            that its mode implies.
          runbook: docs/alerts.md#wavegaugepartitionsmissing
          description: *workloads

      - alert: WavegaugeGpuReset
        expr: |
          group without (finding, subject, level) (
            last_over_time(wavegauge_finding{finding="gpu_reset"}[2m])
          )
        labels:
          severity: warning
          kind: reset
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} was reset in the last 15 minutes.
          runbook: docs/alerts.md#wavegaugegpureset
          description: *workloads

      - alert: WavegaugeGpuFault
        expr: |
          increase(
            wavegauge_gpu_events_total{kind=~"vm_fault|ring_timeout|preemption_failure|sdma_exhausted"}[15m]
          ) > 0
          or
          increase(wavegauge_node_events_total{kind!="oversubscription"}[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: >-
            The driver logged {{ $labels.kind }}{{ with $labels.gpu }} for GPU {{ . }}{{ end }}
            on {{ $labels.instance }} in the last 15 minutes.
          runbook: docs/alerts.md#wavegaugegpufault
          description: *workloads

      - alert: WavegaugeUncorrectableEcc
        # The counts name the block while they can be read. Their own `severity` label has to go, as
        # alerts use that name.
        expr: |
          group without (severity, finding, subject, level) (
                last_over_time(wavegauge_gpu_ecc_errors_total{severity="uncorrectable"}[5m]) > 0
              and ignoring (block, severity, finding, subject, level)
                last_over_time(wavegauge_finding{finding="ecc_uncorrectable"}[2m])
            or ignoring (block, severity, finding, subject, level)
              last_over_time(wavegauge_finding{finding="ecc_uncorrectable"}[2m])
          )
        labels:
          severity: critical
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} has uncorrectable
            errors{{ with $labels.block }} in block {{ . }}{{ end }}.
          runbook: docs/alerts.md#wavegaugeuncorrectableecc
          description: *workloads

      - alert: WavegaugeGpuThrottled
        # The finding decides. The rest picks the causes to name: beside heat, the power cap is none.
        expr: |
          (
              rate(wavegauge_gpu_throttled_seconds_total[5m]) > 0.25
            or
              avg_over_time(wavegauge_gpu_throttled[5m]) > 0.25
          )
          and ignoring (cause, finding, subject, level)
            last_over_time(wavegauge_finding{finding="throttled"}[2m])
          unless (
            (wavegauge_gpu_throttled{cause="power"} or wavegauge_gpu_throttled_seconds_total{cause="power"})
            unless ignoring (cause, domain)
              avg_over_time(wavegauge_gpu_clock_hertz{domain="graphics"}[5m])
              < 0.5 * wavegauge_gpu_clock_max_hertz
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} is throttled ({{ $labels.cause }})
            {{ $value | humanizePercentage }} of the time.
          runbook: docs/alerts.md#wavegaugegputhrottled
          description: *workloads

      - alert: WavegaugePtlMismatch
        expr: |
          group without (finding, subject, level) (
            last_over_time(wavegauge_finding{finding="ptl_differs"}[2m])
          )
        for: 25m
        labels:
          severity: warning
        annotations:
          summary: >-
            The Peak Tops Limiter of GPU {{ $labels.gpu }} is set unlike that of the other GPUs
            on {{ $labels.instance }}.
          runbook: docs/alerts.md#wavegaugeptlmismatch
          description: *workloads

      - alert: WavegaugePcieLinkNarrow
        expr: |
          wavegauge_gpu_pcie_lanes < wavegauge_gpu_pcie_max_lanes
          and ignoring (finding, subject, level)
            last_over_time(wavegauge_finding{finding="pcie_degraded"}[2m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} is busy on only {{ $value }} PCIe lanes.
          runbook: docs/alerts.md#wavegaugepcielinknarrow
          description: *workloads

      - alert: WavegaugeXgmiLinkDown
        expr: |
          wavegauge_gpu_xgmi_link_up == 0
          and ignoring (link, finding, subject, level) wavegauge_finding{finding="xgmi_link_down"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            XGMI link {{ $labels.link }} of GPU {{ $labels.gpu }} on {{ $labels.instance }} is down.
          runbook: docs/alerts.md#wavegaugexgmilinkdown
          description: *workloads

      - alert: WavegaugeHardwareCritical
        # Every critical finding that has no alert above.
        expr: |
          group without (subject, level) (
            last_over_time(wavegauge_finding{
              subject="hardware", level="critical",
              finding!~"gpu_(lost|removed|unresponsive)|(wake|reset)_failed|ecc_uncorrectable|partitions_missing"
            }[2m])
          )
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: &finding >-
            {{ with $labels.gpu }}GPU {{ . }} on{{ else }}Node{{ end }} {{ $labels.instance }}
            has the finding {{ $labels.finding }}.
          runbook: docs/alerts.md#wavegaugehardwarecritical
          description: *workloads

      - alert: WavegaugeHardwareWarning
        # Every other warning that has no alert above.
        expr: |
          group without (subject, level) (
            last_over_time(wavegauge_finding{
              subject="hardware", level="warning",
              finding!~"gpu_reset|throttled|ptl_differs|xgmi_link_down"
            }[2m])
          )
          unless label_replace(
            wavegauge_gpu_pcie_lanes < wavegauge_gpu_pcie_max_lanes, "finding", "pcie_degraded", "", ""
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: *finding
          runbook: docs/alerts.md#wavegaugehardwarewarning
          description: *workloads

  - name: wavegauge-daemon
    rules:
      - alert: WavegaugeHardwareUnseen
        # A collector that is down has its own alert.
        expr: |
          group without (subject, level) (wavegauge_finding{subject="monitoring", level="critical"})
          unless ignoring (gpu, finding, collector) wavegauge_collector_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: *finding
          runbook: docs/alerts.md#wavegaugehardwareunseen
          description: The hardware cannot be judged, so its alerts cannot fire.

      - alert: WavegaugeCollectorDown
        # A GPU that is down has its own alert.
        expr: wavegauge_collector_up == 0 unless ignoring (collector) wavegauge_gpu_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Collector {{ $labels.collector }} on {{ $labels.instance }} is not
            working{{ with $labels.gpu }} for GPU {{ . }}{{ end }}.
          runbook: docs/alerts.md#wavegaugecollectordown
          description: Its metrics are absent, and the alerts that need them cannot fire.

      - alert: WavegaugeDaemonDown
        # Knows its targets by their job's name, or else by what they once served.
        expr: |
          up{job=~".*wavegauge.*"} == 0
          or
          up == 0 and (
               wavegauge_gpus offset 15m or wavegauge_gpus offset 1h
            or wavegauge_gpus offset 6h or wavegauge_gpus offset 1d
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape wavegauge on {{ $labels.instance }}.
          runbook: docs/alerts.md#wavegaugedaemondown
          description: No other wavegauge alert can fire for this node.
