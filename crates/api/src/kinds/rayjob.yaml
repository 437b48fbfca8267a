# Its pod sets are worked out in code.
apiVersion: ray.io/v1
kind: RayJob
plural: rayjobs
suspend: spec.suspend
deadline: spec.activeDeadlineSeconds
succeeded: [{field: status.jobDeploymentStatus, in: [Complete]}]
failed: [{field: status.jobDeploymentStatus, in: [Failed, ValidationFailed]}]
active: [{field: status.jobDeploymentStatus, notIn: [Suspended]}]
message: status.message
managedBy: spec.managedBy
operator: ray.io/kuberay-operator
