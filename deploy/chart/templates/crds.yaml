{{- /* Templates, as Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds.install }}
{{- $labels := set (include "muster.labels" . | fromYaml) "app.kubernetes.io/component" "crds" }}
{{- /* Deleting a CRD would delete every queue and Workload with it. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
---
{{ set $crd "metadata" (dict "name" $crd.metadata.name "labels" $labels "annotations" $keep) | toYaml }}
{{- end }}
{{- end }}
