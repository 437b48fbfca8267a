{{- range $role := list "batch-admin" "batch-user" }}
---
# Named and aggregated as in Kueue, so that existing bindings go on. Kubernetes fills in the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-{{ $role }}-role
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
  annotations:
    # Deleted together with its parts, it is made again by the aggregation controller, and helm uninstall --wait hangs.
    helm.sh/resource-policy: keep
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kueue.x-k8s.io/{{ $role }}: "true"
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-job-editor
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [get]
  {{- range append (include "muster.jobKinds" . | fromYamlArray) (dict "group" "leaderworkerset.x-k8s.io" "plurals" (list "leaderworkersets")) }}
  - apiGroups: [{{ .group | quote }}]
    resources: {{ toJson .plurals }}
    verbs: [create, delete, get, list, patch, update, watch]
  {{- end }}
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [create, delete, get, list, patch, update, watch]
---
# Not part of Kueue's roles, as a Job that names no Kueue queue may run in any Volcano Queue.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-volcano-user
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs, jobs]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows, jobtemplates]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [create, get, list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-workload-viewer
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues/status, workloads/status]
    verbs: [get]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups/status, podgroups/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-quota-viewer
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, cohorts, provisioningrequestconfigs, resourceflavors, topologies, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status]
    verbs: [get]
---
# It names the waiting jobs of all namespaces, and takes effect only through a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-pending-viewer
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads]
    verbs: [get]
---
# No role here writes a status: whoever can write a Workload's can admit it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-queue-editor
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [create, delete, patch, update]
