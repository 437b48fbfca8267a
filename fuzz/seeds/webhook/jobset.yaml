apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  replicatedJobs:
    - name: a
      replicas: 2
      template: {spec: {parallelism: 2, template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}}}
