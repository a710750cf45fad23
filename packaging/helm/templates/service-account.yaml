{{- if (.Values.serviceAccount).create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "wavegauge.account" . | quote }}
  labels:
    {{- include "wavegauge.labels" . | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
