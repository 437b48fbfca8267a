apiVersion: apps/v1
kind: StatefulSet
plural: statefulsets
podSets:
  - {name: main, template: spec.template, count: spec.replicas, indexLabel: apps.kubernetes.io/pod-index}
forwarded: [spec]
