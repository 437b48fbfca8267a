# The nodes of the worker west, for the sandbox.
apiVersion: v1
kind: Node
metadata: {name: west-1}
status:
  allocatable: {nvidia.com/gpu: "8", cpu: "64", memory: 512Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: west-2}
status:
  allocatable: {nvidia.com/gpu: "8", cpu: "64", memory: 512Gi, pods: "110"}
