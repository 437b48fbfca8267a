# One team with 32 GPUs of quota, and two jobs that each need 24 of them in one rack.
# The second waits, says why, and starts when the first has finished.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: racks
spec:
  levels:
  - nodeLabel: example.com/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: h100
spec:
  nodeLabels:
    example.com/gpu: h100
  topologyName: racks
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: h100
      resources:
      - name: nvidia.com/gpu
        nominalQuota: 32
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: training
  namespace: default
spec:
  clusterQueue: research
---
apiVersion: batch/v1
kind: Job
metadata:
  name: first
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: example.com/train
        resources:
          limits:
            nvidia.com/gpu: 8
---
apiVersion: batch/v1
kind: Job
metadata:
  name: second
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: example.com/train
        resources:
          limits:
            nvidia.com/gpu: 8
