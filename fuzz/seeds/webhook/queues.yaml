apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: q, annotations: {muster.dev/min-runtime: 5m}}
spec: {cohort: all, admissionChecks: [a], flavorFungibility: {whenCanBorrow: Borrow}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: q}
spec:
  cohortName: all
  fairSharing: {weight: 2}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 8, lendingLimit: 2}]}]}]
