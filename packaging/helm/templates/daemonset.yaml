{{- $bridge := and .Values.bridge.enabled (not .Values.demo.enabled) }}
{{- if and .Values.bridge.healthSocket (not $bridge) }}
{{- fail "bridge.healthSocket needs bridge.enabled, and cannot be used with the demo" }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "wavegauge.name" . }}
  labels:
    {{- include "wavegauge.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "wavegauge.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "wavegauge.labels" . | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: wavegauge
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- /* If an upgrade left this out, Kubernetes would keep the account of before. */}}
      serviceAccountName: {{ include "wavegauge.account" . | default "default" | quote }}
      {{- with .Values.seLinuxOptions }}
      securityContext:
        seLinuxOptions:
          {{- toYaml . | nindent 10 }}
      {{- end }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      {{- range $key, $value := pick .Values "hostNetwork" "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- if $value }}
      {{- toYaml (dict $key $value) | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - {{ include "wavegauge.daemon" . | indent 10 | trim }}
        {{- if $bridge }}
        - {{ include "wavegauge.bridge" . | indent 10 | trim }}
        {{- end }}
      volumes:
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- if not .Values.demo.enabled }}
        {{- range $name, $path := .Values.hostPaths }}
        {{- if or $bridge (ne $name "podResources") }}
        - name: {{ kebabcase $name }}
          hostPath: {path: {{ quote $path }}, type: {{ if eq $name "state" }}DirectoryOrCreate{{ else }}Directory{{ end }}}
        {{- end }}
        {{- end }}
        {{- end }}
        {{- if .Values.bridge.healthSocket }}
        - name: health
          hostPath: {path: /var/lib/amd-metrics-exporter, type: DirectoryOrCreate}
        {{- end }}
        {{- /* The mode lets the server read a renewal, long after it has left root. */}}
        {{- if .Values.web.configSecret }}
        - name: config
          secret:
            secretName: {{ quote .Values.web.configSecret }}
            defaultMode: 0444
            items: [{key: web.yml, path: web.yml}]
        {{- else if .Values.web.tlsSecret }}
        - name: config
          configMap: {name: {{ include "wavegauge.name" . }}}
        {{- end }}
        {{- with .Values.web.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0444}
        {{- end }}
