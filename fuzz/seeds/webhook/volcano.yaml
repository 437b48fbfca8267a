apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}
spec:
  minAvailable: 2
  plugins: {mpi: [--master=a, --worker=b, --port=22], svc: []}
  policies: [{event: PodEvicted, action: RestartJob, timeout: 1m}]
  tasks:
    - {name: a, replicas: 1, template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}}
    - name: b
      replicas: 4
      dependsOn: {name: [a]}
      partitionPolicy: {totalPartitions: 2, partitionSize: 2, minPartitions: 1}
      template: {spec: {containers: [{name: c, resources: {limits: {cpu: '2'}}}]}}
