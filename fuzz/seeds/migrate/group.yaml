apiVersion: 'scheduling.k8s.io/v1alpha2'
kind: PodGroup
spec:
  podGroupTemplateRef: # origin
    workload:
      workloadName: w

      podGroupTemplateName: t
  disruptionMode: PodGroup
status:
  conditions:
  - type: PodGroupScheduled
