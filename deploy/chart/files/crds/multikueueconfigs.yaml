# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multikueueconfigs.kueue.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: muster-webhook
          namespace: muster-system
          path: /convert
          port: 9443
      conversionReviewVersions:
      - v1
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueConfig
    listKind: MultiKueueConfigList
    plural: multikueueconfigs
    shortNames:
    - mkconf
    singular: multikueueconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns: []
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The clusters that a MultiKueue admission check may send workloads to.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its clusters.
            properties:
              clusters:
                description: The names of MultiKueueClusters.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: must not name a cluster twice
                  rule: self.all(a, self.exists_one(b, a == b))
              quotaManagement:
                description: Who sets the quota of the manager's ClusterQueue.
                enum:
                - Manual
                - Automated
                type: string
            required:
            - clusters
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns: []
    deprecated: true
    deprecationWarning: "kueue.x-k8s.io/v1beta1 MultiKueueConfig is deprecated: use v1beta2, to which muster migrate converts"
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Deprecated. The fields are described in v1beta2.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusters:
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: must not name a cluster twice
                  rule: self.all(a, self.exists_one(b, a == b))
            required:
            - clusters
            type: object
        type: object
    served: true
    storage: false
