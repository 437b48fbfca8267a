# GPUs as DRA devices. Try it with `muster sandbox examples/devices.yaml`, whose nodes then publish some.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  deviceClassMappings: [{name: example.com/gpu, deviceClassNames: [gpu.example.com]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [example.com/gpu]
      flavors: [{name: any, resources: [{name: example.com/gpu, nominalQuota: 16}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main}
spec: {clusterQueue: research}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: four-close-gpus}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.example.com
            count: 4
            selectors:
              - cel: {expression: "device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('40Gi'))"}
      constraints: [{matchAttribute: gpu.example.com/numa}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpus, resourceClaimTemplateName: four-close-gpus}]
      containers: [{name: main, image: example.com/train, resources: {claims: [{name: gpus}]}}]
