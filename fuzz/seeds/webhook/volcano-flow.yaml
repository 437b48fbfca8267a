apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  schedule: '*/5 * * * *'
  jobTemplate: {spec: {tasks: [{name: a, replicas: 1, template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}}]}}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobFlow
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  flows: [{name: a}, {name: b, dependsOn: {targets: [a]}}]
