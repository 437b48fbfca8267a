apiVersion: scheduling.k8s.io/v1alpha1 # old
kind: Workload
metadata: {name: w}
spec:
  podGroups:
  - policy: &gang {gang: {minCount: 2}}
    name: a
  - {name: b, policy: *gang}
---
# A pod
apiVersion: v1
kind: Pod
spec:
  containers: []
  workloadRef:
    name: w # which
    podGroup: a
    podGroupReplicaKey: "0"
