apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  components:
    - podSets: [{path: template.spec.template, replicas: 2}]
      template:
        apiVersion: batch/v1
        kind: Job
        spec: {template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}}
