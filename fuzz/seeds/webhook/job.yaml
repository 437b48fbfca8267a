apiVersion: batch/v1
kind: Job
metadata:
  name: j
  labels: {kueue.x-k8s.io/queue-name: q, kueue.x-k8s.io/max-exec-time-seconds: '60'}
  annotations: {kueue.x-k8s.io/job-min-parallelism: '1', muster.dev/expected-runtime: 1h}
spec:
  parallelism: 4
  suspend: true
  template:
    metadata: {annotations: {kueue.x-k8s.io/podset-slice-required-topology: rack, kueue.x-k8s.io/podset-slice-size: '2'}}
    spec: {containers: [{name: c, resources: {requests: {cpu: 500m}}}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec: {parallelism: 2, completions: 2, suspend: false, template: {spec: {containers: [{name: c}]}}}
