{{- define "wavegauge.daemon" -}}
{{- $configured := or .Values.web.tlsSecret .Values.web.configSecret -}}
name: wavegauge
{{ include "wavegauge.image" . }}
args:
  - --web.listen-address=:{{ .Values.port }}
  - --web.local-socket=/run/wavegauge/api.sock
  {{- with .Values.web.allow }}
  - {{ printf "--web.allow=%s" (join "," .) | quote }}
  {{- end }}
  {{- if $configured }}
  - --web.config.file=/etc/wavegauge/config/web.yml
  - --web.open-probes
  {{- end }}
  {{- if .Values.demo.enabled }}
  - {{ printf "--demo.scenario=%s" .Values.demo.scenario | quote }}
  {{- else }}
  - --user=10075
  - --path.rootfs=/host
  - --path.state=/var/lib/wavegauge
  - --path.allocations=/run/wavegauge/allocations
  {{- end }}
  {{- if (.Values.rings).enabled }}
  - --collector.rings
  {{- end }}
  {{- range .Values.daemon.args }}
  - {{ quote . }}
  {{- end }}
ports:
  - {name: metrics, containerPort: {{ .Values.port }}}
readinessProbe:
  {{- include "wavegauge.probe" (dict "values" .Values "path" "/-/ready") | nindent 2 }}
  periodSeconds: 5
livenessProbe:
  {{- include "wavegauge.probe" (dict "values" .Values "path" "/-/healthy") | nindent 2 }}
  periodSeconds: 10
  failureThreshold: 6
resources:
  {{- toYaml .Values.daemon.resources | nindent 2 }}
securityContext:
  {{- if .Values.demo.enabled }}
  {{- include "wavegauge.confined" . | nindent 2 }}
  runAsNonRoot: true
  runAsUser: 10075
  runAsGroup: 10075
  capabilities: {drop: [ALL]}
  {{- else }}
  # KFD hides a GPU from a container that may not open it, and only this opens
  # them all without taking them from jobs. The daemon leaves root before it serves.
  privileged: true
  readOnlyRootFilesystem: true
  runAsUser: 0
  runAsGroup: 0
  {{- end }}
volumeMounts:
  - {name: run, mountPath: /run/wavegauge}
  {{- if not .Values.demo.enabled }}
  - {name: sys, mountPath: /host/sys, readOnly: true}
  - {name: dev, mountPath: /host/dev, readOnly: true}
  - {name: proc, mountPath: /host/proc, readOnly: true}
  - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
  - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
  - {name: state, mountPath: /var/lib/wavegauge}
  {{- end }}
  {{- if $configured }}
  - {name: config, mountPath: /etc/wavegauge/config, readOnly: true}
  {{- end }}
  {{- if .Values.web.tlsSecret }}
  - {name: tls, mountPath: /etc/wavegauge/tls, readOnly: true}
  {{- end }}
{{- end }}
