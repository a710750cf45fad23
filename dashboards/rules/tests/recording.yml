# Cases for the recording rules.
rule_files: [../recording.yml]
evaluation_interval: 1m

tests:
  - name: two GPUs, with waves sampled half of the time on one and never on the other
    interval: 1m
    input_series:
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x10
      - series: wavegauge_gpu_up{instance="n1",gpu="0000:26:00.0"}
        values: 0+0x10
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="queues"}
        values: 1+0x10
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:26:00.0",gpu_partition="0",cause="queues"}
        values: 0+0x10
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:05:00.0",gpu_partition="0",cause="processes"}
        values: 1+0x10
      - series: wavegauge_oversubscribed{instance="n1",gpu="0000:26:00.0",gpu_partition="0",cause="processes"}
        values: 0+0x10
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 30+0x10
      - series: wavegauge_queues{instance="n1",gpu="0000:26:00.0",gpu_partition="0",type="compute"}
        values: 6+0x10
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="compute"}
        values: 24+0x10
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:26:00.0",gpu_partition="0",type="compute"}
        values: 24+0x10
      - series: wavegauge_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="sdma"}
        values: 8+0x10
      - series: wavegauge_queue_slots{instance="n1",gpu="0000:05:00.0",gpu_partition="0",type="sdma"}
        values: 2+0x10
      - series: wavegauge_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+15000x10
      - series: wavegauge_wave_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="0"}
        values: 0+0x10
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+30x10
      - series: wavegauge_wave_sampled_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="0"}
        values: 0+0x10
      - series: wavegauge_wave_capacity{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 1000+0x10
      - series: wavegauge_wave_capacity{instance="n1",gpu="0000:26:00.0",gpu_partition="0"}
        values: 1000+0x10
      - series: wavegauge_evicted_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0"}
        values: 0+15x10
      - series: wavegauge_evicted_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="0"}
        values: 0+30x10
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:05:00.0"}
        values: 1+0x10
      - series: wavegauge_gpu_busy_ratio{instance="n1",gpu="0000:26:00.0"}
        values: 0.5+0x10
      - series: wavegauge_gpu_memory_used_bytes{instance="n1",gpu="0000:05:00.0",pool="vram"}
        values: 100+0x10
      - series: wavegauge_gpu_memory_used_bytes{instance="n1",gpu="0000:26:00.0",pool="vram"}
        values: 50+0x10
      - series: wavegauge_gpu_memory_used_bytes{instance="n1",gpu="0000:05:00.0",pool="gtt"}
        values: 7+0x10
      - series: wavegauge_gpu_memory_size_bytes{instance="n1",gpu="0000:05:00.0",pool="vram"}
        values: 200+0x10
      - series: wavegauge_gpu_memory_size_bytes{instance="n1",gpu="0000:26:00.0",pool="vram"}
        values: 200+0x10
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:05:00.0"}
        values: 700+0x10
      - series: wavegauge_gpu_power_watts{instance="n1",gpu="0000:26:00.0"}
        values: 150+0x10
      - series: wavegauge_gpu_temperature_celsius{instance="n1",gpu="0000:05:00.0",sensor="junction"}
        values: 88+0x10
      - series: wavegauge_gpu_temperature_celsius{instance="n1",gpu="0000:26:00.0",sensor="junction"}
        values: 41+0x10
      - series: wavegauge_collector_up{instance="n1",gpu="0000:05:00.0",collector="hqd"}
        values: 1+0x10
      - series: wavegauge_collector_up{instance="n1",gpu="0000:26:00.0",collector="hqd"}
        values: 0+0x10
      - series: wavegauge_collector_up{instance="n1",collector="events"}
        values: 0+0x10
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 30+0x10
      - series: wavegauge_workload_queues{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242",type="compute"}
        values: 2+0x10
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+600x10
      - series: wavegauge_workload_wave_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 0+120x10
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 90+0x10
      - series: wavegauge_workload_vram_bytes{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 40+0x10
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 3+0x10
      - series: wavegauge_workload_no_progress_seconds{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="4242"}
        values: 9+0x10
    promql_expr_test:
      - expr: instance:wavegauge_gpus:count
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_gpus:count{instance="n1"}
            value: 2
      - expr: instance:wavegauge_gpus_down:count
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_gpus_down:count{instance="n1"}
            value: 1
      - expr: instance:wavegauge_partitions_oversubscribed:count
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_partitions_oversubscribed:count{instance="n1"}
            value: 1
      - expr: instance:wavegauge_compute_queues:sum
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_compute_queues:sum{instance="n1"}
            value: 36
      - expr: instance:wavegauge_compute_queue_slots:sum
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_compute_queue_slots:sum{instance="n1"}
            value: 48
      - expr: instance:wavegauge_compute_queues_per_slot:max
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_compute_queues_per_slot:max{instance="n1"}
            value: 1.25
      - expr: round(instance:wavegauge_waves_per_capacity:ratio_rate5m, 0.001)
        eval_time: 10m
        exp_samples:
          - labels: '{instance="n1"}'
            value: 0.5
      - expr: instance:wavegauge_evicted_seconds:rate5m
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_evicted_seconds:rate5m{instance="n1"}
            value: 0.75
      - expr: instance:wavegauge_gpu_busy_ratio:avg
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_gpu_busy_ratio:avg{instance="n1"}
            value: 0.75
      - expr: instance:wavegauge_vram_used_bytes:sum
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_vram_used_bytes:sum{instance="n1"}
            value: 150
      - expr: instance:wavegauge_vram_size_bytes:sum
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_vram_size_bytes:sum{instance="n1"}
            value: 400
      - expr: instance:wavegauge_gpu_power_watts:sum
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_gpu_power_watts:sum{instance="n1"}
            value: 850
      - expr: instance:wavegauge_gpu_temperature_celsius:max
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_gpu_temperature_celsius:max{instance="n1"}
            value: 88
      - expr: instance:wavegauge_collectors_down:count
        eval_time: 10m
        exp_samples:
          - labels: instance:wavegauge_collectors_down:count{instance="n1"}
            value: 2
      - expr: instance_workload:wavegauge_compute_queues:sum
        eval_time: 10m
        exp_samples:
          - labels: instance_workload:wavegauge_compute_queues:sum{instance="n1",workload_kind="slurm",workload_id="4242"}
            value: 32
      - expr: instance_workload:wavegauge_waves:rate5m
        eval_time: 10m
        exp_samples:
          - labels: instance_workload:wavegauge_waves:rate5m{instance="n1",workload_kind="slurm",workload_id="4242"}
            value: 12
      - expr: instance_workload:wavegauge_vram_bytes:sum
        eval_time: 10m
        exp_samples:
          - labels: instance_workload:wavegauge_vram_bytes:sum{instance="n1",workload_kind="slurm",workload_id="4242"}
            value: 130
      - expr: instance_workload:wavegauge_no_progress_seconds:max
        eval_time: 10m
        exp_samples:
          - labels: instance_workload:wavegauge_no_progress_seconds:max{instance="n1",workload_kind="slurm",workload_id="4242"}
            value: 9

  - name: idle and allocated GPUs by owner, where a partition is a part of a GPU
    interval: 1m
    input_series:
      - series: wavegauge_partition_info{instance="n1",gpu="0000:05:00.0",gpu_partition="0",gpu_id="117",render_node="renderD128",scheduler="hws",isolated="false"}
        values: 1+0x10
      - series: wavegauge_partition_info{instance="n1",gpu="0000:26:00.0",gpu_partition="0",gpu_id="304",render_node="renderD136",scheduler="hws",isolated="false"}
        values: 1+0x10
      - series: wavegauge_partition_info{instance="n1",gpu="0000:26:00.0",gpu_partition="1",gpu_id="491",render_node="renderD137",scheduler="hws",isolated="false"}
        values: 1+0x10
      - series: wavegauge_workload_allocated_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="1"}
        values: 0+60x10
      - series: wavegauge_workload_idle_seconds_total{instance="n1",gpu="0000:05:00.0",gpu_partition="0",workload_kind="slurm",workload_id="1"}
        values: 0+60x10
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="1",user="ada"}
        values: 1+0x10
      - series: wavegauge_workload_job_info{instance="n1",workload_kind="slurm",workload_id="1",job_name="j1",account="vision",queue="gpu"}
        values: 1+0x10
      - series: wavegauge_workload_allocated_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="2"}
        values: 0+60x10
      - series: wavegauge_workload_idle_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="0",workload_kind="slurm",workload_id="2"}
        values: 0+30x10
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="2",user="ada"}
        values: 1+0x10
      - series: wavegauge_workload_job_info{instance="n1",workload_kind="slurm",workload_id="2",job_name="j2",account="vision",queue="gpu"}
        values: 1+0x10
      - series: wavegauge_workload_allocated_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="1",workload_kind="pod",workload_id="a"}
        values: 0+60x10
      - series: wavegauge_workload_idle_seconds_total{instance="n1",gpu="0000:26:00.0",gpu_partition="1",workload_kind="pod",workload_id="a"}
        values: 0+15x10
      - series: wavegauge_workload_info{instance="n1",workload_kind="pod",workload_id="a",pod_namespace="ml",pod_name="serve-0"}
        values: 1+0x10
      - series: wavegauge_workload_allocated_seconds_total{instance="n1",gpu="0000:33:00.0",gpu_partition="0",workload_kind="slurm",workload_id="3"}
        values: 0+60x10
      - series: wavegauge_workload_idle_seconds_total{instance="n1",gpu="0000:33:00.0",gpu_partition="0",workload_kind="slurm",workload_id="3"}
        values: 0+0x10
      - series: wavegauge_workload_info{instance="n1",workload_kind="slurm",workload_id="3",user="ada"}
        values: 1+0x10
      - series: wavegauge_workload_job_info{instance="n1",workload_kind="slurm",workload_id="3",job_name="j3",account="vision",queue="gpu"}
        values: 1+0x10
    promql_expr_test:
      - expr: instance_owner:wavegauge_allocated_gpus:rate5m
        eval_time: 10m
        exp_samples:
          - {labels: 'instance_owner:wavegauge_allocated_gpus:rate5m{instance="n1",user="ada",account="vision"}', value: 2.5}
          - {labels: 'instance_owner:wavegauge_allocated_gpus:rate5m{instance="n1",pod_namespace="ml"}', value: 0.5}
      - expr: instance_owner:wavegauge_idle_gpus:rate5m
        eval_time: 10m
        exp_samples:
          - {labels: 'instance_owner:wavegauge_idle_gpus:rate5m{instance="n1",user="ada",account="vision"}', value: 1.25}
          - {labels: 'instance_owner:wavegauge_idle_gpus:rate5m{instance="n1",pod_namespace="ml"}', value: 0.125}
      - expr: count by (account) (instance_workload:wavegauge_owner:info)
        eval_time: 10m
        exp_samples:
          - {labels: '{account="vision"}', value: 3}
          - {labels: '{}', value: 1}
