# It is read in code.
apiVersion: batch/v1
kind: Job
plural: jobs
suspend: spec.suspend
succeeded: [{condition: Complete}]
failed: [{condition: Failed}]
managedBy: spec.managedBy
operator: kubernetes.io/job-controller
