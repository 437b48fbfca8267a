# For each worker cluster: the account as which a manager sends it jobs. Leave out the kinds that you do not send.
apiVersion: v1
kind: ServiceAccount
metadata: {name: multikueue, namespace: kube-system}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: multikueue
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: multikueue}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: multikueue}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, list, patch, watch]
  # Opening a preemption gate.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [create, delete, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [create, delete, list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [create, delete, list, watch]
  - apiGroups: [workload.codeflare.dev]
    resources: [appwrappers]
    verbs: [create, delete, list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs]
    verbs: [create, delete, list, watch]
  # These take edits while they run.
  - apiGroups: [ray.io]
    resources: [rayservices]
    verbs: [create, delete, list, patch, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [create, delete, list, patch, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [create, delete, list, patch, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: multikueue}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: multikueue}
subjects:
  - {kind: ServiceAccount, name: multikueue, namespace: kube-system}
