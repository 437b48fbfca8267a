apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
spec:
  cohort: all # shared
  admissionChecks: [a, b]
  flavorFungibility:
    whenCanBorrow: Borrow
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: MultiKueueCluster
spec:
  kubeConfig: {location: east, locationType: Secret}
---
apiVersion: config.kueue.x-k8s.io/v1beta1
kind: Configuration
waitForPodsReady:
  enable: true
fairSharing: {enable: true}
