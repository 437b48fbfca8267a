apiVersion: kubeflow.org/v2beta1
kind: MPIJob
plural: mpijobs
suspend: spec.runPolicy.suspend
podSets:
  - each: spec.mpiReplicaSpecs
    order: [launcher, worker]
    template: template
    count: replicas
    indexLabel: training.kubeflow.org/replica-index
    nameLabel: training.kubeflow.org/job-role
jobNameLabel: training.kubeflow.org/job-name
priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
deadline: spec.runPolicy.activeDeadlineSeconds
succeeded: [{condition: Succeeded}]
failed: [{condition: Failed}]
active: [{field: status.replicaStatuses.*.active}]
managedBy: spec.runPolicy.managedBy
operator: kubeflow.org/mpi-operator
