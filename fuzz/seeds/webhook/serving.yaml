apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 3
    workerTemplate: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  replicas: 2
  template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}
