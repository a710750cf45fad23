{{- if and .Values.web.tlsSecret (not .Values.web.configSecret) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "wavegauge.name" . }}
  labels:
    {{- include "wavegauge.labels" . | nindent 4 }}
data:
  web.yml: |
    tls_server_config:
      cert_file: /etc/wavegauge/tls/tls.crt
      key_file: /etc/wavegauge/tls/tls.key
{{- end }}
