# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    shortNames:
    - pg
    - podgroup-v1beta1
    singular: podgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: STATUS
      type: string
    - jsonPath: .spec.minMember
      name: minMember
      type: integer
    - jsonPath: .status.running
      name: RUNNINGS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.queue
      name: QUEUE
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          Pods that start together. A pod joins by the annotation
          `scheduling.k8s.io/group-name`.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its minimum, its queue and its topology.
            properties:
              minMember:
                default: 0
                description: How many pods must have a node before any is bound.
                format: int32
                minimum: 0.0
                type: integer
              minResources:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: >-
                  The quota that the group needs in order to start, whether or not its pods exist
                  yet.
                type: object
              minTaskMember:
                additionalProperties:
                  format: int32
                  type: integer
                description: The same for each role. It counts only if minMember is at least the sum.
                type: object
              networkTopology:
                description: How close together its pods are.
                properties:
                  highestTierAllowed:
                    description: The pods are inside one HyperNode of at most this tier.
                    format: int32
                    minimum: 0.0
                    type: integer
                  highestTierName:
                    description: The same, by a HyperNode's tierName.
                    type: string
                  mode:
                    default: hard
                    description: Whether the bound must hold.
                    enum:
                    - hard
                    - soft
                    type: string
                type: object
              priorityClassName:
                description: The PriorityClass that orders it. Without one, its highest pod does.
                type: string
              queue:
                default: default
                description: Its Queue.
                type: string
              subGroupPolicy:
                description: How its pods are split into smaller gangs.
                items:
                  description: Splits some pods into sub-groups, each of which starts whole.
                  properties:
                    labelSelector:
                      description: The pods that it splits. Without it, all.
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
                    matchLabelKeys:
                      description: Pods with the same values of these labels are one sub-group.
                      items:
                        type: string
                      type: array
                    minSubGroups:
                      description: How many sub-groups the group needs. By default none.
                      format: int32
                      minimum: 0.0
                      type: integer
                    name:
                      default: ""
                      description: Its name.
                      type: string
                    networkTopology:
                      description: How close together the pods of a sub-group are.
                      properties:
                        highestTierAllowed:
                          description: The pods are inside one HyperNode of at most this tier.
                          format: int32
                          minimum: 0.0
                          type: integer
                        highestTierName:
                          description: The same, by a HyperNode's tierName.
                          type: string
                        mode:
                          default: hard
                          description: Whether the bound must hold.
                          enum:
                          - hard
                          - soft
                          type: string
                      type: object
                    subGroupSize:
                      description: How many pods a sub-group needs. By default 1.
                      format: int32
                      minimum: 1.0
                      type: integer
                  type: object
                type: array
            type: object
          status:
            description: What was last observed.
            properties:
              conditions:
                description: Whether it is scheduled, and if not, why.
                items:
                  description: One aspect of a PodGroup's state.
                  properties:
                    lastTransitionTime:
                      description: When it came about.
                      format: date-time
                      type: string
                    message:
                      default: ""
                      description: The cause, for people.
                      type: string
                    reason:
                      default: ""
                      description: The cause, for programs.
                      type: string
                    status:
                      default: ""
                      description: True or False.
                      type: string
                    transitionID:
                      default: ""
                      description: Differs from one transition to the next.
                      type: string
                    type:
                      default: ""
                      description: Scheduled or Unschedulable.
                      type: string
                  type: object
                type: array
              failed:
                description: How many have failed.
                format: int32
                type: integer
              phase:
                description: Pending, Inqueue, Running, Unknown or Completed.
                type: string
              running:
                description: How many of its pods run.
                format: int32
                type: integer
              succeeded:
                description: How many have succeeded.
                format: int32
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
