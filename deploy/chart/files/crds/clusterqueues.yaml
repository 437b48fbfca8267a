# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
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
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    shortNames:
    - cq
    singular: clusterqueue
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cohortName
      name: Cohort
      type: string
    - jsonPath: .spec.queueingStrategy
      name: Strategy
      priority: 1
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      priority: 1
      type: integer
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A pool of quota, with the rules by which workloads are admitted to it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its quota and rules.
            properties:
              admissionChecksStrategy:
                description: The checks that a workload must pass after it has reserved quota.
                properties:
                  admissionChecks:
                    description: The checks, each with the flavors that it applies to.
                    items:
                      description: Where one admission check applies.
                      properties:
                        name:
                          description: The AdmissionCheck.
                          maxLength: 316
                          minLength: 1
                          type: string
                        onFlavors:
                          description: The flavors that it applies to. All if empty.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - admissionChecks
                type: object
              admissionScope:
                description: Whether past usage orders its LocalQueues.
                properties:
                  admissionMode:
                    description: Whether the LocalQueue that has used the least goes first.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              cohortName:
                description: The cohort in which it borrows and lends. That need not exist as an object.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              concurrentAdmissionPolicy:
                description: Has a workload try several flavors at once. It cannot change.
                properties:
                  migration:
                    description: Whether it moves once it is admitted.
                    properties:
                      constraints:
                        description: Where it may move.
                        properties:
                          lastAcceptableFlavorName:
                            description: The last flavor in the list that is worth moving to.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        type: object
                      mode:
                        description: Whether it moves to an earlier flavor that frees up.
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
              fairSharing:
                description: Its weight in its cohort.
                properties:
                  weight:
                    default: "1"
                    description: Twice the weight earns twice the share. With 0, all others come first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              flavorFungibility:
                default:
                  whenCanBorrow: MayStopSearch
                  whenCanPreempt: TryNextFlavor
                description: When to pass over a flavor for a later one.
                properties:
                  preference:
                    description: Which of the two to choose when every flavor takes one. Borrowing if absent.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                  whenCanBorrow:
                    default: MayStopSearch
                    description: What to do at a flavor that takes borrowing.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: What to do at a flavor that takes preemption.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                type: object
                x-kubernetes-validations:
                - message: preference needs whenCanBorrow and whenCanPreempt to be TryNextFlavor
                  rule: "!has(self.preference) || self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor'"
              namespaceSelector:
                description: "The namespaces that may use it: none if absent, and all if empty."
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
                x-kubernetes-map-type: atomic
              preemption:
                default:
                  borrowWithinCohort:
                    policy: Never
                  reclaimWithinCohort: Never
                  withinClusterQueue: Never
                description: Whom its workloads may evict.
                properties:
                  borrowWithinCohort:
                    default:
                      policy: Never
                    description: Which workloads of borrowing queues it may evict in order to borrow.
                    properties:
                      maxPriorityThreshold:
                        description: The highest priority that a victim may have.
                        format: int32
                        type: integer
                      policy:
                        default: Never
                        description: Nobody, or workloads of lower priority.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                    type: object
                  reclaimWithinCohort:
                    default: Never
                    description: >-
                      Which workloads of borrowing queues it may evict to get its own queue's quota
                      back.
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  withinClusterQueue:
                    default: Never
                    description: Which workloads of its own queue it may evict.
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                type: object
                x-kubernetes-validations:
                - message: borrowWithinCohort.policy must be Never when reclaimWithinCohort is
                  rule: self.reclaimWithinCohort != 'Never' || self.borrowWithinCohort.policy == 'Never'
              queueingStrategy:
                default: BestEffortFIFO
                description: >-
                  Under StrictFIFO a workload that does not fit blocks those behind it. Under
                  BestEffortFIFO they may pass.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              resourceGroups:
                description: Its quota.
                items:
                  description: Resources that a pod set takes from one and the same flavor.
                  properties:
                    coveredResources:
                      description: The resources. None may be in another group.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      description: >-
                        The flavors that supply them, in the order in which they are tried. None may be
                        in another group.
                      items:
                        description: The quotas in one flavor.
                        properties:
                          name:
                            description: The ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each of the group's resources, in the order of coveredResources.
                            items:
                              description: The quota for one resource in one flavor.
                              properties:
                                borrowingLimit:
                                  description: How much may be borrowed from the cohort on top. Unlimited if absent.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: How much of the unused quota others may borrow. All of it if absent.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: How much can be used without borrowing.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: every flavor must list as many resources as coveredResources does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
              stopPolicy:
                default: None
                description: Hold stops new admissions. HoldAndDrain also evicts what is admitted.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
            x-kubernetes-validations:
            - message: borrowingLimit must not be set without cohortName
              rule: >-
                has(self.cohortName) || !has(self.resourceGroups) ||
                self.resourceGroups.all(group, group.flavors.all(flavor, flavor.resources.all(quota,
                !has(quota.borrowingLimit))))
          status:
            description: What was last observed.
            properties:
              admittedWorkloads:
                default: 0
                description: How many unfinished workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active says whether it can admit workloads, and if not, why.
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
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      maxLength: 1024
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fairSharing:
                description: Its standing under fair sharing.
                properties:
                  weightedShare:
                    description: >-
                      The largest part of any resource that is borrowed, in thousandths, divided by
                      the weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                description: The quota that its workloads hold.
                items:
                  description: The quota held in one flavor.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource.
                      items:
                        description: The quota held of one resource.
                        properties:
                          borrowed:
                            default: "0"
                            description: The amount beyond the nominal quota.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            default: "0"
                            description: The amount, including what is borrowed.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: The quota that its admitted workloads hold.
                items:
                  description: The quota held in one flavor.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: The amount of each resource.
                      items:
                        description: The quota held of one resource.
                        properties:
                          borrowed:
                            default: "0"
                            description: The amount beyond the nominal quota.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            default: "0"
                            description: The amount, including what is borrowed.
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                default: 0
                description: How many workloads wait for quota.
                format: int32
                type: integer
              reservingWorkloads:
                default: 0
                description: How many unfinished workloads hold quota.
                format: int32
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.cohort
      name: Cohort
      type: string
    - jsonPath: .spec.queueingStrategy
      name: Strategy
      priority: 1
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      priority: 1
      type: integer
    deprecated: true
    deprecationWarning: "kueue.x-k8s.io/v1beta1 ClusterQueue is deprecated: use v1beta2, to which muster migrate converts"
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
              admissionChecks:
                items:
                  maxLength: 316
                  minLength: 1
                  type: string
                maxItems: 64
                type: array
              admissionChecksStrategy:
                properties:
                  admissionChecks:
                    items:
                      properties:
                        name:
                          maxLength: 316
                          minLength: 1
                          type: string
                        onFlavors:
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              admissionScope:
                properties:
                  admissionMode:
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              cohort:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              fairSharing:
                properties:
                  weight:
                    default: "1"
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              flavorFungibility:
                default:
                  whenCanBorrow: MayStopSearch
                  whenCanPreempt: TryNextFlavor
                properties:
                  preference:
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                  whenCanBorrow:
                    default: MayStopSearch
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Borrow
                    - null
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Preempt
                    - null
                    type: string
                type: object
                x-kubernetes-validations:
                - message: preference needs whenCanBorrow and whenCanPreempt to be TryNextFlavor
                  rule: "!has(self.preference) || self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor'"
              namespaceSelector:
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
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
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              preemption:
                default:
                  borrowWithinCohort:
                    policy: Never
                  reclaimWithinCohort: Never
                  withinClusterQueue: Never
                properties:
                  borrowWithinCohort:
                    default:
                      policy: Never
                    properties:
                      maxPriorityThreshold:
                        format: int32
                        type: integer
                      policy:
                        default: Never
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                    type: object
                  reclaimWithinCohort:
                    default: Never
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  withinClusterQueue:
                    default: Never
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                type: object
                x-kubernetes-validations:
                - message: borrowWithinCohort.policy must be Never when reclaimWithinCohort is
                  rule: self.reclaimWithinCohort != 'Never' || self.borrowWithinCohort.policy == 'Never'
              queueingStrategy:
                default: BestEffortFIFO
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              resourceGroups:
                items:
                  properties:
                    coveredResources:
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      items:
                        properties:
                          name:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            items:
                              properties:
                                borrowingLimit:
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                                nominalQuota:
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: every flavor must list as many resources as coveredResources does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
              stopPolicy:
                default: None
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
            x-kubernetes-validations:
            - message: borrowingLimit must not be set without cohort
              rule: >-
                has(self.cohort) || !has(self.resourceGroups) || self.resourceGroups.all(group,
                group.flavors.all(flavor, flavor.resources.all(quota,
                !has(quota.borrowingLimit))))
            - message: admissionChecks must not be set together with admissionChecksStrategy
              rule: "!has(self.admissionChecks) || size(self.admissionChecks) == 0 || !has(self.admissionChecksStrategy)"
          status:
            properties:
              admittedWorkloads:
                default: 0
                format: int32
                type: integer
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      maxLength: 1024
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fairSharing:
                properties:
                  admissionFairSharingStatus:
                    properties:
                      consumedResources:
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        type: object
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                items:
                  properties:
                    name:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      items:
                        properties:
                          borrowed:
                            default: "0"
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            type: string
                          total:
                            default: "0"
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                items:
                  properties:
                    name:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      items:
                        properties:
                          borrowed:
                            default: "0"
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            type: string
                          total:
                            default: "0"
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                default: 0
                format: int32
                type: integer
              pendingWorkloadsStatus:
                properties:
                  clusterQueuePendingWorkload:
                    items:
                      properties:
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  lastChangeTime:
                    format: date-time
                    type: string
                required:
                - lastChangeTime
                type: object
              reservingWorkloads:
                default: 0
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
