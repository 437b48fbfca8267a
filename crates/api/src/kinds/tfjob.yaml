apiVersion: kubeflow.org/v1
kind: TFJob
plural: tfjobs
suspend: spec.runPolicy.suspend
podSets:
  - each: spec.tfReplicaSpecs
    order: [chief, master, ps, worker, evaluator]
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
