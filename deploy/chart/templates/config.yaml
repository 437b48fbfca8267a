apiVersion: v1
kind: ConfigMap
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "muster.config" . | nindent 4 }}
