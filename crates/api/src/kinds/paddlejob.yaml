apiVersion: kubeflow.org/v1
kind: PaddleJob
plural: paddlejobs
suspend: spec.runPolicy.suspend
podSets:
  - each: spec.paddleReplicaSpecs
    order: [master, worker]
    template: template
    count: replicas
    indexLabel: training.kubeflow.org/replica-index
    nameLabel: training.kubeflow.org/replica-type
jobNameLabel: training.kubeflow.org/job-name
priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
deadline: spec.runPolicy.activeDeadlineSeconds
succeeded: [{condition: Succeeded}]
failed: [{condition: Failed}]
active: [{field: status.replicaStatuses.*.active}]
managedBy: spec.runPolicy.managedBy
operator: kubeflow.org/training-operator
