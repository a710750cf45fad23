{{- define "wavegauge.bridge" -}}
name: bridge
{{ include "wavegauge.image" . }}
args:
  - kubelet
  - --path.rootfs=/host
  - --path.allocations=/run/wavegauge/allocations
  {{- if .Values.bridge.healthSocket }}
  - --health-socket
  {{- end }}
resources:
  {{- toYaml .Values.bridge.resources | nindent 2 }}
securityContext:
  {{- include "wavegauge.confined" . | nindent 2 }}
  # The kubelet's socket is root's alone.
  runAsUser: 0
  runAsGroup: 0
  capabilities:
    drop: [ALL]
volumeMounts:
  - {name: run, mountPath: /run/wavegauge}
  - {name: sys, mountPath: /host/sys, readOnly: true}
  - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
  - {name: pod-resources, mountPath: /host/var/lib/kubelet/pod-resources, readOnly: true}
  {{- if .Values.bridge.healthSocket }}
  - {name: health, mountPath: /var/lib/amd-metrics-exporter}
  {{- end }}
{{- end }}
