# Its pod sets are worked out in code.
apiVersion: ray.io/v1
kind: RayService
plural: rayservices
suspend: spec.rayClusterConfig.suspend
active: [{condition: Ready}]
managedBy: spec.managedBy
operator: ray.io/kuberay-operator
forwarded: [spec.serveConfigV2]
