apiVersion: v1
kind: Service
metadata:
  name: {{ include "wavegauge.name" . }}
  labels:
    {{- include "wavegauge.labels" . | nindent 4 }}
spec:
  # Each pod speaks of its own node, so one address for all would mislead.
  clusterIP: None
  selector:
    {{- include "wavegauge.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: metrics}
