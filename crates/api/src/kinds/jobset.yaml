# Its pod sets are worked out in code.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
plural: jobsets
suspend: spec.suspend
succeeded: [{condition: Completed}]
failed: [{condition: Failed}]
active: [{field: status.replicatedJobsStatus.*.active}]
managedBy: spec.managedBy
operator: jobset.sigs.k8s.io/jobset-controller
