# It is read in code.
apiVersion: batch/v1
kind: Job
plural: jobs
suspend: spec.suspend
