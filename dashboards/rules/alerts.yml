# Alerts for wavegauge, and the recorded series that they need. docs/alerts.md has a runbook for each.
#
# The daemon decides what is wrong, and the alerts select its findings and states: see
# docs/findings.md. last_over_time() carries a finding across a failed scrape, so that its alert does
# not end and page again.
#
# An alert about a node or a GPU keeps all target labels. A job spans nodes, so of the target labels
# it is known only by `cluster` and `job`.
#
# A group whose alerts all wait for minutes is evaluated once a minute.
groups:
  - name: wavegauge-scheduler
    interval: 1m
    rules:
      # The counter has the exact time, which scrapes of the gauge can miss. The gauge has the cause.
      - record: partition:wavegauge_often_oversubscribed:ratio_rate5m
        expr: rate(wavegauge_oversubscribed_seconds_total[5m]) > 1 / 3

      - record: partition_cause:wavegauge_often_oversubscribed:info
        expr: |
          max_over_time(wavegauge_oversubscribed{cause!="unknown"}[5m]) == 1
          and ignoring (cause) partition:wavegauge_often_oversubscribed:ratio_rate5m
          or ignoring (cause)
          label_replace(partition:wavegauge_often_oversubscribed:ratio_rate5m ^ 0, "cause", "unknown", "", "")

      - alert: WavegaugeQueuesOversubscribed
        expr: partition_cause:wavegauge_often_oversubscribed:info{cause="queues"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            has more compute queues than hardware slots.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugequeuesoversubscribed
          # The workloads are text and not labels, so that a change of tenants does not page again.
          description: &by_queues >-
            {{ range $place, $it := query (printf `sort_desc(topk(3,
            sum by (workload_kind, workload_id) (max_over_time(wavegauge_workload_queues{
            cluster=%[1]q, job=%[2]q, instance=%[3]q, gpu=%q, gpu_partition=%q, type=%q}[5m]) > 0)
            * on (workload_kind, workload_id) group_left (user, pod_namespace, pod_name)
            wavegauge_workload_info{cluster=%[1]q, job=%[2]q, instance=%[3]q}))`
            $labels.cluster $labels.job $labels.instance $labels.gpu $labels.gpu_partition (or $labels.type "compute"))
            }}{{ if $place }}; {{ else }}Workloads: {{ end }}{{ .Labels.workload_kind }} {{ .Labels.workload_id }}
            ({{ if .Labels.pod_name }}{{ .Labels.pod_namespace }}/{{ .Labels.pod_name }}{{ else }}user {{ .Labels.user }}{{ end }}),
            {{ or $labels.type "compute" }} queues: {{ .Value }}{{ else }}No workload is known there.{{ end }}

      - alert: WavegaugeProcessesOversubscribed
        expr: partition_cause:wavegauge_often_oversubscribed:info{cause="processes"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            has more processes than it can map at once.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeprocessesoversubscribed
          description: &by_processes >-
            {{ range $place, $it := query (printf `sort_desc(topk(3,
            sum by (workload_kind, workload_id) (max_over_time(wavegauge_workload_processes{
            cluster=%[1]q, job=%[2]q, instance=%[3]q, gpu=~%q, gpu_partition=~%q}[5m]) > 0)
            * on (workload_kind, workload_id) group_left (user, pod_namespace, pod_name)
            wavegauge_workload_info{cluster=%[1]q, job=%[2]q, instance=%[3]q}))`
            $labels.cluster $labels.job $labels.instance (or $labels.gpu ".*") (or $labels.gpu_partition ".*"))
            }}{{ if $place }}; {{ else }}Workloads: {{ end }}{{ .Labels.workload_kind }} {{ .Labels.workload_id }}
            ({{ if .Labels.pod_name }}{{ .Labels.pod_namespace }}/{{ .Labels.pod_name }}{{ else }}user {{ .Labels.user }}{{ end }}),
            processes: {{ .Value }}{{ else }}No workload is known there.{{ end }}

      - alert: WavegaugeProcessesConflict
        # This also covers episodes that all fell between the scrapes, whose cause is unknown.
        expr: partition_cause:wavegauge_often_oversubscribed:info{cause!~"queues|processes"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            is time-sliced {{ if eq $labels.cause "unknown" }}for a cause that was not seen
            {{- else }}because its processes conflict over {{ $labels.cause | toUpper }}{{ end }}.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeprocessesconflict
          description: *by_queues

      - alert: WavegaugeQueueSlotsNearlyFull
        expr: 0.85 < wavegauge_queues{type="compute"} / wavegauge_queue_slots{type="compute"} <= 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            uses {{ $value | humanizePercentage }} of its compute queue slots.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugequeueslotsnearlyfull
          description: *by_queues

      - alert: WavegaugeSdmaSlotsExhausted
        # The finding decides. The comparison only picks the type to name.
        expr: |
          wavegauge_queues{type!="compute"} >= wavegauge_queue_slots{type!="compute"}
          and ignoring (type, finding, subject, level) wavegauge_finding{finding="sdma_exhausted"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} on {{ $labels.instance }}
            has no free {{ $labels.type }} slot, so the next copy queue will be refused.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugesdmaslotsexhausted
          description: *by_queues

      - alert: WavegaugeRingNearlyFull
        # A full ring that moves is only a job that is bound by the GPU. A stall has its own alert.
        expr: |
          wavegauge_hqd_backlog_max_ratio > 0.9
          and ignoring (workload_kind, workload_id, state) wavegauge_workload_state{state="waiting"}
        for: 5m
        labels:
          severity: info
        annotations:
          summary: >-
            A command ring of GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }}
            on {{ $labels.instance }} stays {{ $value | humanizePercentage }} full.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeringnearlyfull
          description: *by_queues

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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugedebugschedulingpolicy
          description: *by_processes

  - name: wavegauge-hangs
    # Prometheus's default of a minute would double the time from a hang to its page.
    interval: 15s
    rules:
      # Begin of the generated rules. Edit dashboards/generator/jobs.js and rules.js instead.
      - record: pod:wavegauge_job:info
        expr: |
          group by (workload_id, pod_name, job_kind, job_id) (
            label_replace(label_replace(label_replace(label_join((
              group by (cluster, namespace, owner_name, owner_kind, pod, uid) (
                last_over_time(kube_pod_owner{owner_kind=~"PyTorchJob|RayCluster", owner_is_controller="true"}[5m])
              )
              or on (uid)
              label_replace(
                group by (cluster, namespace, owner_name, owner_kind, pod, uid) (last_over_time(kube_pod_owner{owner_kind=~"Job", owner_is_controller="true"}[5m])),
                "job_name", "$1", "owner_name", "(.*)"
              )
              * on (cluster, namespace, job_name) group_left (owner_kind, owner_name)
              group by (cluster, namespace, owner_name, owner_kind, job_name) (last_over_time(kube_job_owner{owner_kind=~"JobSet", owner_is_controller="true"}[5m]))
              or on (uid)
              group by (cluster, namespace, owner_name, owner_kind, pod, uid) (last_over_time(kube_pod_owner{owner_kind=~"Job", owner_is_controller="true"}[5m]))
              and label_replace(
                group by (cluster, namespace, owner_name, owner_kind, pod, uid) (
                  last_over_time(kube_pod_owner{pod=~"(.+)-[0-9]+-[a-z0-9]{5}", owner_kind=~"Job", owner_is_controller="true"}[5m])
                ),
                "owner_name", "$1", "pod", "(.+)-[0-9]+-[a-z0-9]{5}"
              )
              or on (uid)
              label_replace(
                group by (cluster, namespace, owner_name, owner_kind, pod, uid) (last_over_time(kube_pod_owner{owner_kind=~"StatefulSet", owner_is_controller="true"}[5m]))
                and on (cluster, namespace, owner_name) label_replace(
                  group by (cluster, namespace, owner_name, owner_kind, pod, uid) (last_over_time(kube_pod_owner{owner_kind=~"StatefulSet", owner_is_controller="true"}[5m])),
                  "owner_name", "$1", "pod", "(.*)"
                )
                or on (uid)
                label_replace(
                  group by (cluster, namespace, owner_name, owner_kind, pod, uid) (last_over_time(kube_pod_owner{owner_kind=~"StatefulSet", owner_is_controller="true"}[5m])),
                  "owner_name", "$1", "pod", "(.*)"
                )
                and on (cluster, namespace, owner_name) group by (cluster, namespace, owner_name, owner_kind, pod, uid) (last_over_time(kube_pod_owner{owner_kind=~"StatefulSet", owner_is_controller="true"}[5m])),
                "owner_kind", "LeaderWorkerSet", "", ""
              )
            ),
            "job_id", "/", "namespace", "owner_name"),
            "workload_id", "$1", "uid", "(.*)"),
            "pod_name", "$1", "pod", "(.*)"),
            "job_kind", "$1", "owner_kind", "(.*)")
          )

      - record: rank:wavegauge_has_process:bool
        expr: |
          max by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id, job_kind, job_id, pod_name) (
            (
              last_over_time(wavegauge_workload_processes[90s]) > 0
              or 0 * (max_over_time(wavegauge_workload_processes[5m]) > 0)
            )
            * on (workload_kind, workload_id) group_left (job_kind, job_id, pod_name)
            (
              label_replace(
                pod:wavegauge_job:info
                and on (job_kind, job_id) (
                  pod:wavegauge_job:info
                  and on (workload_id) last_over_time(wavegauge_workload_state{state="stalled", workload_kind=~"slurm|pbs|flux|spur|pod|container"}[90s])
                ),
                "workload_kind", "pod", "", ""
              )
              or on (workload_kind, workload_id)
              label_replace(
                label_replace(
                  group by (workload_kind, workload_id) (
                    last_over_time(wavegauge_workload_state{state="stalled", workload_kind=~"slurm|pbs|flux|spur|pod|container"}[90s])
                  ),
                  "job_kind", "$1", "workload_kind", "(.*)"
                ),
                "job_id", "$1", "workload_id", "(.*)"
              )
            )
          ) > bool 0
          # A rank that has gone is remembered for as long as its job is stalled.
          or on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id)
          0 * rank:wavegauge_has_process:bool and on (cluster, job, job_kind, job_id) (
            rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
              last_over_time(wavegauge_workload_state{state="stalled", workload_kind=~"slurm|pbs|flux|spur|pod|container"}[90s])
            )
          )

      - record: rank:wavegauge_number:max
        expr: |
          max by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            last_over_time(wavegauge_workload_rank[5m]) and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) rank:wavegauge_has_process:bool
          )
          or rank:wavegauge_number:max and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) rank:wavegauge_has_process:bool

      - record: rank:wavegauge_busy_on_gpu:info
        expr: |
          rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_state{state=~"working|waiting"} unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_finding{finding="seems_stalled"}
          )

      - record: rank:wavegauge_busy_on_host:info
        expr: |
          rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_state{state="idle"}
            and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_workload_host_state{state=~"running|io|throttled|blocked"}
            unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) last_over_time(wavegauge_finding{finding="host_stuck"}[2m])
          )

      - record: rank:wavegauge_stalled_backlog:max
        expr: |
          (
            rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_state{state="stalled"} or wavegauge_finding{finding="seems_stalled"})
          )
          * on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) group_left () max by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_backlog_packets and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_state{state="stalled"} or wavegauge_finding{finding="seems_stalled"})
          )

      - record: rank:wavegauge_stalled_waves_per_capacity:ratio
        expr: |
          (
            rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_state{state="stalled"} or wavegauge_finding{finding="seems_stalled"})
          )
          * on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) group_left () max by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_waves_in_flight and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_state{state="stalled"} or wavegauge_finding{finding="seems_stalled"})
          )
          / on (cluster, job, instance, gpu, gpu_partition) group_left () max by (cluster, job, instance, gpu, gpu_partition) (wavegauge_wave_capacity)

      - record: rank:wavegauge_idle_unseen:info
        expr: |
          rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_state{state="idle"} and on (cluster, job, instance, gpu) wavegauge_finding{finding="hangs_unseen"}
            unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_workload_host_state{state=~"stopped|blocked|io|throttled"}
          )

      - record: rank:wavegauge_idle_lately:info
        expr: |
          rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (last_over_time(wavegauge_workload_state{state="idle"}[1m]))

      - record: rank:wavegauge_in_long_kernel:info
        expr: |
          rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_state{state="waiting"}
            unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_workload_no_progress_seconds < 30
          )

      - record: job:wavegauge_stalled_ranks:count
        expr: |
          count by (cluster, job, job_kind, job_id) (
            rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_state{state="stalled"} or wavegauge_finding{finding="seems_stalled"})
          )
          >= count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) / 2
          unless (
            count by (cluster, job, job_kind, job_id) (
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (last_over_time(wavegauge_workload_host_state{state=~"stopped"}[90s]))
            )
            / count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) >= 1
          )

      - record: job:wavegauge_hung_ranks:count
        expr: |
          job:wavegauge_stalled_ranks:count and (
            count by (cluster, job, job_kind, job_id) (
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                irate(wavegauge_workload_state_seconds_total{state="stalled"}[3m]) > 0.8 < 1.2
                and wavegauge_workload_state{state="stalled"}
              )
              and rank:wavegauge_has_process:bool{job_kind!~"pod|container"}
            )
            / count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) >= 1
            or
            count by (cluster, job, job_kind, job_id) (
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                wavegauge_workload_state_seconds_total{state="stalled"}
                - wavegauge_workload_state_seconds_total{state="stalled"} offset 10m > 595
                and wavegauge_workload_state{state="stalled"}
              )
              or
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                wavegauge_workload_state_seconds_total{state="stalled"}
                - wavegauge_workload_state_seconds_total{state="stalled"} offset 5m > 295
                and wavegauge_workload_state{state="stalled"}
              )
              unless on (cluster, job, job_kind, job_id) (
                rank:wavegauge_busy_on_gpu:info
                or
                rank:wavegauge_busy_on_host:info
              )
              or
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                irate(wavegauge_workload_state_seconds_total{state="stalled"}[3m]) > 0.8 < 1.2
                and wavegauge_workload_state{state="stalled"}
              )
              and on (cluster, job, job_kind, job_id) (
                rank:wavegauge_has_process:bool == 1 and on (cluster, job, instance, gpu) (
                  wavegauge_finding{subject="hardware", level="critical"}
                  unless wavegauge_finding{subject="hardware", level="critical"} offset 5m
                  or
                  wavegauge_finding{finding="gpu_reset"}
                  unless wavegauge_finding{finding="gpu_reset"} offset 5m
                )
                or
                rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                  wavegauge_finding{finding="host_stuck"} and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_workload_host_state{state=~"stopped|blocked"}
                )
              )
            )
            / count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) >= 0.5
            # A job stays hung through a restart of a daemon, whose seconds then start anew.
            or last_over_time(job:wavegauge_hung_ranks:count[2m])
          )

      - record: rank:wavegauge_odd:priority
        expr: |
          (
            9 * label_replace(1 + (rank:wavegauge_has_process:bool == 0), "kind", "gone", "", "")
            or ignoring (kind)
            8 * label_replace(
              rank:wavegauge_has_process:bool == 1 and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_workload_state{state="idle"}
              unless (
                rank:wavegauge_busy_on_host:info
                or
                rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_host_state{state=~"sleeping"})
                and on (cluster, job, job_kind, job_id) (rank:wavegauge_busy_on_host:info)
                or
                rank:wavegauge_idle_unseen:info
              )
              or
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                wavegauge_finding{finding="host_stuck"} and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) wavegauge_workload_host_state{state=~"stopped|blocked"}
              ),
              "kind", "stuck_on_host", "", ""
            )
            or ignoring (kind)
            7 * label_replace(
              rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (wavegauge_workload_state{state="evicted"}),
              "kind", "evicted", "", ""
            )
            or ignoring (kind)
            6 * label_replace(
              (rank:wavegauge_stalled_backlog:max == 0) ^ 0
              and on (cluster, job, job_kind, job_id) (
                count by (cluster, job, job_kind, job_id) (rank:wavegauge_stalled_backlog:max > 4)
                / count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) >= 0.5
              )
              or
              (rank:wavegauge_stalled_waves_per_capacity:ratio > 0.1) ^ 0
              and on (cluster, job, job_kind, job_id) (
                count by (cluster, job, job_kind, job_id) (rank:wavegauge_stalled_waves_per_capacity:ratio <= 0.1)
                / count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) >= 0.5
              ),
              "kind", "spinning", "", ""
            )
            or ignoring (kind)
            5 * label_replace(
              (rank:wavegauge_stalled_waves_per_capacity:ratio == 0) ^ 0
              and on (cluster, job, job_kind, job_id) (
                count by (cluster, job, job_kind, job_id) (rank:wavegauge_stalled_waves_per_capacity:ratio > 0)
                / count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool == 1) >= 0.5
              )
              unless on (cluster, job, instance, gpu, gpu_partition) wavegauge_finding{finding="oversubscribed"},
              "kind", "no_waves", "", ""
            )
            or ignoring (kind)
            4 * label_replace(
              rank:wavegauge_busy_on_host:info unless rank:wavegauge_idle_unseen:info,
              "kind", "busy_on_host", "", ""
            )
            or ignoring (kind)
            3 * label_replace(
              rank:wavegauge_busy_on_gpu:info
              unless rank:wavegauge_in_long_kernel:info
              unless (
                rank:wavegauge_idle_lately:info
                and on (cluster, job, job_kind, job_id) (rank:wavegauge_busy_on_host:info)
              )
              unless on (cluster, job, instance, gpu) wavegauge_finding{subject="hardware", level="critical"}
              unless on (cluster, job, instance, gpu, gpu_partition) (
                wavegauge_finding{finding="oversubscribed"} and on (cluster, job, instance, gpu) wavegauge_finding{finding="hangs_unseen"}
              )
              unless (
                rank:wavegauge_has_process:bool == 1 and on (cluster, job, instance, gpu) wavegauge_finding{finding="hangs_unseen"}
                unless on (cluster, job, job_kind, job_id) (
                  rank:wavegauge_has_process:bool and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                    wavegauge_workload_state{state="stalled"} offset 90s or wavegauge_finding{finding="seems_stalled"} offset 90s
                  )
                )
              ),
              "kind", "working", "", ""
            )
            or ignoring (kind)
            2 * label_replace(
              rank:wavegauge_in_long_kernel:info
              unless on (cluster, job, instance, gpu) wavegauge_finding{subject="hardware", level="critical"},
              "kind", "waiting", "", ""
            )
            or ignoring (kind)
            1 * label_replace(
              rank:wavegauge_has_process:bool == 1 unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
                wavegauge_workload_state{state="idle"} or wavegauge_workload_state{state="stalled"} or wavegauge_finding{finding="seems_stalled"}
              )
              unless (
                rank:wavegauge_idle_lately:info
                and on (cluster, job, job_kind, job_id) (rank:wavegauge_busy_on_host:info)
              )
              or
              rank:wavegauge_idle_unseen:info,
              "kind", "unseen", "", ""
            )
          )
          * on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) group_left (rank) (
            count_values by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) ("rank", rank:wavegauge_number:max)
            # A number is left out if another node has it too, as under Slurm before 23.11.1.
            unless on (cluster, job, workload_kind, workload_id, rank) count by (cluster, job, workload_kind, workload_id, rank) (
              group by (cluster, job, workload_kind, workload_id, rank, instance) (
                count_values by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) ("rank", rank:wavegauge_number:max)
              )
            ) > 1
            or on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) group by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (rank:wavegauge_has_process:bool)
          )
          * on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) group_left (state) (
            topk by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (1, wavegauge_workload_host_state and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) rank:wavegauge_has_process:bool)
            or on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) group by (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (rank:wavegauge_has_process:bool)
          )
          and on (cluster, job, job_kind, job_id) job:wavegauge_stalled_ranks:count

      - record: rank:wavegauge_stalled_alone:info
        expr: |
          group without (state) (
            wavegauge_workload_state_seconds_total{state="stalled"}
            - wavegauge_workload_state_seconds_total{state="stalled"} offset 5m > 295
            and wavegauge_workload_state{state="stalled"}
            unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
              rank:wavegauge_has_process:bool
              and on (cluster, job, job_kind, job_id) job:wavegauge_stalled_ranks:count
              unless (
                rank:wavegauge_has_process:bool
                and on (cluster, job, job_kind, job_id) (count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool) == 1)
              )
            )
            unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) last_over_time(wavegauge_workload_host_state{state=~"stopped"}[90s])
            # vmalert shows a recorded series only rounds later, so a job gets a minute to become known.
            unless (wavegauge_workload_state{state="stalled", workload_kind=~"slurm|pbs|flux|spur|pod|container"} unless on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) rank:wavegauge_has_process:bool offset 1m)
            or
            wavegauge_workload_state{state="stalled"}
            and on (cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id) (
              rank:wavegauge_has_process:bool
              and on (cluster, job, job_kind, job_id) (count by (cluster, job, job_kind, job_id) (rank:wavegauge_has_process:bool) == 1)
              and on (cluster, job, job_kind, job_id) job:wavegauge_hung_ranks:count
            )
          )

      # End of the generated rules.

      - alert: WavegaugeSuspectedStall
        # A hung job of several ranks has one alert. Any other stalled rank has its own.
        expr: |
          max by (cluster, job, workload_kind, workload_id) (
            label_replace(label_replace(
              last_over_time(job:wavegauge_hung_ranks:count[2m])
              and count by (cluster, job, job_kind, job_id) (last_over_time(rank:wavegauge_has_process:bool[2m])) > 1,
            "workload_kind", "$1", "job_kind", "(.*)"),
            "workload_id", "$1", "job_id", "(.*)")
          )
          or last_over_time(rank:wavegauge_stalled_alone:info[2m])
        labels:
          severity: warning
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} is stalled on
            {{ if $labels.gpu }}GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} of {{ $labels.instance }}
            {{- else }}{{ $value }} of its GPUs{{ end }}.{{ range query (printf
            `sort_desc(topk(4, rank:wavegauge_odd:priority{cluster=%q, job=%q, job_kind=%q, job_id=%q}))`
            $labels.cluster $labels.job $labels.workload_kind $labels.workload_id) }}
            Odd rank: {{ with .Labels.pod_name }}pod {{ . }} on {{ end }}{{ .Labels.instance }}
            GPU {{ .Labels.gpu }}/{{ .Labels.gpu_partition }}{{ with .Labels.rank }}, rank {{ . }}{{ end }}
            ({{ .Labels.kind }}{{ with .Labels.state }}, {{ . }}{{ end }}).{{ end }}
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugesuspectedstall
          description: &owner >-
            {{ range query (printf
            `topk(1, wavegauge_workload_info{cluster=%q, job=%q, instance=~%q, workload_kind=%q, workload_id=%q})`
            $labels.cluster $labels.job (or $labels.instance ".*") $labels.workload_kind $labels.workload_id)
            }}Workloads: {{ .Labels.workload_kind }} {{ .Labels.workload_id }}
            ({{ if .Labels.pod_name }}{{ .Labels.pod_namespace }}/{{ .Labels.pod_name }}{{ else }}user {{ .Labels.user }}{{ end }})
            {{- else }}Workloads: {{ $labels.workload_kind }} {{ $labels.workload_id }}{{ end }}

  - name: wavegauge-workloads
    interval: 1m
    rules:
      - alert: WavegaugeWorkloadEvicted
        expr: |
          sum without (state) (rate(wavegauge_workload_state_seconds_total{state="evicted"}[5m]))
          and ignoring (finding, subject, level) last_over_time(wavegauge_finding{finding="evicted"}[2m])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} is evicted
            {{ $value | humanizePercentage }} of the time from GPU {{ $labels.gpu }}
            partition {{ $labels.gpu_partition }} of {{ $labels.instance }}.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeworkloadevicted
          description: *owner

      - alert: WavegaugeIdleHolder
        # Any work ends the finding for a minute, which last_over_time() would hide.
        expr: group without (finding, subject, level) (wavegauge_finding{finding="idle_holder"})
        for: 1h
        labels:
          severity: info
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} holds memory on GPU {{ $labels.gpu }}
            partition {{ $labels.gpu_partition }} of {{ $labels.instance }} and has run nothing for an hour.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeidleholder
          description: *owner

      - alert: WavegaugeWorkloadTrespassing
        expr: |
          group without (finding, subject, level) (
            last_over_time(wavegauge_finding{finding="trespassing"}[2m])
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} uses GPU {{ $labels.gpu }}
            partition {{ $labels.gpu_partition }} of {{ $labels.instance }}, which it was not given.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeworkloadtrespassing
          description: *owner

      - alert: WavegaugeWorkloadOutlivedJob
        expr: |
          group without (finding, subject, level) (
            last_over_time(wavegauge_finding{finding="outlived_job"}[2m])
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Workload {{ $labels.workload_kind }} {{ $labels.workload_id }} has ended, but still has a process
            on GPU {{ $labels.gpu }} partition {{ $labels.gpu_partition }} of {{ $labels.instance }}.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeworkloadoutlivedjob
          description: *owner

  - name: wavegauge-devices
    rules:
      - alert: WavegaugeGpuDown
        expr: wavegauge_gpu_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is resetting, unresponsive or lost.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpudown
          description: *by_processes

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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpumissing
          description: *by_processes

      - alert: WavegaugePartitionsMissing
        expr: |
          group without (finding, subject, level) (
            last_over_time(wavegauge_finding{finding="partitions_missing"}[2m])
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} has fewer partitions than
            its mode implies.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugepartitionsmissing
          description: *by_processes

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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpureset
          description: *by_processes

      # A block stays named for as long as the finding lasts, even if its count cannot be read or
      # starts anew. An alert whose labels changed would page again. Alerts use `severity` themselves.
      - record: gpu_block:wavegauge_uncorrectable_errors:info
        expr: |
          group without (severity, finding, subject, level) (
              (
                wavegauge_gpu_ecc_errors_total{severity="uncorrectable"} > 0
                or gpu_block:wavegauge_uncorrectable_errors:info{block!=""}
              )
              and ignoring (block, severity, finding, subject, level)
                last_over_time(wavegauge_finding{finding="ecc_uncorrectable"}[2m])
            or ignoring (block, severity, finding, subject, level)
              last_over_time(wavegauge_finding{finding="ecc_uncorrectable"}[2m])
          )

      - alert: WavegaugeUncorrectableEcc
        expr: gpu_block:wavegauge_uncorrectable_errors:info
        labels:
          severity: critical
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} has uncorrectable
            errors{{ with $labels.block }} in block {{ . }}{{ end }}.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeuncorrectableecc
          description: *by_processes

  - name: wavegauge-lasting-faults
    interval: 1m
    rules:
      - alert: WavegaugeGpuFault
        expr: |
          increase(
            wavegauge_gpu_events_total{kind=~"vm_fault|ring_timeout|preemption_failure|sdma_exhausted|iommu_fault"}[15m]
          ) > 0
          or
          increase(wavegauge_node_events_total{kind!="oversubscription"}[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: >-
            The driver logged {{ $labels.kind }}{{ with $labels.gpu }} for GPU {{ . }}{{ end }}
            on {{ $labels.instance }} in the last 15 minutes.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegpufault
          description: *by_processes

      - alert: WavegaugeGpuThrottled
        # The finding decides. The gauge picks the causes to name, and the power cap only if it is alone.
        expr: |
          (
            max_over_time(wavegauge_gpu_throttled{cause!="power"}[5m]) == 1
            or ignoring (cause) max_over_time(wavegauge_gpu_throttled{cause="power"}[5m]) == 1
          )
          and ignoring (cause, finding, subject, level)
            last_over_time(wavegauge_finding{finding="throttled"}[2m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} on {{ $labels.instance }} is throttled ({{ $labels.cause }}).
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugegputhrottled
          description: *by_processes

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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugeptlmismatch
          description: *by_processes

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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugepcielinknarrow
          description: *by_processes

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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugexgmilinkdown
          description: *by_processes

      - alert: WavegaugeHardwareCritical
        # Every critical finding that has no alert above.
        expr: |
          group without (subject, level) (
            last_over_time(wavegauge_finding{
              subject="hardware", level="critical",
              finding!~"gpu_(lost|removed|unresponsive|halted)|firmware_dead|(wake|reset)_failed|gpu_unbound|ecc_uncorrectable|partitions_missing|repeat_failure"
            }[2m])
            # Only if it names a GPU does this one take it down, for WavegaugeGpuDown.
            unless last_over_time(wavegauge_finding{finding="pcie_failed", gpu!=""}[2m])
          )
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: &finding >-
            {{ with $labels.gpu }}GPU {{ . }} on{{ else }}Node{{ end }} {{ $labels.instance }}
            has the finding {{ $labels.finding }}.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwarecritical
          description: *by_processes

      - alert: WavegaugeHardwareWarning
        # Every other warning that has no alert above.
        expr: |
          group without (subject, level) (
            last_over_time(wavegauge_finding{
              subject="hardware", level="warning",
              finding!~"gpu_reset|throttled|ptl_differs|xgmi_link_down|repeated_resets"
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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwarewarning
          description: *by_processes

  - name: wavegauge-boards
    interval: 1m
    rules:
      # A node without a disk forgets its faults at each boot, so Prometheus keeps them. The series is
      # 1 while a board has a fault of its own, and 0 once when it is well and the daemon has no
      # record of it. A GPU that is merely absent, or that fails with its neighbours, is not at fault.
      - record: board:wavegauge_fault:bool
        expr: |
          group without (finding, subject) (
            (
              wavegauge_finding{
                subject="hardware", level="critical", gpu!="",
                finding!~"gpu_(removed|unbound)|partitions_missing|repeat_failure"
              }
              or wavegauge_finding{finding="gpu_reset"}
            )
            unless ignoring (gpu)
              count without (gpu) (wavegauge_finding{subject="hardware", finding!="ecc_uncorrectable"}) > 1
          )
          * on (cluster, job, instance, gpu) group_left (serial, unique_id)
            (wavegauge_gpu_info or on (cluster, job, instance, gpu) wavegauge_gpu_info offset 15m)
          or
          0 * (last_over_time(board:wavegauge_fault:bool[30d]) == 1)
          and on (cluster, job, instance, gpu) wavegauge_gpu_healthy == 1
          unless on (cluster, job, instance, gpu) wavegauge_gpu_incidents > 0

      # A board that has been replaced takes its faults with it.
      - record: board:wavegauge_faults:count30d
        expr: |
          resets(board:wavegauge_fault:bool[30d]) + last_over_time(board:wavegauge_fault:bool[30d])
          and on (cluster, job, instance, gpu, serial, unique_id)
            (wavegauge_gpu_info or on (cluster, job, instance, gpu) wavegauge_gpu_info offset 15m)

      - alert: WavegaugeRepeatFailure
        expr: |
          group without (finding, subject, level, serial, unique_id) (
            last_over_time(wavegauge_finding{finding="repeat_failure"}[2m])
            or board:wavegauge_faults:count30d{level="critical"} >= 2
          )
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} has failed again within 30 days.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatfailure
          description: *by_processes

      - alert: WavegaugeRepeatedResets
        expr: |
          group without (finding, subject, level, serial, unique_id) (
            last_over_time(wavegauge_finding{finding="repeated_resets"}[2m])
            or board:wavegauge_faults:count30d{level="warning"} >= 3
          )
        labels:
          severity: warning
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} has been reset repeatedly within 30 days.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugerepeatedresets
          description: *by_processes

  - name: wavegauge-daemon
    interval: 1m
    rules:
      - record: collector:wavegauge_down:info
        expr: wavegauge_collector_up == bool 0 == 1

      - alert: WavegaugeHardwareUnseen
        # A collector that is down has its own alert.
        expr: |
          group without (subject, level) (wavegauge_finding{subject="monitoring", level="critical"})
          unless ignoring (gpu, finding, collector) collector:wavegauge_down:info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: *finding
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugehardwareunseen
          description: The hardware cannot be judged, so its alerts cannot fire.

      - alert: WavegaugeCollectorDown
        # A GPU that is down has its own alert.
        expr: collector:wavegauge_down:info unless ignoring (collector) wavegauge_gpu_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Collector {{ $labels.collector }} on {{ $labels.instance }} is not
            working{{ with $labels.gpu }} for GPU {{ . }}{{ end }}.
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugecollectordown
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
          runbook: file:///usr/share/doc/wavegauge/docs/alerts.md#wavegaugedaemondown
          description: No other wavegauge alert can fire for this node.
