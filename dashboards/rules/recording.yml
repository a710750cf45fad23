# One series a node, or a node and workload, for views of a whole fleet. They keep all target labels.
groups:
  - name: wavegauge-nodes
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
    rules:
      - record: instance_workload:wavegauge_compute_queues:sum
        expr: sum without (gpu, gpu_partition, type) (wavegauge_workload_queues{type="compute"})

      - record: instance_workload:wavegauge_waves:rate5m
        expr: sum without (gpu, gpu_partition) (rate(wavegauge_workload_wave_seconds_total[5m]))

      - record: instance_workload:wavegauge_vram_bytes:sum
        expr: sum without (gpu, gpu_partition) (wavegauge_workload_vram_bytes)

      - record: instance_workload:wavegauge_no_progress_seconds:max
        expr: max without (gpu, gpu_partition) (wavegauge_workload_no_progress_seconds)
