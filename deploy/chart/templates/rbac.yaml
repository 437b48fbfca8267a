{{- $volcano := include "muster.volcano" . | fromYaml -}}
{{- $multiKueue := include "muster.multiKueue" . | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  # What decisions are made from.
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses, workloads]
    verbs: [list, watch]
  # Admission checks, and the requests of those that Muster judges.
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, provisioningrequestconfigs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, admissionchecks/status]
    verbs: [patch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [create, delete, list, watch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create, delete, list, watch]
  # Sending jobs to other clusters, and showing how they fare there.
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters, multikueueconfigs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [patch]
  {{- if $multiKueue.enabled }}
  {{- range include "muster.jobKinds" . | fromYamlArray }}
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ range $i, $plural := .plurals }}{{ if $i }}, {{ end }}{{ printf "%s/status" $plural | quote }}{{ end }}]
    verbs: [patch]
  {{- end }}
  {{- end }}
  # Noticing an autoscaler.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  {{- if dig "objectRetentionPolicies" "workloads" "afterDeactivatedByKueue" "" .Values.kueueConfig }}
  # A job that was deactivated is deleted once it has been kept for long enough.
  {{- range append (include "muster.jobKinds" . | fromYamlArray) (dict "group" "batch" "plurals" (list "jobs")) }}
  - apiGroups: [{{ .group | quote }}]
    resources: {{ toJson .plurals }}
    verbs: [delete]
  {{- end }}
  {{- end }}
  # Giving claims their devices and volumes.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  # Binding and evicting pods, and saying why.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events, pods/binding]
    verbs: [create]
  # Starting and stopping Jobs.
  - apiGroups: [batch]
    resources: [jobs, jobs/status]
    verbs: [patch]
  # A Workload's owner reference blocks its Job's deletion, which some clusters allow only with this right.
  - apiGroups: [batch]
    resources: [jobs/finalizers]
    verbs: [update]
  # The same for the other kinds of job, which need not be installed.
  {{- range include "muster.jobKinds" . | fromYamlArray }}
  - apiGroups: [{{ .group | quote }}]
    resources: {{ toJson .plurals }}
    verbs: [list, patch, watch]
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ range $i, $plural := .plurals }}{{ if $i }}, {{ end }}{{ printf "%s/finalizers" $plural | quote }}{{ end }}]
    verbs: [update]
  {{- end }}
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes]
    verbs: [list, watch]
  # These are started and stopped through their pods.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, patch]
  # The finalizer of what is in use.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, resourceflavors, topologies]
    verbs: [patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
    verbs: [patch]
  # Kubernetes' gang API, in its own group and in Muster's.
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, compositepodgroups/status, podgroups, podgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.muster.dev]
    resources: [podgroups]
    verbs: [create, delete]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets/status]
    verbs: [patch]
  # Telling the server's own versions of that API from those that Muster serves.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1alpha1.scheduling.k8s.io
      - v1alpha2.scheduling.k8s.io
      - v1alpha3.scheduling.k8s.io
      - v1beta1.scheduling.k8s.io
    verbs: [get]
  # Deleting those that Muster has registered, also once the aggregated API is switched off.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha2.scheduling.k8s.io, v1alpha3.scheduling.k8s.io, v1beta1.scheduling.k8s.io]
    verbs: [delete]
  # Registering its own webhooks.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [muster]
    verbs: [get, patch]
  # The same for the one that converts between the versions of Kueue's kinds.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - admissionchecks.kueue.x-k8s.io
      - clusterqueues.kueue.x-k8s.io
      - cohorts.kueue.x-k8s.io
      - localqueues.kueue.x-k8s.io
      - multikueueclusters.kueue.x-k8s.io
      - multikueueconfigs.kueue.x-k8s.io
      - workloads.kueue.x-k8s.io
    verbs: [get, patch]
  # Noticing a running Kueue.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [c1f6bfd2.kueue.x-k8s.io]
    verbs: [get]
  # Clearing what a stopped Kueue left behind.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ .Values.kueueName }}-mutating-webhook-configuration]
    verbs: [delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ .Values.kueueName }}-validating-webhook-configuration]
    verbs: [delete]
  # The same, and deleting Muster's own once the visibility API is switched off.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.visibility.muster.dev, v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [delete, get]
  # Standing in for Volcano.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [create, list, patch, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [create, delete, list, patch, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes/status]
    verbs: [patch]
  # The owner of pods that name no group may say how many of them start together.
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  {{- if $volcano.jobs }}
  # Running Volcano's Jobs. A Secret is only ever created.
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [create, delete, list, patch, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs]
    verbs: [list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/status, jobs/status]
    verbs: [patch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/finalizers, jobs/finalizers]
    verbs: [update]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [delete, list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows, jobtemplates]
    verbs: [list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/status, jobtemplates/status]
    verbs: [patch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/finalizers]
    verbs: [update]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods, secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, delete, get, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [create, delete, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, delete, get]
  {{- end }}
  # A Role would need Volcano's namespace to exist.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $volcano.release }}-controller-configmap, {{ $volcano.release }}-scheduler-configmap]
    verbs: [list, watch]
  # Noticing a running Volcano, and clearing what a stopped one left behind.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [volcano]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames:
      - volcano-admission-service-jobs-mutate
      - volcano-admission-service-podgroups-mutate
      - volcano-admission-service-pods-mutate
      - volcano-admission-service-queues-mutate
    verbs: [delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames:
      - volcano-admission-service-cronjobs-validate
      - volcano-admission-service-hypernodes-validate
      - volcano-admission-service-jobflows-validate
      - volcano-admission-service-jobs-validate
      - volcano-admission-service-podgroups-validate
      - volcano-admission-service-pods-validate
      - volcano-admission-service-queues-validate
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster
  labels:
    {{- include "muster.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [muster-brake]
    verbs: [delete, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [muster-webhook-tls]
    verbs: [get{{ if not .Values.certManager.enabled }}, patch{{ end }}]
  {{- if $multiKueue.enabled }}
  # The kubeconfigs of its workers.
  - apiGroups: [""]
    resources: [secrets]
    {{- with $multiKueue.secrets }}
    resourceNames: {{ toJson . }}
    {{- end }}
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: {{ .Release.Namespace | quote }}
{{- range $volcano.secrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ printf "muster-reads-%s" .name | quote }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .name | quote }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ printf "muster-reads-%s" .name | quote }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ printf "muster-reads-%s" .name | quote }}
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
