# Its pod sets are worked out in code.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
plural: sparkapplications
suspend: spec.suspend
succeeded: [{field: status.applicationState.state, in: [COMPLETED]}]
failed: [{field: status.applicationState.state, in: [FAILED, SUBMISSION_FAILED]}]
active: [{field: status.applicationState.state, in: [RUNNING, SUSPENDING]}]
message: status.applicationState.errorMessage
