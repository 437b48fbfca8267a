# Both workers have 16 GPUs and the quota for them. Only west has a node for a pod of 8, so the large job runs there.
#   cd examples/multikueue && muster sandbox manager.yaml --worker east=east.yaml --worker west=west.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: east}
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: east}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: west}
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: west}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: everywhere}
spec:
  clusters: [east, west]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: dispatch}
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: everywhere}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: gpu}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks: [{name: dispatch}]
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: gpu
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
  name: large
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {muster.dev/expected-runtime: 4s}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/trainer
          resources:
            limits: {nvidia.com/gpu: 8}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: small
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {muster.dev/expected-runtime: 2s}
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/trainer
          resources:
            limits: {nvidia.com/gpu: 4}
