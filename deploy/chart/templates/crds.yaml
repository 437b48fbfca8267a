{{- /* Templates, as Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds.install }}
{{- $labels := set (include "muster.labels" . | fromYaml) "app.kubernetes.io/component" "crds" }}
{{- /* Deleting a CRD would delete every queue and Workload with it. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $own := $labels }}
{{- $isWanted := true }}
{{- if hasSuffix ".volcano.sh" $crd.spec.group }}
{{- $own = merge (dict "muster.dev/api" "volcano") $labels }}
{{- $isWanted = (include "muster.volcano" $ | fromYaml).crds }}
{{- /* Volcano's own stay, so that it can be started again. */}}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.metadata.name }}
{{- $isWanted = and $isWanted (eq (dig "metadata" "labels" "muster.dev/api" "" .) "volcano") }}
{{- end }}
{{- end }}
{{- with dig "conversion" "webhook" "clientConfig" "service" nil $crd.spec }}
{{- $_ := set . "namespace" $.Release.Namespace }}
{{- end }}
{{- if $isWanted }}
---
{{ set $crd "metadata" (dict "name" $crd.metadata.name "labels" $own "annotations" $keep) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
