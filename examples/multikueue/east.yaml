# The nodes of the worker east, for the sandbox.
apiVersion: v1
kind: Node
metadata: {name: east-1}
status:
  allocatable: {nvidia.com/gpu: "4", cpu: "64", memory: 512Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: east-2}
status:
  allocatable: {nvidia.com/gpu: "4", cpu: "64", memory: 512Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: east-3}
status:
  allocatable: {nvidia.com/gpu: "4", cpu: "64", memory: 512Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: east-4}
status:
  allocatable: {nvidia.com/gpu: "4", cpu: "64", memory: 512Gi, pods: "110"}
