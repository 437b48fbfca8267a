# A master and three workers that start together, know each other's names, and start again if one of them fails.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  runningEstimate: 2h
  plugins:
    pytorch: ["--port=29500"]
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      policies:
        - event: TaskCompleted
          action: CompleteJob
      template: &pod
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox
              command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE, led by $MASTER_ADDR"']
              resources:
                limits:
                  nvidia.com/gpu: 8
    - name: worker
      replicas: 3
      template: *pod
