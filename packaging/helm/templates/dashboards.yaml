{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "grafana/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "wavegauge.name" $ }}-dashboard-{{ base $path | trimSuffix ".json" }}
  labels:
    {{- include "wavegauge.labels" $ | nindent 4 }}
    {{- with $.Values.dashboards.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  # Grafana's sidecar puts the files of all ConfigMaps into one directory.
  wavegauge-{{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
