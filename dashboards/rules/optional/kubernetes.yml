# Usage by namespace, pod and container, for autoscalers and OpenCost. See docs/kubelet.md.
# A node is told by job and instance. The target's own namespace, pod and container are replaced.
groups:
  - name: wavegauge-kubernetes
    rules:
      # A pod holds a partition if it was given it, or has a process there.
      - record: gpu_pod:wavegauge_held:info
        expr: |
          max without (container, pod_namespace, pod_name) (
            label_replace(label_replace(
              (wavegauge_workload_allocated or (wavegauge_workload_processes > 0) ^ 0)
              * on (job, instance, workload_kind, workload_id) group_left (pod_namespace, pod_name)
              wavegauge_workload_info{workload_kind="pod", pod_name!=""},
            "namespace", "$1", "pod_namespace", "(.*)"),
            "pod", "$1", "pod_name", "(.*)")
          )

      - record: gpu_container:wavegauge_held:info
        expr: |
          max without (container_name, pid, step, task, pod_namespace, pod_name) (
            label_replace(
              (wavegauge_container_allocated or wavegauge_process_task_info{container_name!=""})
              * on (job, instance, gpu, gpu_partition, workload_id) group_left (namespace, pod)
              gpu_pod:wavegauge_held:info,
            "container", "$1", "container_name", "(.*)")
          )

      # A GPU's load stands for its partition's only if it has no other.
      - record: gpu_partition:wavegauge_busy:ratio
        expr: |
          wavegauge_gpu_partition_busy_ratio
          or
          label_replace(
            wavegauge_gpu_busy_ratio unless on (job, instance, gpu) wavegauge_partition_info{gpu_partition!="0"},
          "gpu_partition", "0", "", "")

      # OpenCost knows GPU usage by NVIDIA's name alone.
      - record: DCGM_FI_PROF_GR_ENGINE_ACTIVE
        expr: |
          label_replace(
            gpu_container:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition) group_left () gpu_partition:wavegauge_busy:ratio,
          "uid", "$1", "workload_id", "(.*)")

      - record: namespace_pod:wavegauge_partitions:count
        expr: count without (gpu, gpu_partition, workload_kind, workload_id) (gpu_pod:wavegauge_held:info)

      - record: namespace_pod:wavegauge_busy_ratio:avg
        expr: |
          avg without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_pod:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition) group_left () gpu_partition:wavegauge_busy:ratio
          )

      - record: namespace_pod:wavegauge_waves_per_capacity:ratio_rate2m
        expr: |
          avg without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_pod:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id) group_left ()
            rate(wavegauge_workload_wave_seconds_total{workload_kind="pod"}[2m])
            / on (job, instance, gpu, gpu_partition) group_left () wavegauge_wave_capacity
          )

      - record: namespace_pod:wavegauge_vram_bytes:sum
        expr: |
          sum without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_pod:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id) group_left ()
            wavegauge_workload_vram_bytes{workload_kind="pod"}
          )

      - record: namespace_pod:wavegauge_backlog_packets:sum
        expr: |
          sum without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_pod:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id) group_left ()
            wavegauge_workload_backlog_packets{workload_kind="pod"}
          )

      - record: namespace_pod_container:wavegauge_partitions:count
        expr: count without (gpu, gpu_partition, workload_kind, workload_id) (gpu_container:wavegauge_held:info)

      - record: namespace_pod_container:wavegauge_busy_ratio:avg
        expr: |
          avg without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_container:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition) group_left () gpu_partition:wavegauge_busy:ratio
          )

      # Where a container is its pod's only one on a partition, the pod's figure is its own. That
      # exists without a process, and beyond the limit on processes' series.
      - record: namespace_pod_container:wavegauge_vram_bytes:sum
        expr: |
          sum without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_container:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id) group_left ()
            wavegauge_workload_vram_bytes{workload_kind="pod"}
            and ignoring (container) count without (container) (gpu_container:wavegauge_held:info) == 1
            or
            gpu_container:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id, container) group_left ()
            sum by (job, instance, gpu, gpu_partition, workload_id, container) (
              wavegauge_process_vram_bytes
              * on (job, instance, gpu, gpu_partition, pid) group_left (container)
              label_replace(wavegauge_process_task_info, "container", "$1", "container_name", "(.*)")
            )
          )

      - record: namespace_pod_container:wavegauge_backlog_packets:sum
        expr: |
          sum without (gpu, gpu_partition, workload_kind, workload_id) (
            gpu_container:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id) group_left ()
            wavegauge_workload_backlog_packets{workload_kind="pod"}
            and ignoring (container) count without (container) (gpu_container:wavegauge_held:info) == 1
            or
            gpu_container:wavegauge_held:info
            * on (job, instance, gpu, gpu_partition, workload_id, container) group_left ()
            sum by (job, instance, gpu, gpu_partition, workload_id, container) (
              wavegauge_process_backlog_packets
              * on (job, instance, gpu, gpu_partition, pid) group_left (container)
              label_replace(wavegauge_process_task_info, "container", "$1", "container_name", "(.*)")
            )
          )

      # A partition that its pods share counts once.
      - record: namespace:wavegauge_partitions:count
        expr: |
          count by (namespace) (
            group by (namespace, job, instance, gpu, gpu_partition) (gpu_pod:wavegauge_held:info)
          )

      - record: namespace:wavegauge_busy_ratio:avg
        expr: |
          avg by (namespace) (
            group by (namespace, job, instance, gpu, gpu_partition) (gpu_pod:wavegauge_held:info)
            * on (job, instance, gpu, gpu_partition) group_left () gpu_partition:wavegauge_busy:ratio
          )

      - record: namespace:wavegauge_vram_bytes:sum
        expr: sum by (namespace) (namespace_pod:wavegauge_vram_bytes:sum)

      - record: namespace:wavegauge_backlog_packets:sum
        expr: sum by (namespace) (namespace_pod:wavegauge_backlog_packets:sum)
