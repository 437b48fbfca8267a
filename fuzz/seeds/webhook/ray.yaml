apiVersion: ray.io/v1
kind: RayJob
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  rayClusterSpec:
    headGroupSpec: {template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}}
    workerGroupSpecs:
      - groupName: g
        replicas: 2
        numOfHosts: 2
        template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}
