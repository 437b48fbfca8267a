# It is read in code.
apiVersion: v1
kind: Pod
plural: pods
succeeded: [{field: status.phase, in: [Succeeded]}]
failed: [{field: status.phase, in: [Failed]}]
