openapi: 3.0.3
info:
  title: wavegauge
  version: "1"
  license: {name: MIT}
  description: |
    GPU telemetry of one node. Every key of an object below is always present, and is null when its
    value is unknown. Later versions may add keys and label values.

    A key is a metric's name without `wavegauge_` and without the object's own prefix (`gpu_`,
    `process_`, `workload_`, `collector_`). It has that metric's unit and meaning: see metrics.md.
    Every path also answers HEAD.
servers:
  - url: /
security:
  - {}
  - password: []

paths:
  /api/v1/gpus:
    get:
      operationId: listGpus
      summary: GPUs, with their partitions, budgets and collectors
      parameters: &filter
        - $ref: "#/components/parameters/GpuFilter"
        - $ref: "#/components/parameters/WorkloadFilter"
        - $ref: "#/components/parameters/KeyFilter"
      responses:
        "200":
          description: The GPUs. A node without one has an empty list.
          content:
            application/json:
              schema:
                type: object
                properties:
                  gpus: {type: array, items: {$ref: "#/components/schemas/Gpu"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/gpus/{gpu}:
    get:
      operationId: getGpu
      summary: One GPU
      parameters:
        - {name: gpu, in: path, required: true, schema: {$ref: "#/components/schemas/Address"}}
      responses:
        "200":
          description: The GPU.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Gpu"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/processes:
    get:
      operationId: listProcesses
      summary: Each process, on each partition where it has a queue or memory
      parameters: *filter
      responses:
        "200":
          description: All of them, whatever the series limit.
          content:
            application/json:
              schema:
                type: object
                properties:
                  processes: {type: array, items: {$ref: "#/components/schemas/Process"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/workloads:
    get:
      operationId: listWorkloads
      summary: Each job, pod, container, unit or user, on each partition
      parameters: *filter
      responses:
        "200":
          description: Those beyond the series limit are summed as the kind `other`.
          content:
            application/json:
              schema:
                type: object
                properties:
                  workloads: {type: array, items: {$ref: "#/components/schemas/Workload"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/jobs:
    get:
      operationId: listJobs
      summary: The report of each running or recently ended workload
      parameters: *filter
      responses:
        "200":
          description: Those that run, and then the latest to close first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Report"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/jobs/{kind}/{id}:
    get:
      operationId: getJob
      summary: The latest report of one workload
      parameters:
        - {name: kind, in: path, required: true, schema: {type: string}}
        - {name: id, in: path, required: true, description: Its id or array id., schema: {type: string}}
      responses:
        "200":
          description: What `wavegauge job ID --format=json` prints.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/boards:
    get:
      operationId: listBoards
      summary: Each board that the node has had, with its incidents
      parameters:
        - {name: gpu, in: query, description: "An address, a serial number or a unique id.", schema: {type: string}}
      responses: &boards
        "200":
          description: What `wavegauge history --format=json` prints.
          content:
            application/json:
              schema:
                type: object
                properties:
                  boards: {type: array, items: {$ref: "#/components/schemas/Board"}}
                  store_problem: {type: string, nullable: true, description: Why a restart may lose something.}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/boards/{board}:
    post:
      operationId: clearBoard
      summary: Clear a board, as root on the local socket
      parameters:
        - {name: board, in: path, required: true, schema: {type: string}}
      responses: *boards

  /api/v1/queues:
    get:
      operationId: listQueues
      summary: The hardware slots that have a compute queue mapped
      parameters: *filter
      responses:
        "200":
          description: Empty where the hqd collector does not run.
          content:
            application/json:
              schema:
                type: object
                properties:
                  queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/history:
    get:
      operationId: listHistory
      summary: Five minutes of waves and compute queues
      parameters: *filter
      responses:
        "200":
          description: One entry for each partition.
          content:
            application/json:
              schema:
                type: object
                properties:
                  history: {type: array, items: {$ref: "#/components/schemas/History"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/findings:
    get:
      operationId: listFindings
      summary: The node's verdict, and what is wrong or cannot be seen
      parameters: *filter
      responses:
        "200":
          description: Worst first. A filter narrows only the list, and hides no blindness.
          content:
            application/json:
              schema:
                type: object
                properties:
                  verdict: {$ref: "#/components/schemas/Verdict"}
                  gpus_present: {$ref: "#/components/schemas/Count"}
                  judged_gpus:
                    type: array
                    description: The GPUs whose findings are complete, be they well or sick.
                    items: {$ref: "#/components/schemas/Address"}
                  unjudged_gpus:
                    type: array
                    description: The rest. A source is unread, or a critical finding is pending.
                    items: {$ref: "#/components/schemas/Address"}
                  findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/events:
    get:
      operationId: listEvents
      summary: Recent resets, faults, findings and changes of the GPUs
      parameters: *filter
      responses:
        "200":
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  events: {type: array, maxItems: 256, items: {$ref: "#/components/schemas/Event"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /api/v1/snapshot:
    get:
      operationId: getSnapshot
      summary: GPUs, processes, workloads and queues of one moment
      parameters: *filter
      responses:
        "200":
          description: What `wavegauge dump --format=json` prints.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Snapshot"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics; --web.telemetry-path moves them
      responses:
        "200":
          description: Text 0.0.4, or OpenMetrics 1.0 if Accept prefers it.
          content:
            text/plain: &text {schema: {type: string}}
            application/openmetrics-text: *text
        default: {$ref: "#/components/responses/Refused"}

  /-/healthy:
    get:
      operationId: getHealth
      summary: Whether the sampler lives, even with a wedged GPU
      responses:
        "200": {description: It does., content: {text/plain: *text}}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Refused"}

  /-/ready:
    get:
      operationId: getReadiness
      summary: Whether every collector has run once or is stuck
      responses:
        "200": {description: They have., content: {text/plain: *text}}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Refused"}

  /:
    get:
      operationId: getPage
      summary: The live page
      responses:
        "200": {description: The page., content: {text/html: *text}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /assets/{file}:
    get:
      operationId: getAsset
      summary: A file of the live page; the names may change
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
          content: {text/css: *text, text/javascript: *text, image/svg+xml: *text}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

components:
  securitySchemes:
    password:
      type: http
      scheme: basic
      description: Needed only if --web.config.file lists users; with --web.open-probes, not below /-/.

  parameters:
    GpuFilter:
      name: gpu
      in: query
      description: Leaves out the other GPUs.
      schema: {$ref: "#/components/schemas/Address"}
    WorkloadFilter:
      name: workload_id
      in: query
      description: Leaves out what does not concern a workload with this id.
      schema: {type: string}
    KeyFilter:
      name: keys
      in: query
      description: >-
        Keys with commas between them. Each process and workload then has only those of them that
        are not null, whatever its schema requires.
      schema: {type: string}

  responses:
    NotFound:
      description: No such GPU, job or path, or --web.disable-api is set.
      content: &error
        application/json:
          schema:
            type: object
            properties:
              error: {type: string}
    Unavailable:
      description: Not so; the error says why.
      content: *error
    Refused:
      description: 400, 401, 403, 405, 429, 500 or 503, as api.md lists them.
      content: *error

  schemas:
    Address:
      type: string
      pattern: "^[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\\.[0-7]$"
      description: A PCI address. Replies spell it in lower case.
      example: "0000:05:00.0"
    Index: {type: integer, minimum: 0}
    Text: {type: string, nullable: true, minLength: 1}
    Count: {type: integer, format: int64, nullable: true, minimum: 0}
    Amount: {type: number, nullable: true, minimum: 0}
    Ratio: {type: number, nullable: true, minimum: 0, maximum: 1}
    Flag: {type: integer, nullable: true, enum: [0, 1, null]}
    Counts: {type: object, nullable: true, additionalProperties: {type: integer, format: int64, minimum: 0}}
    Amounts: {type: object, nullable: true, additionalProperties: {type: number, minimum: 0}}
    Ratios: {type: object, nullable: true, additionalProperties: {type: number, minimum: 0, maximum: 1}}
    Flags: {type: object, nullable: true, additionalProperties: {type: integer, enum: [0, 1]}}
    Temperatures: {type: object, nullable: true, additionalProperties: {type: number}}
    NestedCounts: {type: object, nullable: true, additionalProperties: {$ref: "#/components/schemas/Counts"}}
    WorkloadKind:
      type: string
      nullable: true
      enum: [slurm, pbs, flux, spur, pod, container, unit, user, unknown, other, null]
    Column:
      type: array
      description: Oldest first. A step without a sample is null.
      minItems: 300
      maxItems: 300
      items: {$ref: "#/components/schemas/Amount"}

    Board:
      type: object
      properties:
        gpu: {type: string, nullable: true, description: Its latest address; null once another board has that.}
        present: {type: boolean}
        addresses: {type: array, items: {$ref: "#/components/schemas/Address"}}
        serial: {$ref: "#/components/schemas/Text"}
        unique_id: {$ref: "#/components/schemas/Text"}
        model: {$ref: "#/components/schemas/Text"}
        part_number: {$ref: "#/components/schemas/Text"}
        vbios: {$ref: "#/components/schemas/Text"}
        firmware: {type: object, additionalProperties: {type: string}}
        first_seen_timestamp_seconds: {type: number}
        cleared_timestamp_seconds: {$ref: "#/components/schemas/Amount"}
        incidents: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Incident"}}
    Incident:
      type: object
      properties:
        finding: {type: string}
        level: {type: string, enum: [critical, warning]}
        gpu: {$ref: "#/components/schemas/Address"}
        summary: {type: string}
        start_timestamp_seconds: {type: number}
        end_timestamp_seconds: {type: number, nullable: true, description: When the GPU was seen to be rid of it. Null for a reset.}
        boot_id: {type: string}
        kernel: {$ref: "#/components/schemas/Text"}
        identified: {type: boolean, description: False if only the address ties it to this board.}
        fault: {type: integer, nullable: true, description: The critical incidents of one fault share this number.}
        own_fault: {type: boolean, description: Whether it counts towards repeat_failure.}
        cleared: {type: boolean}
        counts: {$ref: "#/components/schemas/Counts"}
        log:
          type: array
          items:
            type: object
            properties:
              timestamp_seconds: {type: number}
              message: {type: string}

    Verdict: {type: string, enum: [ok, warning, critical, unknown]}
    Owners:
      type: array
      description: The likeliest culprit first. For a fault of the hardware, those that it may have hurt.
      items:
        type: object
        properties:
          workload_kind: {$ref: "#/components/schemas/WorkloadKind"}
          workload_id: {$ref: "#/components/schemas/Text"}
          user: {$ref: "#/components/schemas/Text"}
          pod_namespace: {$ref: "#/components/schemas/Text"}
          pod_name: {$ref: "#/components/schemas/Text"}
          job_name: {$ref: "#/components/schemas/Text"}
          account: {$ref: "#/components/schemas/Text"}
          queue: {$ref: "#/components/schemas/Text"}
          array_id: {$ref: "#/components/schemas/Text"}
          alias: {$ref: "#/components/schemas/Text"}

    HostState:
      type: string
      nullable: true
      enum: [running, io, throttled, stopped, blocked, sleeping, oom_killed, null]
      description: What a rank does on the host, as findings.md explains.

    Finding:
      type: object
      properties:
        finding: {type: string, description: Its name in findings.md.}
        subject: {type: string, enum: [hardware, workload, monitoring]}
        level: {type: string, enum: [info, warning, critical]}
        gpu: {type: string, nullable: true, description: Null for the node.}
        gpu_partition: {$ref: "#/components/schemas/Count"}
        workloads: {$ref: "#/components/schemas/Owners"}
        since_timestamp_seconds: {type: number}
        summary: {type: string, maxLength: 199, description: "One line that stands alone, with the evidence."}
        action: {type: string, enum: [none, tell_owner, watch, reset, reboot, replace, fix_monitoring]}
        advice: {type: string, description: The first step.}

    Report:
      type: object
      description: What a workload did on this node. jobs.md explains the figures.
      properties:
        workload_kind: {type: string}
        workload_id: {$ref: "#/components/schemas/Text"}
        user: {$ref: "#/components/schemas/Text"}
        job_name: {$ref: "#/components/schemas/Text"}
        array_id: {$ref: "#/components/schemas/Text"}
        alias: {$ref: "#/components/schemas/Text"}
        pod_namespace: {$ref: "#/components/schemas/Text"}
        pod_name: {$ref: "#/components/schemas/Text"}
        start_timestamp_seconds: {type: number}
        end_timestamp_seconds: {type: number, nullable: true, description: Null while it runs.}
        duration_seconds: {type: number, minimum: 0}
        complete: {type: boolean, description: False if the daemon missed a part.}
        has_allocation: {type: boolean, description: "If false, allocated_seconds is the time with a process."}
        had_too_many_queues: {type: boolean, description: Too many queues made a partition oversubscribed.}
        summary: {type: string, description: "What held it back, beginning with the first cause."}
        causes:
          type: array
          description: The worst comes first. A part of the place is null where the cause is wider.
          items:
            type: object
            properties:
              cause: {type: string, description: Its name in jobs.md.}
              summary: {type: string}
              advice: {type: string}
              instance: {$ref: "#/components/schemas/Text"}
              gpu: {$ref: "#/components/schemas/Text"}
              gpu_partition: {$ref: "#/components/schemas/Count"}
              rank: {$ref: "#/components/schemas/Count"}
              host_state: {$ref: "#/components/schemas/HostState"}
              pod_name: {$ref: "#/components/schemas/Text"}
        not_watched: {type: array, items: {type: string}, description: What could not be seen on some GPU.}
        findings:
          type: array
          items:
            type: object
            properties:
              finding: {type: string}
              subject: {type: string, enum: [hardware, workload, monitoring]}
              level: {type: string, enum: [info, warning, critical]}
              gpus: {type: array, items: {$ref: "#/components/schemas/Address"}}
              since_timestamp_seconds: {type: number}
              duration_seconds: {type: number, minimum: 0}
              summary: {$ref: "#/components/schemas/Text"}
              rank: {$ref: "#/components/schemas/Count"}
              host_state: {$ref: "#/components/schemas/HostState"}
              advice: {type: string}
        gpus:
          type: array
          items:
            type: object
            properties:
              gpu: {$ref: "#/components/schemas/Address"}
              gpu_partition: {$ref: "#/components/schemas/Index"}
              allocated_seconds: {$ref: "#/components/schemas/Amount"}
              idle_seconds: {$ref: "#/components/schemas/Amount"}
              occupancy_mean_ratio: {$ref: "#/components/schemas/Ratio"}
              vram_peak_bytes: {$ref: "#/components/schemas/Count"}
              queues_peak: {$ref: "#/components/schemas/Count"}
              energy_joules: {$ref: "#/components/schemas/Amount"}
              oversubscribed_seconds: {$ref: "#/components/schemas/Amount"}
              evicted_seconds: {$ref: "#/components/schemas/Amount"}
              stalled_seconds: {$ref: "#/components/schemas/Amount"}
              stalled_kernel: {$ref: "#/components/schemas/Text"}
              rank: {$ref: "#/components/schemas/Count"}
              host_state: {$ref: "#/components/schemas/HostState"}
              throttled_seconds: {$ref: "#/components/schemas/Amount"}
              packets_per_second: {$ref: "#/components/schemas/Amount"}
              clock_mean_hertz: {$ref: "#/components/schemas/Amount"}
              power_mean_watts: {$ref: "#/components/schemas/Amount"}
              power_cap_watts: {$ref: "#/components/schemas/Amount"}

    Snapshot:
      type: object
      properties:
        version: {type: string}
        backend: {type: string, enum: [live, simulated]}
        own_jobs_only: {type: boolean, description: Other users' jobs are hidden from this client.}
        timestamp_seconds: {type: number}
        driver_info:
          type: array
          items:
            type: object
            properties:
              driver: {$ref: "#/components/schemas/Text"}
              version: {$ref: "#/components/schemas/Text"}
              kernel: {$ref: "#/components/schemas/Text"}
        collectors:
          type: array
          description: The host-wide ones.
          items: {$ref: "#/components/schemas/Collector"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        gpus_present: {$ref: "#/components/schemas/Count"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        gpus: {type: array, items: {$ref: "#/components/schemas/Gpu"}}
        processes: {type: array, items: {$ref: "#/components/schemas/Process"}}
        workloads: {type: array, items: {$ref: "#/components/schemas/Workload"}}
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}

    Gpu:
      type: object
      properties:
        gpu: {$ref: "#/components/schemas/Address"}
        vendor: {$ref: "#/components/schemas/Text"}
        model: {$ref: "#/components/schemas/Text"}
        architecture: {$ref: "#/components/schemas/Text"}
        card: {$ref: "#/components/schemas/Text"}
        index: {$ref: "#/components/schemas/Count"}
        unique_id: {$ref: "#/components/schemas/Text"}
        serial: {$ref: "#/components/schemas/Text"}
        vbios: {$ref: "#/components/schemas/Text"}
        compute_partition: {$ref: "#/components/schemas/Text"}
        memory_partition: {$ref: "#/components/schemas/Text"}
        up: {$ref: "#/components/schemas/Flag"}
        healthy: {$ref: "#/components/schemas/Flag"}
        state: {type: string, nullable: true, enum: [active, suspended, resetting, unresponsive, lost, null]}
        events_total: {$ref: "#/components/schemas/Counts"}  # by kind
        last_event_timestamp_seconds: {$ref: "#/components/schemas/Amounts"}  # by kind
        holders: {$ref: "#/components/schemas/Count"}
        iq_wait_setting: {$ref: "#/components/schemas/Counts"}  # by wait
        ptl_state: {type: string, nullable: true, enum: [enabled, disabled, permanently_disabled, null]}
        ptl_format_info:
          type: array
          items:
            type: object
            properties:
              first: {$ref: "#/components/schemas/Text"}
              second: {$ref: "#/components/schemas/Text"}
        iommu_info:
          type: array
          items:
            type: object
            properties:
              mode: {$ref: "#/components/schemas/Text"}
        ring_jobs_in_flight: {$ref: "#/components/schemas/Counts"}  # by engine
        ring_jobs_completed_total: {$ref: "#/components/schemas/Counts"}  # by engine
        firmware_info:
          type: array
          items:
            type: object
            properties:
              component: {$ref: "#/components/schemas/Text"}
              version: {$ref: "#/components/schemas/Text"}
        board_info:
          type: array
          items:
            type: object
            properties:
              part_number: {$ref: "#/components/schemas/Text"}
        xgmi_info:
          type: array
          items:
            type: object
            properties:
              hive: {$ref: "#/components/schemas/Text"}
              position: {$ref: "#/components/schemas/Text"}
        partitions_expected: {$ref: "#/components/schemas/Count"}
        busy_ratio: {$ref: "#/components/schemas/Ratio"}
        memory_busy_ratio: {$ref: "#/components/schemas/Ratio"}
        video_busy_ratio: {$ref: "#/components/schemas/Ratio"}
        jpeg_busy_ratio: {$ref: "#/components/schemas/Ratio"}
        busy_seconds_total: {$ref: "#/components/schemas/Amount"}
        memory_busy_seconds_total: {$ref: "#/components/schemas/Amount"}
        partition_busy_ratio: {$ref: "#/components/schemas/Ratios"}  # by gpu_partition
        xcc_busy_ratio: {$ref: "#/components/schemas/Ratios"}  # by xcc
        xcc_busy_seconds_total: {$ref: "#/components/schemas/Amounts"}  # by xcc
        memory_used_bytes: {$ref: "#/components/schemas/Counts"}  # by pool
        memory_size_bytes: {$ref: "#/components/schemas/Counts"}  # by pool
        memory_max_bandwidth_bytes_per_second: {$ref: "#/components/schemas/Amount"}
        buffer_evictions_total: {$ref: "#/components/schemas/Count"}
        buffer_moved_bytes_total: {$ref: "#/components/schemas/Count"}
        vram_cpu_faults_total: {$ref: "#/components/schemas/Count"}
        vram_lost_total: {$ref: "#/components/schemas/Count"}
        temperature_celsius: {$ref: "#/components/schemas/Temperatures"}  # by sensor
        temperature_limit_celsius: {$ref: "#/components/schemas/Temperatures"}  # by sensor
        temperature_shutdown_celsius: {$ref: "#/components/schemas/Temperatures"}  # by sensor
        power_watts: {$ref: "#/components/schemas/Amount"}
        power_cap_watts: {$ref: "#/components/schemas/Amount"}
        power_cap_max_watts: {$ref: "#/components/schemas/Amount"}
        energy_joules_total: {$ref: "#/components/schemas/Amount"}
        clock_hertz: {$ref: "#/components/schemas/Amounts"}  # by domain
        clock_max_hertz: {$ref: "#/components/schemas/Amounts"}  # by domain
        voltage_volts: {$ref: "#/components/schemas/Amounts"}  # by rail
        fan_rpm: {$ref: "#/components/schemas/Amount"}
        throttled: {$ref: "#/components/schemas/Flags"}  # by cause
        throttled_seconds_total: {$ref: "#/components/schemas/Amounts"}  # by cause
        ecc_errors_total: {$ref: "#/components/schemas/NestedCounts"}  # by block, then severity
        ras_events_total: {$ref: "#/components/schemas/Counts"}  # by kind
        bad_pages: {$ref: "#/components/schemas/Counts"}  # by state
        pcie_lanes: {$ref: "#/components/schemas/Count"}
        pcie_max_lanes: {$ref: "#/components/schemas/Count"}
        pcie_transfers_per_second: {$ref: "#/components/schemas/Amount"}
        pcie_max_transfers_per_second: {$ref: "#/components/schemas/Amount"}
        pcie_errors_total: {$ref: "#/components/schemas/Counts"}  # by kind
        xgmi_lanes: {$ref: "#/components/schemas/Count"}
        xgmi_transfers_per_second: {$ref: "#/components/schemas/Amount"}
        xgmi_link_up: {$ref: "#/components/schemas/Flags"}  # by link
        xgmi_bytes_total: {$ref: "#/components/schemas/NestedCounts"}  # by link, then direction
        memory_page_size_bytes: {$ref: "#/components/schemas/Count"}
        engines_busy: {$ref: "#/components/schemas/Count"}
        idle: {$ref: "#/components/schemas/Flag"}
        resets_total: {$ref: "#/components/schemas/Counts"}  # by kind
        dropped_submissions_total: {$ref: "#/components/schemas/Counts"}  # by cause
        partitions: {type: array, items: {$ref: "#/components/schemas/Partition"}}
        collectors: {type: array, items: {$ref: "#/components/schemas/Collector"}}

    Partition:
      type: object
      description: A KFD node. A GPU that is not partitioned has one, with the number 0.
      properties:
        gpu: {$ref: "#/components/schemas/Address"}
        gpu_partition: {$ref: "#/components/schemas/Index"}
        gpu_id: {$ref: "#/components/schemas/Index"}
        render_node: {$ref: "#/components/schemas/Text"}
        scheduler: {type: string, nullable: true, enum: [hws, hws_no_oversubscription, no_hws, mes, null]}
        isolated: {type: string, nullable: true, enum: ["true", "false", null]}
        compute_units: {$ref: "#/components/schemas/Count"}
        wave_capacity: {$ref: "#/components/schemas/Count"}
        partition_memory_size_bytes: {$ref: "#/components/schemas/Count"}
        partition_memory_used_bytes: {$ref: "#/components/schemas/Count"}
        queues: {$ref: "#/components/schemas/Counts"}  # by type
        queue_slots: {$ref: "#/components/schemas/Counts"}  # by type
        processes: {$ref: "#/components/schemas/Count"}
        vmid_slots: {$ref: "#/components/schemas/Count"}
        oversubscribed: {$ref: "#/components/schemas/Flags"}  # by cause
        oversubscribed_exact: {$ref: "#/components/schemas/Flag"}
        oversubscribed_seconds_total: {$ref: "#/components/schemas/Amount"}
        evicted_seconds_total: {$ref: "#/components/schemas/Amount"}
        waves_in_flight: {$ref: "#/components/schemas/Count"}
        wave_resolution: {$ref: "#/components/schemas/Count"}
        wave_seconds_total: {$ref: "#/components/schemas/Amount"}
        wave_sampled_seconds_total: {$ref: "#/components/schemas/Amount"}
        hqd_slots_occupied: {$ref: "#/components/schemas/Count"}
        hqd_backlog_bytes: {$ref: "#/components/schemas/Count"}
        hqd_backlog_max_ratio: {$ref: "#/components/schemas/Ratio"}
        hqd_slots_waiting: {$ref: "#/components/schemas/Count"}
        sdma_slots_occupied: {$ref: "#/components/schemas/Count"}
        sdma_backlog_bytes: {$ref: "#/components/schemas/Count"}

    Collector:
      type: object
      properties:
        collector: {type: string}
        gpu: {type: string, nullable: true, description: Null for a host-wide collector.}
        status:
          type: string
          nullable: true
          description: Null before its first run.
          enum: [ok, idle, asleep, unsupported, denied, unsafe, error, stuck, null]
        up: {$ref: "#/components/schemas/Flag"}
        age_seconds: {$ref: "#/components/schemas/Amount"}
        errors_total: {$ref: "#/components/schemas/Count"}
        reason: {type: string, nullable: true, description: Why it has this status.}
        detail: {type: string, nullable: true, description: "More on this case, such as the file that failed."}
        remedy: {type: string, nullable: true, description: What would make it work.}

    Usage:
      type: object
      description: What a process or a workload uses of one partition.
      properties:
        gpu: {$ref: "#/components/schemas/Address"}
        gpu_partition: {$ref: "#/components/schemas/Index"}
        workload_kind: {$ref: "#/components/schemas/WorkloadKind"}
        workload_id: {$ref: "#/components/schemas/Text"}
        user: {$ref: "#/components/schemas/Text"}
        waves_in_flight: {$ref: "#/components/schemas/Count"}
        wave_seconds_total: {$ref: "#/components/schemas/Amount"}
        queues: {$ref: "#/components/schemas/Counts"}  # by type
        vram_bytes: {$ref: "#/components/schemas/Count"}
        gtt_bytes: {$ref: "#/components/schemas/Count"}
        sdma_seconds_total: {$ref: "#/components/schemas/Amount"}
        page_faults_total: {$ref: "#/components/schemas/Count"}
        evicted_seconds_total: {$ref: "#/components/schemas/Amount"}
        evicted: {$ref: "#/components/schemas/Flag"}
        backlog_packets: {$ref: "#/components/schemas/Count"}
        dispatched_packets_total: {$ref: "#/components/schemas/Count"}
        sdma_backlog_bytes: {$ref: "#/components/schemas/Count"}
        sdma_command_bytes_total: {$ref: "#/components/schemas/Count"}
        no_progress_seconds: {$ref: "#/components/schemas/Amount"}
        engine_seconds_total: {$ref: "#/components/schemas/Amounts"}  # by engine

    Process:
      allOf:
        - $ref: "#/components/schemas/Usage"
        - type: object
          properties:
            pid: {$ref: "#/components/schemas/Index"}
            pasid: {$ref: "#/components/schemas/Count"}
            comm: {$ref: "#/components/schemas/Text"}
            step: {$ref: "#/components/schemas/Text"}
            task: {$ref: "#/components/schemas/Text"}
            container_name: {$ref: "#/components/schemas/Text"}

    Workload:
      description: |
        It is listed while it has a process on the partition or has been given it, and for five
        minutes after that. The keys from job_name on come from its allocation file.
      allOf:
        - $ref: "#/components/schemas/Usage"
        - type: object
          properties:
            pod_namespace: {$ref: "#/components/schemas/Text"}
            pod_name: {$ref: "#/components/schemas/Text"}
            processes: {$ref: "#/components/schemas/Count"}
            job_name: {$ref: "#/components/schemas/Text"}
            account: {$ref: "#/components/schemas/Text"}
            queue: {$ref: "#/components/schemas/Text"}
            array_id: {$ref: "#/components/schemas/Text"}
            alias: {$ref: "#/components/schemas/Text"}
            allocated: {$ref: "#/components/schemas/Flag"}
            allocated_seconds_total: {$ref: "#/components/schemas/Amount"}
            idle_seconds_total: {$ref: "#/components/schemas/Amount"}
            state:
              type: string
              nullable: true
              enum: [working, waiting, stalled, evicted, idle, unknown, null]
              description: What it is doing there, as findings.md explains. Null once it has left.
            state_seconds_total: {$ref: "#/components/schemas/Amounts"}  # by state
            rank: {$ref: "#/components/schemas/Count"}
            host_state: {$ref: "#/components/schemas/HostState"}
            containers:
              type: array
              description: Those of a pod that were given the partition.
              items: {type: string}

    Queue:
      type: object
      description: |
        An occupied compute slot. If its queue changed while it was read, all but its place is null.
        The keys from no_progress_seconds on are null while its owner is not known.
      properties:
        gpu: {$ref: "#/components/schemas/Address"}
        gpu_partition: {$ref: "#/components/schemas/Index"}
        pipe: {$ref: "#/components/schemas/Index"}
        queue: {$ref: "#/components/schemas/Index"}
        vmid: {$ref: "#/components/schemas/Count"}
        doorbell: {$ref: "#/components/schemas/Count"}
        format: {type: string, nullable: true, enum: [aql, pm4, null]}
        ring_bytes: {$ref: "#/components/schemas/Count"}
        backlog_bytes: {$ref: "#/components/schemas/Count"}
        backlog_packets: {type: integer, nullable: true, minimum: 0, description: Null unless it is AQL.}
        waiting: {$ref: "#/components/schemas/Flag"}
        no_progress_seconds: {$ref: "#/components/schemas/Amount"}
        pid: {$ref: "#/components/schemas/Count"}
        pasid: {$ref: "#/components/schemas/Count"}
        comm: {$ref: "#/components/schemas/Text"}
        workload_kind: {$ref: "#/components/schemas/WorkloadKind"}
        workload_id: {$ref: "#/components/schemas/Text"}

    History:
      type: object
      properties:
        gpu: {$ref: "#/components/schemas/Address"}
        gpu_partition: {$ref: "#/components/schemas/Index"}
        end_timestamp_seconds: {type: number, description: When the last step ended.}
        step_seconds: {type: number}
        waves_mean: {$ref: "#/components/schemas/Column"}
        waves_max: {$ref: "#/components/schemas/Column"}
        queues_mean: {$ref: "#/components/schemas/Column"}
        queues_max: {$ref: "#/components/schemas/Column"}

    Event:
      type: object
      properties:
        timestamp_seconds: {type: number, description: When it happened or began.}
        gpu: {type: string, nullable: true, description: Null if the kernel named none.}
        gpu_partition: {$ref: "#/components/schemas/Count"}
        kind:
          type: string
          enum: [reset, vm_fault, ring_timeout, preemption_failure, oversubscription, sdma_exhausted,
                 lost, reset_failed, fatal_error, finding, gpu_added, gpu_removed, repartition]
        source:
          type: string
          description: The kernel's log, or what wavegauge saw itself.
          enum: [kernel, wavegauge]
        pasid: {$ref: "#/components/schemas/Count"}
        pid: {$ref: "#/components/schemas/Count"}
        comm: {$ref: "#/components/schemas/Text"}
        message: {$ref: "#/components/schemas/Text"}
        duration_seconds: {type: number, nullable: true, minimum: 0, description: Of one that lasted and has ended.}
        ongoing: {type: boolean}
        finding: {$ref: "#/components/schemas/Text"}
        subject: {type: string, nullable: true, enum: [hardware, workload, monitoring, null]}
        level: {type: string, nullable: true, enum: [info, warning, critical, null]}
        workloads: {$ref: "#/components/schemas/Owners"}
