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
{{- if $muster.volcano }}{{ fail "config.volcano is set from the values volcano.namespace and volcano.release" }}{{ end }}
{{- $muster = set $muster "volcano" (pick (include "muster.volcano" . | fromYaml) "namespace" "release") }}
{{- set $kueue "namespace" .Release.Namespace | toYaml }}
---
{{ toYaml $muster }}
{{- end }}

{{/* An upgrade with --reuse-values leaves out the defaults of values that the installed chart lacked. */}}
{{- define "muster.volcano" -}}
{{- $volcano := dict "namespace" "volcano-system" "release" "volcano" "crds" true "jobs" true "secrets" list }}
{{- range $name, $value := .Values.volcano }}{{ $_ := set $volcano $name $value }}{{ end }}
{{- toYaml $volcano }}
{{- end }}

{{/* The same. */}}
{{- define "muster.multiKueue" -}}
{{- $own := dict "enabled" true "secrets" list "volume" dict }}
{{- range $name, $value := .Values.multiKueue }}{{ $_ := set $own $name $value }}{{ end }}
{{- toYaml $own }}
{{- end }}

{{/* The same. */}}
{{- define "muster.agent" -}}
{{- $agent := dict "oversubscriptionRatio" 60 "includeSystemUsage" false "kubeletRoot" "/var/lib/kubelet" "nodeSelector" dict }}
{{- $agent = merge $agent (dict "priorityClassName" "system-node-critical" "resources" (dict "requests" (dict "cpu" "50m" "memory" "32Mi"))) }}
{{- range $name, $value := .Values.agent }}{{ $_ := set $agent $name $value }}{{ end }}
{{- toYaml $agent }}
{{- end }}

{{/* The kinds of job that have a CRD and can be suspended, with those that the configuration describes. */}}
{{- define "muster.jobKinds" -}}
- {group: jobset.x-k8s.io, plurals: [jobsets]}
- {group: kubeflow.org, plurals: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
- {group: ray.io, plurals: [rayclusters, rayjobs, rayservices]}
- {group: sparkoperator.k8s.io, plurals: [sparkapplications]}
- {group: trainer.kubeflow.org, plurals: [trainjobs]}
- {group: workload.codeflare.dev, plurals: [appwrappers]}
{{- range .Values.config.jobKinds }}
- {group: {{ .apiVersion | toString | splitList "/" | first | quote }}, plurals: [{{ required "each of config.jobKinds needs a plural" .plural | quote }}]}
{{- end }}
{{- end }}

{{/* "true" unless the visibility API is switched off. Values that an older release stored have no word on it. */}}
{{- define "muster.visibilityApi" -}}
{{- if dig "enabled" true (.Values.visibilityApi | default dict) }}true{{ end -}}
{{- end }}
