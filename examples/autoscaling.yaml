# Two node pools start empty. A gang of 4 nodes tries spot, which has no stock, and after one time-out gets on-demand.
#   muster sandbox examples/autoscaling.yaml
apiVersion: config.muster.dev/v1beta1
kind: Configuration
provisioningTimeout: 10s
---
# With max-nodes, a Node is the template of one of the sandbox's pools.
apiVersion: v1
kind: Node
metadata:
  name: spot
  labels: {example.com/capacity-type: spot}
  annotations: {sandbox.muster.dev/max-nodes: "4", sandbox.muster.dev/stockout: "true"}
---
apiVersion: v1
kind: Node
metadata:
  name: on-demand
  labels: {example.com/capacity-type: on-demand}
  annotations: {sandbox.muster.dev/max-nodes: "4", sandbox.muster.dev/node-delay: 1s}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
spec:
  nodeLabels: {example.com/capacity-type: spot}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: on-demand}
spec:
  nodeLabels: {example.com/capacity-type: on-demand}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: spot
          resources: [{name: nvidia.com/gpu, nominalQuota: 32}]
        - name: on-demand
          resources: [{name: nvidia.com/gpu, nominalQuota: 32}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: default}
spec: {clusterQueue: research}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: trainer, image: registry.example.com/trainer, resources: {limits: {nvidia.com/gpu: 8}}}
