{{- define "wavegauge.name" -}}
{{ ternary .Release.Name (printf "%s-wavegauge" .Release.Name) (contains "wavegauge" .Release.Name) }}
{{- end }}

{{- define "wavegauge.selector" -}}
app.kubernetes.io/name: wavegauge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "wavegauge.labels" -}}
{{ include "wavegauge.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- with .Values.labels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* An upgrade with --reuse-values from an older chart has no such value. */}}
{{- define "wavegauge.account" -}}
{{- with .Values.serviceAccount }}
{{- .name | default (ternary (include "wavegauge.name" $) "" (not (not .create))) }}
{{- end }}
{{- end }}

{{- define "wavegauge.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes the values and a path. */}}
{{- define "wavegauge.probe" -}}
{{- if .values.web.tcpProbes -}}
tcpSocket: {port: metrics}
{{- else -}}
httpGet: {port: metrics, path: {{ .path }}, scheme: {{ if .values.web.tlsSecret }}HTTPS{{ else }}HTTP{{ end }}}
{{- end }}
timeoutSeconds: 5
{{- end }}

{{- define "wavegauge.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
seccompProfile: {type: RuntimeDefault}
{{- end }}
