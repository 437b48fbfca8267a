apiVersion: apps/v1
kind: Deployment
plural: deployments
podSets:
  - {name: main, template: spec.template, count: spec.replicas}
