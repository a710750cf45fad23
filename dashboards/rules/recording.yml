# These series are for views of a whole fleet, which need no finer step than a minute.
groups:
  - name: wavegauge-nodes
    interval: 1m
    rules:
      - record: instance:wavegauge_gpus:count
        expr: count without (gpu) (wavegauge_gpu_up)

      - record: instance:wavegauge_gpus_down:count
        expr: sum without (gpu) (1 - wavegauge_gpu_up)

      - record: instance:wavegauge_partitions_oversubscribed:count
        expr: sum without (gpu, gpu_partition) (max without (cause) (wavegauge_oversubscribed))

      - record: instance:wavegauge_compute_queues:sum
        expr: sum without (gpu, gpu_partition, type) (wavegauge_queues{type="compute"})

      - record: instance:wavegauge_compute_queue_slots:sum
        expr: sum without (gpu, gpu_partition, type) (wavegauge_queue_slots{type="compute"})

      # Sums hide one crowded partition among idle ones; this does not.
      - record: instance:wavegauge_compute_queues_per_slot:max
        expr: |
          max without (gpu, gpu_partition, type) (
            wavegauge_queues{type="compute"} / wavegauge_queue_slots
          )

      # Only partitions whose waves were sampled count, above the line and below it.
      - record: instance:wavegauge_waves_per_capacity:ratio_rate5m
        expr: |
          sum without (gpu, gpu_partition) (rate(wavegauge_wave_seconds_total[5m]))
          /
          (
            sum without (gpu, gpu_partition) (
              rate(wavegauge_wave_sampled_seconds_total[5m]) * wavegauge_wave_capacity
            ) > 0
          )

      - record: instance:wavegauge_evicted_seconds:rate5m
        expr: sum without (gpu, gpu_partition) (rate(wavegauge_evicted_seconds_total[5m]))

      - record: instance:wavegauge_gpu_busy_ratio:avg
        expr: avg without (gpu) (wavegauge_gpu_busy_ratio)

      - record: instance:wavegauge_vram_used_bytes:sum
        expr: sum without (gpu, pool) (wavegauge_gpu_memory_used_bytes{pool="vram"})

      - record: instance:wavegauge_vram_size_bytes:sum
        expr: sum without (gpu, pool) (wavegauge_gpu_memory_size_bytes{pool="vram"})

      - record: instance:wavegauge_gpu_power_watts:sum
        expr: sum without (gpu) (wavegauge_gpu_power_watts)

      - record: instance:wavegauge_gpu_temperature_celsius:max
        expr: max without (gpu, sensor) (wavegauge_gpu_temperature_celsius)

      - record: instance:wavegauge_collectors_down:count
        expr: sum without (gpu, collector) (1 - wavegauge_collector_up)

  - name: wavegauge-node-workloads
    interval: 1m
    rules:
      - record: instance_workload:wavegauge_compute_queues:sum
        expr: sum without (gpu, gpu_partition, type) (wavegauge_workload_queues{type="compute"})

      - record: instance_workload:wavegauge_waves:rate5m
        expr: sum without (gpu, gpu_partition) (rate(wavegauge_workload_wave_seconds_total[5m]))

      - record: instance_workload:wavegauge_vram_bytes:sum
        expr: sum without (gpu, gpu_partition) (wavegauge_workload_vram_bytes)

      - record: instance_workload:wavegauge_no_progress_seconds:max
        expr: max without (gpu, gpu_partition) (wavegauge_workload_no_progress_seconds)

  - name: wavegauge-owners
    interval: 1m
    rules:
      - record: instance_workload:wavegauge_owner:info
        expr: |
          group without (pod_name) (
              wavegauge_workload_info
            * ignoring (user, pod_namespace, pod_name, job_name, account, queue, array_id) group_left (account)
              wavegauge_workload_job_info
            or ignoring (account)
              wavegauge_workload_info
          )

      # A partition counts as its part of a GPU. A Gaudi has none, and counts whole.
      - record: instance_owner:wavegauge_allocated_gpus:rate5m
        expr: |
          sum without (gpu, gpu_partition, workload_kind, workload_id) (
            (
                rate(wavegauge_workload_allocated_seconds_total[5m])
              / ignoring (gpu_partition, workload_kind, workload_id) group_left ()
                count without (gpu_partition, gpu_id, render_node, scheduler, isolated) (wavegauge_partition_info)
              or
                rate(wavegauge_workload_allocated_seconds_total[5m])
            )
            * ignoring (gpu, gpu_partition, user, account, pod_namespace) group_left (user, account, pod_namespace)
              instance_workload:wavegauge_owner:info
          )

      - record: instance_owner:wavegauge_idle_gpus:rate5m
        expr: |
          sum without (gpu, gpu_partition, workload_kind, workload_id) (
            (
                rate(wavegauge_workload_idle_seconds_total[5m])
              / ignoring (gpu_partition, workload_kind, workload_id) group_left ()
                count without (gpu_partition, gpu_id, render_node, scheduler, isolated) (wavegauge_partition_info)
              or
                rate(wavegauge_workload_idle_seconds_total[5m])
            )
            * ignoring (gpu, gpu_partition, user, account, pod_namespace) group_left (user, account, pod_namespace)
              instance_workload:wavegauge_owner:info
          )

  - name: wavegauge-fleet
    interval: 2m
    rules:
      # Begin of the generated rules. Edit dashboards/generator/nodes.js instead.
      - record: instance_gpu:wavegauge_sick:info
        expr: |
          group by (cluster, instance, gpu, finding, subject, level) (wavegauge_finding{subject!="workload", level!="info"})

      - record: instance:wavegauge_silent:info
        expr: |
          group by (cluster, instance) (
            (
              up{job=~".*wavegauge.*"} == 0
              or up == 0 and (
                wavegauge_gpus offset 15m or wavegauge_gpus offset 1h or wavegauge_gpus offset 6h or wavegauge_gpus offset 1d
              )
              or last_over_time(wavegauge_gpus[1h])
            )
            unless on (cluster, instance) wavegauge_gpus
          )

      - record: model:wavegauge_gpus_by_property:count
        expr: |
          count by (cluster, model, property, value) (
            group by (cluster, job, instance, gpu, property, value) (
              label_replace(
                label_replace(wavegauge_gpu_info{vbios!=""}, "value", "$1", "vbios", "(.*)"),
                "property", "vbios", "", ""
              )
              or
              label_replace(
                label_replace(wavegauge_gpu_info{compute_partition!=""}, "value", "$1", "compute_partition", "(.*)"),
                "property", "compute_partition", "", ""
              )
              or
              label_replace(
                label_replace(wavegauge_gpu_info{memory_partition!=""}, "value", "$1", "memory_partition", "(.*)"),
                "property", "memory_partition", "", ""
              )
              or
              label_replace(
                wavegauge_gpu_info{vendor="amd"}
                * on (cluster, job, instance) group_left (value) group by (cluster, job, instance, value) (
                  label_replace(
                    label_replace(wavegauge_driver_info{driver="amdgpu"}, "value", "$1", "version", "(.*)"),
                    "value", "in-tree", "value", ""
                  )
                ),
                "property", "driver", "", ""
              )
              or
              label_replace(
                wavegauge_gpu_info{vendor="amd"}
                * on (cluster, job, instance) group_left (value) group by (cluster, job, instance, value) (
                  label_replace(wavegauge_driver_info{driver="amdgpu", kernel!=""}, "value", "$1", "kernel", "(.*)")
                ),
                "property", "kernel", "", ""
              )
              or
              label_replace(
                count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_power_cap_watts),
                "property", "power_cap_watts", "", ""
              )
              or
              label_replace(
                count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_pcie_lanes unless on (cluster, job, instance, gpu) wavegauge_gpu_info{architecture=~"gfx1..."}),
                "property", "pcie_lanes", "", ""
              )
              or
              label_replace(
                count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_pcie_max_transfers_per_second),
                "property", "pcie_max_transfers_per_second", "", ""
              )
              or
              label_replace(
                count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_xgmi_lanes),
                "property", "xgmi_lanes", "", ""
              )
              or
              label_replace(
                label_replace(wavegauge_gpu_firmware_info, "value", "$1", "version", "(.*)"),
                "property", "${1}_firmware", "component", "(.*)"
              )
            )
            * on (cluster, job, instance, gpu) group_left (model) group by (cluster, job, instance, gpu, model) (wavegauge_gpu_info)
          )

      - record: instance_gpu:wavegauge_unlike:info
        expr: |
          group by (cluster, model, property, instance, gpu, value, usual) (
            (
              group by (cluster, job, instance, gpu, property, value) (
                label_replace(
                  label_replace(wavegauge_gpu_info{vbios!=""}, "value", "$1", "vbios", "(.*)"),
                  "property", "vbios", "", ""
                )
                or
                label_replace(
                  label_replace(wavegauge_gpu_info{compute_partition!=""}, "value", "$1", "compute_partition", "(.*)"),
                  "property", "compute_partition", "", ""
                )
                or
                label_replace(
                  label_replace(wavegauge_gpu_info{memory_partition!=""}, "value", "$1", "memory_partition", "(.*)"),
                  "property", "memory_partition", "", ""
                )
                or
                label_replace(
                  wavegauge_gpu_info{vendor="amd"}
                  * on (cluster, job, instance) group_left (value) group by (cluster, job, instance, value) (
                    label_replace(
                      label_replace(wavegauge_driver_info{driver="amdgpu"}, "value", "$1", "version", "(.*)"),
                      "value", "in-tree", "value", ""
                    )
                  ),
                  "property", "driver", "", ""
                )
                or
                label_replace(
                  wavegauge_gpu_info{vendor="amd"}
                  * on (cluster, job, instance) group_left (value) group by (cluster, job, instance, value) (
                    label_replace(wavegauge_driver_info{driver="amdgpu", kernel!=""}, "value", "$1", "kernel", "(.*)")
                  ),
                  "property", "kernel", "", ""
                )
                or
                label_replace(
                  count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_power_cap_watts),
                  "property", "power_cap_watts", "", ""
                )
                or
                label_replace(
                  count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_pcie_lanes unless on (cluster, job, instance, gpu) wavegauge_gpu_info{architecture=~"gfx1..."}),
                  "property", "pcie_lanes", "", ""
                )
                or
                label_replace(
                  count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_pcie_max_transfers_per_second),
                  "property", "pcie_max_transfers_per_second", "", ""
                )
                or
                label_replace(
                  count_values by (cluster, job, instance, gpu) ("value", wavegauge_gpu_xgmi_lanes),
                  "property", "xgmi_lanes", "", ""
                )
                or
                label_replace(
                  label_replace(wavegauge_gpu_firmware_info, "value", "$1", "version", "(.*)"),
                  "property", "${1}_firmware", "component", "(.*)"
                )
              )
              * on (cluster, job, instance, gpu) group_left (model) group by (cluster, job, instance, gpu, model) (wavegauge_gpu_info)
            )
            * on (cluster, model, property, value) group_left (usual)
            (
              model:wavegauge_gpus_by_property:count
              < on (cluster, model, property) group_left (usual) label_replace(
                topk by (cluster, model, property) (1, model:wavegauge_gpus_by_property:count),
                "usual", "$1", "value", "(.*)"
              )
            )
          )

      # End of the generated rules.
