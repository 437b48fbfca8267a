{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
---
# The leader fills in the hooks once it can serve them. The object is shipped so that uninstalling removes them.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: muster
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
  annotations:
    muster.dev/namespace: {{ $.Release.Namespace | quote }}
{{- end }}
