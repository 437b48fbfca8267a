# Its pod sets are worked out in code.
apiVersion: ray.io/v1
kind: RayService
plural: rayservices
suspend: spec.rayClusterConfig.suspend
active: [{condition: Ready}]
