apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  type: Python
  mode: cluster
  memoryOverheadFactor: '0.2'
  driver: {cores: 1, memory: 512m}
  executor: {instances: 2, coreRequest: 500m, memory: 2g, memoryOverhead: 1g, gpu: {name: a.io/gpu, quantity: 1}}
