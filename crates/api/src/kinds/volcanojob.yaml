apiVersion: batch.volcano.sh/v1alpha1
kind: Job
plural: jobs
