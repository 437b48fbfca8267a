apiVersion: batch/v1
kind: Job
metadata:
  namespace: language
  name: finetune
  labels: {kueue.x-k8s.io/queue-name: training}
  annotations: {muster.dev/expected-runtime: 10s}
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}
    spec:
      restartPolicy: Never
      containers:
        - name: trainer
          image: example.com/trainer
          resources:
            limits: {nvidia.com/gpu: 8}
