{{- if .Values.monitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: {{ .Values.monitor.kind }}
metadata:
  name: {{ include "wavegauge.name" . }}
  labels:
    {{- include "wavegauge.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "wavegauge.selector" . | nindent 6 }}
  {{ if eq .Values.monitor.kind "PodMonitor" }}podMetricsEndpoints{{ else }}endpoints{{ end }}:
    - port: metrics
      interval: {{ .Values.monitor.interval }}
      scheme: {{ if .Values.web.tlsSecret }}https{{ else }}http{{ end }}
      {{- with .Values.monitor.tlsConfig }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.monitor.basicAuthSecret }}
      basicAuth:
        username: {name: {{ quote . }}, key: username}
        password: {name: {{ quote . }}, key: password}
      {{- end }}
      # The rules compare a node with its past, so no label may change when its pod is replaced.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        - {action: replace, replacement: wavegauge, targetLabel: job}
        - {action: labeldrop, regex: namespace|pod|container|service|endpoint}
      {{- with .Values.monitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
