{{- if not .Values.certManager.enabled }}
# Muster fills and rotates it. The type is left to default, as it cannot be changed on one that cert-manager made.
apiVersion: v1
kind: Secret
metadata:
  name: muster-webhook-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
{{- else }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: muster-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  secretName: muster-webhook-tls
  # The Secret outlives this Certificate. These marks let Helm adopt it when certManager is switched off.
  secretTemplate:
    labels:
      app.kubernetes.io/managed-by: {{ .Release.Service }}
    annotations:
      meta.helm.sh/release-name: {{ .Release.Name | quote }}
      meta.helm.sh/release-namespace: {{ .Release.Namespace | quote }}
  dnsNames:
    - muster-webhook.{{ .Release.Namespace }}.svc
  usages: [digital signature, key encipherment, server auth]
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "muster-ca") | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: muster-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  ca:
    secretName: muster-ca
---
# A long-lived CA, so that what the API server trusts stays the same when the webhooks' certificate is renewed.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: muster-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  secretName: muster-ca
  isCA: true
  commonName: muster-ca
  duration: 87600h0m0s
  privateKey:
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: muster-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: muster-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
