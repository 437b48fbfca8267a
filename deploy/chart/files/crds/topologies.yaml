# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    shortNames:
    - topo
    singular: topology
  scope: Cluster
  versions:
  - additionalPrinterColumns: []
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          A hierarchy of node labels, such as block, rack and host, that says which nodes
          are close to each other.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The hierarchy.
            properties:
              levels:
                description: The levels, widest first.
                items:
                  description: One level of a topology.
                  properties:
                    nodeLabel:
                      description: The label whose value names a node's domain at this level.
                      maxLength: 316
                      minLength: 1
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: a level must not be listed twice
                  rule: self.all(a, self.exists_one(b, a == b))
                - message: kubernetes.io/hostname must be the last level
                  rule: >-
                    self.all(level, level.nodeLabel != 'kubernetes.io/hostname' || level ==
                    self[size(self) - 1])
                - message: levels are immutable unless the last one is and stays kubernetes.io/hostname
                  rule: >-
                    self == oldSelf || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'
                    && oldSelf[size(oldSelf) - 1].nodeLabel == 'kubernetes.io/hostname'
            required:
            - levels
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns: []
    deprecated: true
    deprecationWarning: "kueue.x-k8s.io/v1beta1 Topology is deprecated: use v1beta2, to which muster migrate converts"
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
              levels:
                items:
                  properties:
                    nodeLabel:
                      maxLength: 316
                      minLength: 1
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: a level must not be listed twice
                  rule: self.all(a, self.exists_one(b, a == b))
                - message: kubernetes.io/hostname must be the last level
                  rule: >-
                    self.all(level, level.nodeLabel != 'kubernetes.io/hostname' || level ==
                    self[size(self) - 1])
                - message: levels are immutable unless the last one is and stays kubernetes.io/hostname
                  rule: >-
                    self == oldSelf || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'
                    && oldSelf[size(oldSelf) - 1].nodeLabel == 'kubernetes.io/hostname'
            required:
            - levels
            type: object
        type: object
    served: true
    storage: false
