# Its pod sets are worked out in code.
apiVersion: ray.io/v1
kind: RayCluster
plural: rayclusters
suspend: spec.suspend
active: [{field: status.state, in: [ready]}]
managedBy: spec.managedBy
operator: ray.io/kuberay-operator
