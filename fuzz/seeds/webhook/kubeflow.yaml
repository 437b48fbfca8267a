apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  pytorchReplicaSpecs:
    Worker: {replicas: 2, template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  runtimeRef: {name: torch}
  trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 1}}}
