# The names, units and labels of AMD's device-metrics-exporter. See docs/amd-exporter.md.
# A node is told by job and instance. The first rules gather the labels, and the others need them,
# so all are one group.
groups:
  - name: wavegauge-amd-exporter
    rules:
      # Who was given a partition; or else, who has a process there.
      - record: gpu_partition_workload:wavegauge_amd_holders:info
        expr: |
          group by (job, instance, gpu, gpu_partition, workload_kind, workload_id) (
            wavegauge_workload_allocated
            or on (job, instance, gpu, gpu_partition) wavegauge_workload_processes > 0
          )

      # A series for each of several holders would count the GPU twice, so then none is named.
      - record: gpu_partition:wavegauge_amd_holder:info
        expr: |
          (
            gpu_partition_workload:wavegauge_amd_holders:info
            and on (job, instance, gpu, gpu_partition)
            count without (workload_kind, workload_id) (gpu_partition_workload:wavegauge_amd_holders:info) == 1
          )
          * on (job, instance, workload_kind, workload_id) group_left (user, pod_namespace, pod_name)
          wavegauge_workload_info
          * on (job, instance, workload_kind, workload_id) group_left (queue)
          (wavegauge_workload_job_info or on (job, instance, workload_kind, workload_id) wavegauge_workload_info)
          * on (job, instance, gpu, gpu_partition, workload_kind, workload_id) group_left (container_name)
          (
            wavegauge_container_allocated
            and ignoring (container_name) count without (container_name) (wavegauge_container_allocated) == 1
            or on (job, instance, gpu, gpu_partition, workload_kind, workload_id)
            gpu_partition_workload:wavegauge_amd_holders:info
          )

      - record: gpu_partition:wavegauge_amd_owner_labels:info
        expr: |
          label_replace(label_replace(label_replace(label_replace(
            gpu_partition:wavegauge_amd_holder:info{workload_kind="pod"},
          "namespace", "$1", "pod_namespace", "(.*)"),
          "pod", "$1", "pod_name", "(.*)"),
          "pod_uuid", "$1", "workload_id", "(.*)"),
          "container", "$1", "container_name", "(.*)")
          or
          label_replace(label_replace(label_replace(
            gpu_partition:wavegauge_amd_holder:info{workload_kind=~"slurm|pbs|flux"},
          "job_id", "$1", "workload_id", "(.*)"),
          "job_user", "$1", "user", "(.*)"),
          "job_partition", "$1", "queue", "(.*)")

      # A GPU that has lost its partitions keeps a first one, for its health.
      - record: gpu_partition:wavegauge_amd_cards:info
        expr: |
          (
            max without (gpu_id, render_node, scheduler, isolated) (wavegauge_partition_info)
            or label_replace(wavegauge_gpu_up ^ 0, "gpu_partition", "0", "", "")
          )
          * on (job, instance, gpu)
          group_left (model, index, unique_id, serial, vbios, compute_partition, memory_partition)
          wavegauge_gpu_info{vendor="amd"}
          * on (job, instance, gpu) group_left (part_number)
          (wavegauge_gpu_board_info or on (job, instance, gpu) wavegauge_gpu_info)
          * on (job, instance) group_left (version, kernel)
          (wavegauge_driver_info{driver="amdgpu"} or on (job, instance) wavegauge_gpus ^ 0)

      # Where a label is set twice, the second wins if it matches.
      - record: gpu_partition:wavegauge_amd_labels:info
        expr: |
          max without (model, index, unique_id, serial, vbios, compute_partition, memory_partition,
                       part_number, version, kernel) (
            label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
            label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
            label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
            label_join(label_replace(label_replace(
              gpu_partition:wavegauge_amd_cards:info
              * on (job, instance, gpu, gpu_partition)
              group_left (namespace, pod, pod_uuid, container, job_id, job_user, job_partition)
              (
                gpu_partition:wavegauge_amd_owner_labels:info
                or on (job, instance, gpu, gpu_partition)
                group by (job, instance, gpu, gpu_partition) (gpu_partition:wavegauge_amd_cards:info)
              ),
            "gpu_uuid", "$1", "gpu", "(.*)"),
            "gpu_uuid", "$1", "unique_id", "(.+)"),
            "gpu_uuid", "-", "gpu_uuid", "gpu_partition"),
            "hostname", "$1", "instance", "(.*?)(:[0-9]+)?"),
            "hostname", "$1", "node", "(.+)"),
            "gpu_id", "$1", "index", "(.*)"),
            "gpu_partition_id", "$1", "gpu_partition", "(.*)"),
            "gpu_partition_id", "NA", "compute_partition", ""),
            "serial_number", "$1", "serial", "(.*)"),
            "card_model", "$1", "part_number", "(.*)"),
            "card_series", "$1", "model", "(.*)"),
            "card_vendor", "AMD", "", ""),
            "vbios_version", "$1", "vbios", "(.*)"),
            "driver_version", "$1", "kernel", "(.*)"),
            "driver_version", "$1", "version", "(.+)"),
            "gpu_compute_partition_type", "spx", "compute_partition", "SPX"),
            "gpu_compute_partition_type", "dpx", "compute_partition", "DPX"),
            "gpu_compute_partition_type", "tpx", "compute_partition", "TPX"),
            "gpu_compute_partition_type", "qpx", "compute_partition", "QPX"),
            "gpu_compute_partition_type", "cpx", "compute_partition", "CPX"),
            "gpu_memory_partition_type", "nps$1", "memory_partition", "NPS(.*)")
          )

      # What belongs to the whole GPU stands on its first partition.
      - record: gpu:wavegauge_amd_labels:info
        expr: gpu_partition:wavegauge_amd_labels:info{gpu_partition="0"}

      - record: gpu_nodes_total
        expr: |
          count without (
            gpu, gpu_partition, gpu_partition_id, gpu_uuid,
            gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) (gpu:wavegauge_amd_labels:info)

      # Health, and load in percent.
      - record: gpu_health
        expr: wavegauge_gpu_healthy * on (job, instance, gpu) group_right () gpu_partition:wavegauge_amd_labels:info
      - record: gpu_gfx_activity
        expr: |
          wavegauge_gpu_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_umc_activity
        expr: |
          wavegauge_gpu_memory_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_mma_activity
        expr: |
          wavegauge_gpu_video_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_vcn_activity
        labels: {vcn_index: "0"}
        expr: |
          wavegauge_gpu_video_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_vcn_busy_instantaneous
        labels: {xcc_index: "0"}
        expr: |
          wavegauge_gpu_video_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_jpeg_activity
        labels: {jpeg_index: "0"}
        expr: |
          wavegauge_gpu_jpeg_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_jpeg_busy_instantaneous
        labels: {xcc_index: "0"}
        expr: |
          wavegauge_gpu_jpeg_busy_ratio * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info

      # By XCC for a whole GPU. A partition has the mean of its XCCs, and a GPU without XCCs its load.
      - record: gpu_gfx_busy_instantaneous
        expr: |
          100 * (
            max without (xcc) (label_replace(label_replace(
              wavegauge_gpu_xcc_busy_ratio, "xcc_index", "$1", "xcc", "(.*)"), "gpu_partition", "0", "", ""))
            unless on (job, instance, gpu) wavegauge_partition_info{gpu_partition!="0"}
            or on (job, instance, gpu)
            label_replace(wavegauge_gpu_partition_busy_ratio, "xcc_index", "0", "", "")
            or on (job, instance, gpu)
            label_replace(label_replace(wavegauge_gpu_busy_ratio, "xcc_index", "0", "", ""), "gpu_partition", "0", "", "")
            unless on (job, instance, gpu) wavegauge_partition_info{gpu_partition!="0"}
          )
          * on (job, instance, gpu, gpu_partition) group_left (
            gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu_partition:wavegauge_amd_labels:info
      - record: gpu_process_cu_occupancy
        expr: |
          sum without (workload_kind, workload_id, pid, pasid) (
            label_replace(wavegauge_process_waves_in_flight, "process_id", "$1", "pid", "(.*)")
          ) * 100 / on (job, instance, gpu, gpu_partition) group_left () wavegauge_wave_capacity
          * on (job, instance, gpu, gpu_partition) group_left (
            gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu_partition:wavegauge_amd_labels:info

      # Watts, microjoules and millivolts. The boards add the first two, so a GPU has only one of them.
      - record: gpu_package_power
        expr: |
          (wavegauge_gpu_power_watts and on (job, instance, gpu) wavegauge_gpu_info{architecture=~"gfx9[45].|gfx125."})
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_average_package_power
        expr: |
          (wavegauge_gpu_power_watts unless on (job, instance, gpu) gpu_package_power)
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_power_usage
        expr: |
          wavegauge_gpu_power_watts
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_energy_consumed
        expr: |
          wavegauge_gpu_energy_joules_total * 1e6
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_voltage
        expr: |
          wavegauge_gpu_voltage_volts{rail="soc"} * 1000
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_gfx_voltage
        expr: |
          wavegauge_gpu_voltage_volts{rail="graphics"} * 1000
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_memory_voltage
        expr: |
          wavegauge_gpu_voltage_volts{rail="memory"} * 1000
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info

      # Degrees Celsius.
      - record: gpu_edge_temperature
        expr: |
          wavegauge_gpu_temperature_celsius{sensor="edge"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_junction_temperature
        expr: |
          wavegauge_gpu_temperature_celsius{sensor="junction"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_memory_temperature
        expr: |
          wavegauge_gpu_temperature_celsius{sensor="memory"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_hbm_temperature
        expr: |
          max without (sensor) (
            label_replace(wavegauge_gpu_temperature_celsius{sensor=~"hbm.+"}, "hbm_index", "$1", "sensor", "hbm(.+)")
          )
          * on (job, instance, gpu) group_left (
            gpu_partition, gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu:wavegauge_amd_labels:info

      # The percentage of the time that it was throttled.
      - record: gpu_violation_ppt_residency_percentage
        expr: |
          rate(wavegauge_gpu_throttled_seconds_total{cause="power"}[2m]) * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_violation_socket_thermal_residency_percentage
        expr: |
          rate(wavegauge_gpu_throttled_seconds_total{cause="thermal"}[2m]) * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_violation_hbm_thermal_residency_percentage
        expr: |
          rate(wavegauge_gpu_throttled_seconds_total{cause="memory_thermal"}[2m]) * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_violation_vr_thermal_residency_percentage
        expr: |
          rate(wavegauge_gpu_throttled_seconds_total{cause="vr_thermal"}[2m]) * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_violation_processor_hot_residency_percentage
        expr: |
          rate(wavegauge_gpu_throttled_seconds_total{cause="prochot"}[2m]) * 100
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info

      # Megahertz.
      - record: gpu_clock
        expr: |
          max without (domain) (
            label_replace(label_replace(label_replace(label_replace(
              wavegauge_gpu_clock_hertz{domain!="decoder"} / 1e6,
            "clock_index", "0", "", ""),
            "clock_type", "$1", "domain", "(.*)"),
            "clock_type", "system", "domain", "graphics"),
            "clock_type", "data", "domain", "fabric")
          )
          * on (job, instance, gpu) group_left (
            gpu_partition, gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu:wavegauge_amd_labels:info
      - record: gpu_max_clock
        expr: |
          max without (domain) (
            label_replace(label_replace(label_replace(label_replace(
              wavegauge_gpu_clock_max_hertz{domain!="decoder"} / 1e6,
            "clock_index", "0", "", ""),
            "clock_type", "$1", "domain", "(.*)"),
            "clock_type", "system", "domain", "graphics"),
            "clock_type", "data", "domain", "fabric")
          )
          * on (job, instance, gpu) group_left (
            gpu_partition, gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu:wavegauge_amd_labels:info

      # Mebibytes. VRAM is by partition, and the other pools are of the whole GPU.
      - record: gpu_total_vram
        expr: |
          wavegauge_partition_memory_size_bytes / 2 ^ 20
          * on (job, instance, gpu, gpu_partition) group_right () gpu_partition:wavegauge_amd_labels:info
      - record: gpu_used_vram
        expr: |
          wavegauge_partition_memory_used_bytes / 2 ^ 20
          * on (job, instance, gpu, gpu_partition) group_right () gpu_partition:wavegauge_amd_labels:info
      - record: gpu_free_vram
        expr: clamp_min(gpu_total_vram - gpu_used_vram, 0)
      - record: gpu_total_visible_vram
        expr: |
          wavegauge_gpu_memory_size_bytes{pool="visible_vram"} / 2 ^ 20
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_used_visible_vram
        expr: |
          wavegauge_gpu_memory_used_bytes{pool="visible_vram"} / 2 ^ 20
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_free_visible_vram
        expr: gpu_total_visible_vram - gpu_used_visible_vram
      - record: gpu_total_gtt
        expr: |
          wavegauge_gpu_memory_size_bytes{pool="gtt"} / 2 ^ 20
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_used_gtt
        expr: |
          wavegauge_gpu_memory_used_bytes{pool="gtt"} / 2 ^ 20
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_free_gtt
        expr: gpu_total_gtt - gpu_used_gtt

      # Links: GB/s, GT/s, counts and kibibytes.
      - record: gpu_vram_max_bandwidth
        expr: |
          wavegauge_gpu_memory_max_bandwidth_bytes_per_second / 1e9
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_speed
        expr: |
          wavegauge_gpu_pcie_transfers_per_second / 1e9
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_max_speed
        expr: |
          wavegauge_gpu_pcie_max_transfers_per_second / 1e9
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_replay_count
        expr: |
          wavegauge_gpu_pcie_errors_total{kind="replay"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_replay_rollover_count
        expr: |
          wavegauge_gpu_pcie_errors_total{kind="replay_rollover"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_recovery_count
        expr: |
          wavegauge_gpu_pcie_errors_total{kind="recovery"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_nack_sent_count
        expr: |
          wavegauge_gpu_pcie_errors_total{kind="nak_sent"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: pcie_nack_received_count
        expr: |
          wavegauge_gpu_pcie_errors_total{kind="nak_received"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_xgmi_link_rx
        expr: |
          max without (link, direction) (
            label_replace(wavegauge_gpu_xgmi_bytes_total{direction="read"}, "link_index", "$1", "link", "(.*)")
          ) / 1024
          * on (job, instance, gpu) group_left (
            gpu_partition, gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu:wavegauge_amd_labels:info
      - record: gpu_xgmi_link_tx
        expr: |
          max without (link, direction) (
            label_replace(wavegauge_gpu_xgmi_bytes_total{direction="write"}, "link_index", "$1", "link", "(.*)")
          ) / 1024
          * on (job, instance, gpu) group_left (
            gpu_partition, gpu_partition_id, gpu_uuid,
            hostname, gpu_id, serial_number, card_model, card_series, card_vendor, vbios_version,
            driver_version, gpu_compute_partition_type, gpu_memory_partition_type,
            namespace, pod, pod_uuid, container, job_id, job_user, job_partition
          ) gpu:wavegauge_amd_labels:info

      # Errors that are correctable, in all and by block.
      - record: gpu_ecc_correct_total
        expr: |
          sum without (block) (wavegauge_gpu_ecc_errors_total{severity="correctable"})
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_athub
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="athub"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_bif
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="pcie_bif"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_df
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="df"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_fuse
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="fuse"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_gfx
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="gfx"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_hdp
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="hdp"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_ih
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="ih"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_jpeg
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="jpeg"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_mca
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="mca"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_mmhub
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="mmhub"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_mp0
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="mp0"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_mp1
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="mp1"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_mpio
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="mpio"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_sdma
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="sdma"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_sem
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="sem"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_smn
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="smn"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_umc
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="umc"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_vcn
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="vcn"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_correct_xgmi_wafl
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="correctable", block="xgmi_wafl"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info

      # Errors that are uncorrectable, in all and by block.
      - record: gpu_ecc_uncorrect_total
        expr: |
          sum without (block) (wavegauge_gpu_ecc_errors_total{severity="uncorrectable"})
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_athub
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="athub"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_bif
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="pcie_bif"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_df
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="df"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_fuse
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="fuse"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_gfx
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="gfx"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_hdp
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="hdp"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_ih
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="ih"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_jpeg
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="jpeg"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_mca
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="mca"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_mmhub
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="mmhub"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_mp0
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="mp0"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_mp1
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="mp1"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_mpio
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="mpio"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_sdma
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="sdma"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_sem
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="sem"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_smn
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="smn"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_umc
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="umc"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_vcn
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="vcn"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_uncorrect_xgmi_wafl
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="uncorrectable", block="xgmi_wafl"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info

      # Errors that are deferred, in all and by block.
      - record: gpu_ecc_deferred_total
        expr: |
          sum without (block) (wavegauge_gpu_ecc_errors_total{severity="deferred"})
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_athub
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="athub"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_bif
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="pcie_bif"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_df
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="df"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_fuse
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="fuse"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_gfx
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="gfx"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_hdp
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="hdp"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_ih
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="ih"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_jpeg
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="jpeg"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_mca
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="mca"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_mmhub
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="mmhub"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_mp0
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="mp0"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_mp1
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="mp1"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_mpio
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="mpio"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_sdma
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="sdma"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_sem
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="sem"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_smn
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="smn"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_umc
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="umc"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_vcn
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="vcn"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
      - record: gpu_ecc_deferred_xgmi_wafl
        expr: |
          wavegauge_gpu_ecc_errors_total{severity="deferred", block="xgmi_wafl"}
          * on (job, instance, gpu) group_right () gpu:wavegauge_amd_labels:info
