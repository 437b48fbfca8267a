{{- if (.Values.aggregatedApi).enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-aggregated-api
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  # They are created by server-side apply, which RBAC can limit to a name.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha2.scheduling.k8s.io, v1alpha3.scheduling.k8s.io, v1beta1.scheduling.k8s.io]
    verbs: [create, patch]
  # Storing what the API server has let a caller write.
  - apiGroups: [scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [create, delete, deletecollection, patch, update]
  - apiGroups: [scheduling.muster.dev]
    resources: [compositepodgroups/status, podgroups/status]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-aggregated-api
  labels:
    {{- include "muster.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-aggregated-api
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: {{ .Release.Namespace | quote }}
---
# Reading the authority by which Muster knows the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-auth-reader
  namespace: kube-system
  labels:
    {{- include "muster.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
