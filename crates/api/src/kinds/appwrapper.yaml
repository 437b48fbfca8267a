# Its pod sets are worked out in code.
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
plural: appwrappers
suspend: spec.suspend
succeeded: [{field: status.phase, in: [Succeeded]}]
failed: [{field: status.phase, in: [Failed]}]
active: [{condition: QuotaReserved}]
managedBy: spec.managedBy
operator: workload.codeflare.dev/appwrapper-controller
