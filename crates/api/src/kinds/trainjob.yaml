# Its pod sets are worked out in code.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
plural: trainjobs
suspend: spec.suspend
deadline: spec.activeDeadlineSeconds
succeeded: [{condition: Complete}]
failed: [{condition: Failed}]
active: [{field: status.jobsStatus.*.active}]
managedBy: spec.managedBy
operator: trainer.kubeflow.org/trainjob-controller
