# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypernodes.topology.volcano.sh
spec:
  group: topology.volcano.sh
  names:
    kind: HyperNode
    listKind: HyperNodeList
    plural: hypernodes
    shortNames:
    - hn
    singular: hypernode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.tier
      name: Tier
      type: string
    - jsonPath: .spec.tierName
      name: TierName
      type: string
    - jsonPath: .status.nodeCount
      name: NodeCount
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Nodes, or smaller HyperNodes, that are close together on the network.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its tier and its members.
            properties:
              members:
                description: What it holds.
                items:
                  description: Some members of a HyperNode.
                  properties:
                    selector:
                      default: {}
                      description: Which of them.
                      properties:
                        exactMatch:
                          description: By name.
                          properties:
                            name:
                              default: ""
                              description: Its name.
                              type: string
                          type: object
                        labelMatch:
                          description: By labels. Only for nodes.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        regexMatch:
                          description: By a pattern of names.
                          properties:
                            pattern:
                              default: ""
                              description: A regular expression, which may match any part of a name.
                              type: string
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give only one of exactMatch, regexMatch and labelMatch
                        rule: "(has(self.exactMatch) ? 1 : 0) + (has(self.regexMatch) ? 1 : 0) + (has(self.labelMatch) ? 1 : 0) <= 1"
                    type:
                      description: Their kind.
                      enum:
                      - Node
                      - HyperNode
                      type: string
                  required:
                  - type
                  type: object
                type: array
              tier:
                default: 0
                description: The lower it is, the closer its members are. It is above that of each member.
                format: int32
                minimum: 0.0
                type: integer
              tierName:
                description: A name by which groups can ask for this tier.
                type: string
            type: object
          status:
            description: What was last observed.
            properties:
              conditions:
                description: Valid says whether all its members could be taken in.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              nodeCount:
                description: How many nodes are in it or below it.
                format: int64
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
