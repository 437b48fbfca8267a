{{/* A cluster has one Muster, so neither names nor selectors carry the release's name. */}}
{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
{{- end }}

{{- define "muster.labels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "muster.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* A given apiVersion is kept, so that Muster refuses a file of another version instead of misreading it. */}}
{{- define "muster.config" -}}
{{- $kueue := dict "apiVersion" "config.kueue.x-k8s.io/v1beta2" "kind" "Configuration" }}
{{- $muster := dict "apiVersion" "config.muster.dev/v1beta1" "kind" "Configuration" }}
{{- $kueue = merge (deepCopy (.Values.kueueConfig | default dict)) $kueue }}
{{- $muster = merge (deepCopy (.Values.config | default dict)) $muster }}
{{- set $kueue "namespace" .Release.Namespace | toYaml }}
---
{{ toYaml $muster }}
{{- end }}
