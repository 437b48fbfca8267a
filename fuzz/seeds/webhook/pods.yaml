apiVersion: v1
kind: Pod
metadata:
  labels: {kueue.x-k8s.io/queue-name: q, kueue.x-k8s.io/pod-group-name: g}
  annotations: {kueue.x-k8s.io/pod-group-total-count: '2'}
spec: {containers: [{name: c}], schedulingGates: [{name: a}]}
---
apiVersion: v1
kind: Pod
metadata:
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: u, controller: true}]
spec: {containers: [{name: c}], workloadRef: {name: w, podGroup: a}}
