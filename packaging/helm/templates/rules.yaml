{{- if .Values.rules.enabled }}
{{- $files := list "alerts" "recording" }}
{{- range .Values.rules.optional }}
{{- $files = append $files (printf "optional/%s" .) }}
{{- end }}
{{- range $files }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "wavegauge.name" $ }}-{{ base . }}
  labels:
    {{- include "wavegauge.labels" $ | nindent 4 }}
spec:
  {{- $text := $.Files.Get (printf "rules/%s.yml" .) }}
  {{- required (printf "there is no dashboards/rules/%s.yml" .) $text | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- else if .Values.rules.optional }}
{{- fail "rules.optional needs rules.enabled" }}
{{- end }}
