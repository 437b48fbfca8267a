{{- if include "muster.visibilityApi" . }}
# It owns the APIServices, so that they go when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-visibility-api
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.visibility.muster.dev, v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [muster-visibility-api]
    verbs: [get]
  # Learning which names a caller may know.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-visibility-api
  labels:
    {{- include "muster.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-visibility-api
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: {{ .Release.Namespace | quote }}
---
# Reading the authority by which Muster knows the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-visibility-auth-reader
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
---
# It lets a user ask. What they are told goes by their other rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-asker
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [visibility.muster.dev]
    resources: [explanations, overviews]
    verbs: [get]
  # Whether Muster runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [list]
{{- with dig "askers" (list "system:authenticated") (.Values.visibilityApi | default dict) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-asker
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-asker
subjects:
  {{- range . }}
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}
