# Two jobs leave no node empty. An urgent one needs a whole node, and evicts the one that loses the least work.
#   muster sandbox examples/preemption.yaml
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {nvidia.com/gpu: "8", cpu: "64", memory: 512Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2}
status:
  allocatable: {nvidia.com/gpu: "8", cpu: "64", memory: 512Gi, pods: "110"}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: gpu}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 100
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: gpu
          resources: [{name: nvidia.com/gpu, nominalQuota: 16}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: default}
spec: {clusterQueue: research}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {muster.dev/expected-runtime: 12s}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 6}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: notebook
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {muster.dev/expected-runtime: 8s}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 3}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: deadline
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: urgent}
  annotations: {muster.dev/expected-runtime: 5s}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 8}}}
