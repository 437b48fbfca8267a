# Kubernetes' own gang API. Try it with `muster sandbox examples/gangs.yaml`, or `muster simulate`.
# A cluster needs Muster's aggregated API for it, or else the apiVersion scheduling.muster.dev/v1beta1.
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata: {name: train}
spec:
  schedulingPolicy: {gang: {minCount: 4}}
  schedulingConstraints: {topology: [{key: example.com/rack}]}
  disruptionMode: {all: {}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      # It stands in for spec.schedulingGroup.podGroupName, which most servers refuse.
      annotations: {muster.dev/pod-group: train}
    spec:
      restartPolicy: Never
      containers:
        - {name: trainer, image: registry.example.com/trainer, resources: {limits: {nvidia.com/gpu: 8}}}
---
# A Job may describe its own group. The annotation stands in for spec.scheduling.
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  annotations:
    muster.dev/scheduling: "{schedulingPolicy: {gang: {}}}"
spec:
  parallelism: 14
  completions: 14
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: evaluator, image: registry.example.com/evaluator, resources: {limits: {nvidia.com/gpu: 8}}}
