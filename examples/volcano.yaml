# Two of Volcano's Queues share two nodes. Try it with: muster sandbox examples/volcano.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, reclaim
    tiers:
      - plugins: [{name: gang}, {name: capacity}]
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2}
status:
  allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec:
  deserved: {nvidia.com/gpu: 12}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: evaluation}
spec:
  deserved: {nvidia.com/gpu: 4}
  capability: {nvidia.com/gpu: 4}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: train}
spec: {queue: research, minMember: 3}
---
# Its three pods start together.
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: train, muster.dev/expected-runtime: 8s}
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/trainer
          resources: {limits: {nvidia.com/gpu: 4}}
---
# It names no group and is given one. Its Queue lets two of its pods run at a time.
apiVersion: batch/v1
kind: Job
metadata: {name: evaluate}
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations: {scheduling.volcano.sh/queue-name: evaluation, muster.dev/expected-runtime: 3s}
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/evaluator
          resources: {limits: {nvidia.com/gpu: 2}}
