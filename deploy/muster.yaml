# Generated from the Helm chart by deploy/generate. Install it with kubectl apply --server-side -f.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-system
  labels:
    app.kubernetes.io/name: muster
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: admissionchecks.kueue.x-k8s.io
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
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    shortNames:
    - ac
    singular: admissioncheck
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.controllerName
      name: Controller
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Active
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A condition that a workload must meet after it has reserved quota,
          and the controller that judges it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Who judges it.
            properties:
              controllerName:
                description: The controller that judges it. That cannot change.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              parameters:
                description: An object with settings for that controller.
                properties:
                  apiGroup:
                    description: Its API group.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    description: Its kind.
                    maxLength: 63
                    pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  name:
                    description: Its name.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
            required:
            - controllerName
            type: object
          status:
            description: What its controller says of it.
            properties:
              conditions:
                description: Active says whether its controller is ready to judge
                  workloads.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.controllerName
      name: Controller
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Active
      type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 AdmissionCheck is deprecated: use
      v1beta2, to which muster migrate converts'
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
              controllerName:
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              parameters:
                properties:
                  apiGroup:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    maxLength: 63
                    pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  name:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
              retryDelayMinutes:
                format: int64
                type: integer
            required:
            - controllerName
            type: object
          status:
            properties:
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
                      minimum: 0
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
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
        description: A pool of quota, with the rules by which workloads are admitted
          to it.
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
                description: The checks that a workload must pass after it has reserved
                  quota.
                properties:
                  admissionChecks:
                    description: The checks, each with the flavors that it applies
                      to.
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
                    description: Whether the LocalQueue that has used the least goes
                      first.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              cohortName:
                description: The cohort in which it borrows and lends. That need not
                  exist as an object.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              concurrentAdmissionPolicy:
                description: Has a workload try several flavors at once. It cannot
                  change.
                properties:
                  migration:
                    description: Whether it moves once it is admitted.
                    properties:
                      constraints:
                        description: Where it may move.
                        properties:
                          lastAcceptableFlavorName:
                            description: The last flavor in the list that is worth
                              moving to.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        type: object
                      mode:
                        description: Whether it moves to an earlier flavor that frees
                          up.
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
                    description: Twice the weight earns twice the share. With 0, all
                      others come first.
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
                    description: Which of the two to choose when every flavor takes
                      one. Borrowing if absent.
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
                - message: preference needs whenCanBorrow and whenCanPreempt to be
                    TryNextFlavor
                  rule: '!has(self.preference) || self.whenCanBorrow == ''TryNextFlavor''
                    && self.whenCanPreempt == ''TryNextFlavor'''
              namespaceSelector:
                description: 'The namespaces that may use it: none if absent, and
                  all if empty.'
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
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
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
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
                    description: Which workloads of borrowing queues it may evict
                      in order to borrow.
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
                    description: Which workloads of borrowing queues it may evict
                      to get its own queue's quota back.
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
                - message: borrowWithinCohort.policy must be Never when reclaimWithinCohort
                    is
                  rule: self.reclaimWithinCohort != 'Never' || self.borrowWithinCohort.policy
                    == 'Never'
              queueingStrategy:
                default: BestEffortFIFO
                description: Under StrictFIFO a workload that does not fit blocks
                  those behind it. Under BestEffortFIFO they may pass.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              resourceGroups:
                description: Its quota.
                items:
                  description: Resources that a pod set takes from one and the same
                    flavor.
                  properties:
                    coveredResources:
                      description: The resources. None may be in another group.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      description: The flavors that supply them, in the order in which
                        they are tried. None may be in another group.
                      items:
                        description: The quotas in one flavor.
                        properties:
                          name:
                            description: The ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each of the group's resources,
                              in the order of coveredResources.
                            items:
                              description: The quota for one resource in one flavor.
                              properties:
                                borrowingLimit:
                                  description: How much may be borrowed from the cohort
                                    on top. Unlimited if absent.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: How much of the unused quota others
                                    may borrow. All of it if absent.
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
                  - message: every flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
              stopPolicy:
                default: None
                description: Hold stops new admissions. HoldAndDrain also evicts what
                  is admitted.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
            x-kubernetes-validations:
            - message: borrowingLimit must not be set without cohortName
              rule: has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(group,
                group.flavors.all(flavor, flavor.resources.all(quota, !has(quota.borrowingLimit))))
          status:
            description: What was last observed.
            properties:
              admittedWorkloads:
                default: 0
                description: How many unfinished workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active says whether it can admit workloads, and if not,
                  why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
                    description: The largest part of any resource that is borrowed,
                      in thousandths, divided by the weight.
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
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 ClusterQueue is deprecated: use v1beta2,
      to which muster migrate converts'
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
                - message: preference needs whenCanBorrow and whenCanPreempt to be
                    TryNextFlavor
                  rule: '!has(self.preference) || self.whenCanBorrow == ''TryNextFlavor''
                    && self.whenCanPreempt == ''TryNextFlavor'''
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
                - message: borrowWithinCohort.policy must be Never when reclaimWithinCohort
                    is
                  rule: self.reclaimWithinCohort != 'Never' || self.borrowWithinCohort.policy
                    == 'Never'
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
                  - message: every flavor must list as many resources as coveredResources
                      does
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
              rule: has(self.cohort) || !has(self.resourceGroups) || self.resourceGroups.all(group,
                group.flavors.all(flavor, flavor.resources.all(quota, !has(quota.borrowingLimit))))
            - message: admissionChecks must not be set together with admissionChecksStrategy
              rule: '!has(self.admissionChecks) || size(self.admissionChecks) == 0
                || !has(self.admissionChecksStrategy)'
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
                      minimum: 0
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: cohorts.kueue.x-k8s.io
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
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    shortNames:
    - co
    singular: cohort
  scope: Cluster
  versions:
  - additionalPrinterColumns: []
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A group of ClusterQueues and other Cohorts that lend each other
          their unused quota.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its place in the tree and its own quota.
            properties:
              fairSharing:
                description: Its weight among its siblings.
                properties:
                  weight:
                    default: "1"
                    description: Twice the weight earns twice the share. With 0, all
                      others come first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              parentName:
                description: The cohort that this one belongs to. It need not exist
                  as an object.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              resourceGroups:
                description: Quota that its members share on top of their own, and
                  limits on what passes to and from the parent.
                items:
                  description: Resources that a pod set takes from one and the same
                    flavor.
                  properties:
                    coveredResources:
                      description: The resources. None may be in another group.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      description: The flavors that supply them, in the order in which
                        they are tried. None may be in another group.
                      items:
                        description: The quotas in one flavor.
                        properties:
                          name:
                            description: The ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each of the group's resources,
                              in the order of coveredResources.
                            items:
                              description: The quota for one resource in one flavor.
                              properties:
                                borrowingLimit:
                                  description: How much may be borrowed from the cohort
                                    on top. Unlimited if absent.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: How much of the unused quota others
                                    may borrow. All of it if absent.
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
                  - message: every flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
            type: object
          status:
            description: What was last observed.
            properties:
              fairSharing:
                description: Its standing under fair sharing.
                properties:
                  weightedShare:
                    description: The largest part of any resource that is borrowed,
                      in thousandths, divided by the weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns: []
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 Cohort is deprecated: use v1beta2,
      to which muster migrate converts'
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
              fairSharing:
                properties:
                  weight:
                    default: "1"
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              parentName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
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
                  - message: every flavor must list as many resources as coveredResources
                      does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
            type: object
          status:
            properties:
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
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: colocationconfigurations.config.volcano.sh
spec:
  group: config.volcano.sh
  names:
    kind: ColocationConfiguration
    listKind: ColocationConfigurationList
    plural: colocationconfigurations
    shortNames: []
    singular: colocationconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns: []
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: How the memory of some pods in its namespace is throttled and
          protected. Of several, the newest counts.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What it asks.
            properties:
              memoryQos:
                description: What each of their containers gets.
                properties:
                  highRatio:
                    default: 100
                    description: 'Of its limit, where it is throttled: memory.high.'
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  lowRatio:
                    default: 0
                    description: 'Of its request, what is reclaimed last: memory.low.'
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  minRatio:
                    default: 0
                    description: 'Of its request, what is never reclaimed: memory.min.'
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                type: object
              selector:
                description: The pods. Without it there are none.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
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
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: commands.bus.volcano.sh
spec:
  group: bus.volcano.sh
  names:
    kind: Command
    listKind: CommandList
    plural: commands
    shortNames: []
    singular: command
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .action
      name: ACTION
      type: string
    - jsonPath: .target.name
      name: TARGET
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Something to do to a Job or a Queue. It is deleted, and then
          done at most once.
        properties:
          action:
            description: AbortJob, ResumeJob, RestartJob, TerminateJob, CompleteJob,
              OpenQueue or CloseQueue.
            type: string
          apiVersion:
            type: string
          kind:
            type: string
          message:
            description: The cause, for people.
            type: string
          metadata:
            type: object
          reason:
            description: The cause, for programs.
            type: string
          target:
            description: A Job in its namespace, or a Queue.
            properties:
              apiVersion:
                description: Its group and version.
                type: string
              blockOwnerDeletion:
                description: Not used.
                type: boolean
              controller:
                description: Not used.
                type: boolean
              kind:
                description: Its kind.
                type: string
              name:
                description: Its name.
                type: string
              uid:
                description: If this is given, a later object of that name is left
                  alone.
                type: string
            required:
            - apiVersion
            - kind
            - name
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: cronjobs.batch.volcano.sh
spec:
  group: batch.volcano.sh
  names:
    kind: CronJob
    listKind: CronJobList
    plural: cronjobs
    shortNames:
    - cronvcjob
    - cronvj
    singular: cronjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .spec.timeZone
      name: TIMEZONE
      type: string
    - jsonPath: .spec.suspend
      name: SUSPEND
      type: boolean
    - jsonPath: .status.lastScheduleTime
      name: LAST SCHEDULE
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Creates Jobs on a schedule.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its schedule and its Job.
            properties:
              concurrencyPolicy:
                default: Allow
                description: What a run does about those that are still active.
                enum:
                - Allow
                - Forbid
                - Replace
                - AllowConcurrent
                - ForbidConcurrent
                - ReplaceConcurrent
                type: string
              failedJobsHistoryLimit:
                default: 1
                description: How many Failed Jobs are kept.
                format: uint32
                minimum: 0
                type: integer
              jobTemplate:
                description: What each run is.
                properties:
                  metadata:
                    description: Its labels and annotations.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    default: {}
                    description: Its spec.
                    properties:
                      maxRetry:
                        default: 3
                        description: It fails at this restart.
                        format: int32
                        minimum: 0
                        type: integer
                      minAvailable:
                        description: How many pods start together, and must succeed.
                          By default the sum of its tasks' minimums.
                        format: int32
                        minimum: 0
                        type: integer
                      minSuccess:
                        description: It is complete as soon as so many pods have succeeded.
                        format: int32
                        minimum: 1
                        type: integer
                      networkTopology:
                        description: How close together its pods are.
                        properties:
                          highestTierAllowed:
                            description: The pods are inside one HyperNode of at most
                              this tier.
                            format: int32
                            minimum: 0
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
                      plugins:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        description: The flags of env, svc, ssh, pytorch, tensorflow,
                          mpi, ray and hcclrank.
                        type: object
                      policies:
                        description: What is done about an event for which the task
                          has no policy.
                        items:
                          description: An action, for some events or for an exit code.
                            The first that matches counts.
                          properties:
                            action:
                              description: What is done.
                              enum:
                              - AbortJob
                              - RestartJob
                              - RestartTask
                              - RestartPod
                              - RestartPartition
                              - TerminateJob
                              - CompleteJob
                              - ResumeJob
                              type: string
                            event:
                              description: The event.
                              enum:
                              - '*'
                              - PodFailed
                              - PodEvicted
                              - PodPending
                              - TaskCompleted
                              - TaskFailed
                              - Unknown
                              - JobUpdated
                              type: string
                            events:
                              description: More events.
                              items:
                                description: Something that a policy can answer.
                                enum:
                                - '*'
                                - PodFailed
                                - PodEvicted
                                - PodPending
                                - TaskCompleted
                                - TaskFailed
                                - Unknown
                                - JobUpdated
                                type: string
                              type: array
                            exitCode:
                              description: Instead of events, the code with which
                                the first container of a failed pod has exited.
                              format: int32
                              type: integer
                            timeout:
                              description: How long the pod has to recover first,
                                such as 5m.
                              type: string
                          type: object
                        type: array
                      priorityClassName:
                        description: The PriorityClass that orders it, and that of
                          the pods that name none.
                        type: string
                      queue:
                        default: default
                        description: Its Queue.
                        type: string
                      runningEstimate:
                        description: How long it is expected to run, such as 1h30m.
                        type: string
                      schedulerName:
                        description: The scheduler of the pods that name none. By
                          default volcano.
                        maxLength: 63
                        type: string
                      tasks:
                        description: Its sorts of pod.
                        items:
                          description: Pods that are alike.
                          properties:
                            dependsOn:
                              description: The tasks that must be ready before its
                                pods are created.
                              properties:
                                iteration:
                                  description: How many of them count. By default
                                    all.
                                  enum:
                                  - any
                                  - all
                                  type: string
                                name:
                                  description: Their names.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            maxRetry:
                              description: So many restarts of its containers are
                                the event TaskFailed. By default 3, and with -1 never.
                              format: int32
                              minimum: -1
                              type: integer
                            minAvailable:
                              description: How many of them it needs. By default all,
                                or those of minPartitions.
                              format: int32
                              minimum: 0
                              type: integer
                            name:
                              description: Its name. By default `default` and its
                                position.
                              type: string
                            partitionPolicy:
                              description: How its pods are split into smaller gangs.
                              properties:
                                minPartitions:
                                  default: 0
                                  description: How many the task needs.
                                  format: int32
                                  minimum: 0
                                  type: integer
                                networkTopology:
                                  description: How close together the pods of each
                                    are.
                                  properties:
                                    highestTierAllowed:
                                      description: The pods are inside one HyperNode
                                        of at most this tier.
                                      format: int32
                                      minimum: 0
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
                                partitionSize:
                                  description: How many pods each has.
                                  format: int32
                                  minimum: 1
                                  type: integer
                                totalPartitions:
                                  description: How many there are.
                                  format: int32
                                  minimum: 1
                                  type: integer
                              required:
                              - totalPartitions
                              - partitionSize
                              type: object
                            policies:
                              description: What is done about an event of its pods.
                              items:
                                description: An action, for some events or for an
                                  exit code. The first that matches counts.
                                properties:
                                  action:
                                    description: What is done.
                                    enum:
                                    - AbortJob
                                    - RestartJob
                                    - RestartTask
                                    - RestartPod
                                    - RestartPartition
                                    - TerminateJob
                                    - CompleteJob
                                    - ResumeJob
                                    type: string
                                  event:
                                    description: The event.
                                    enum:
                                    - '*'
                                    - PodFailed
                                    - PodEvicted
                                    - PodPending
                                    - TaskCompleted
                                    - TaskFailed
                                    - Unknown
                                    - JobUpdated
                                    type: string
                                  events:
                                    description: More events.
                                    items:
                                      description: Something that a policy can answer.
                                      enum:
                                      - '*'
                                      - PodFailed
                                      - PodEvicted
                                      - PodPending
                                      - TaskCompleted
                                      - TaskFailed
                                      - Unknown
                                      - JobUpdated
                                      type: string
                                    type: array
                                  exitCode:
                                    description: Instead of events, the code with
                                      which the first container of a failed pod has
                                      exited.
                                    format: int32
                                    type: integer
                                  timeout:
                                    description: How long the pod has to recover first,
                                      such as 5m.
                                    type: string
                                type: object
                              type: array
                            replicas:
                              description: How many pods it has.
                              format: int32
                              minimum: 0
                              type: integer
                            template:
                              description: The template of its pods.
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                            topologyPolicy:
                              description: A NUMA policy, which is only passed on
                                to its pods.
                              enum:
                              - none
                              - best-effort
                              - restricted
                              - single-numa-node
                              type: string
                          type: object
                        type: array
                      ttlSecondsAfterFinished:
                        description: It is deleted this long after it has finished.
                        format: int32
                        minimum: 0
                        type: integer
                      volumes:
                        description: The claims that every container mounts.
                        items:
                          description: A PersistentVolumeClaim, and where it is mounted.
                          properties:
                            mountPath:
                              description: The path in each container.
                              type: string
                            volumeClaim:
                              description: The spec of one to create instead.
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                            volumeClaimName:
                              description: A claim that exists.
                              type: string
                          required:
                          - mountPath
                          type: object
                        type: array
                    type: object
                type: object
              schedule:
                description: Five cron fields, or a descriptor such as @daily or @every
                  1h.
                type: string
              startingDeadlineSeconds:
                description: A run that could not start within this long is left out.
                format: int64
                minimum: 0
                type: integer
              successfulJobsHistoryLimit:
                default: 3
                description: How many Completed Jobs are kept.
                format: uint32
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Whether it starts no runs.
                type: boolean
              timeZone:
                description: The IANA name of the schedule's zone. By default UTC.
                type: string
            required:
            - schedule
            - jobTemplate
            type: object
          status:
            description: What was last observed.
            properties:
              active:
                description: Its Jobs that have not finished.
                items:
                  description: ObjectReference contains enough information to let
                    you inspect or modify the referred object.
                  properties:
                    apiVersion:
                      description: API version of the referent.
                      type: string
                    fieldPath:
                      description: 'If referring to a piece of an object instead of
                        an entire object, this string should contain a valid JSON/Go
                        field access statement, such as desiredState.manifest.containers[2].
                        For example, if the object reference is to a container within
                        a pod, this would take on a value like: "spec.containers{name}"
                        (where "name" refers to the name of the container that triggered
                        the event) or if no container name is specified "spec.containers[2]"
                        (container with index 2 in this pod). This syntax is chosen
                        only to have some well-defined way of referencing a part of
                        an object.'
                      type: string
                    kind:
                      description: 'Kind of the referent. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds'
                      type: string
                    name:
                      description: 'Name of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                      type: string
                    namespace:
                      description: 'Namespace of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/'
                      type: string
                    resourceVersion:
                      description: 'Specific resourceVersion to which this reference
                        is made, if any. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency'
                      type: string
                    uid:
                      description: 'UID of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids'
                      type: string
                  type: object
                type: array
              lastScheduleTime:
                description: The time for which it last created a Job.
                format: date-time
                type: string
              lastSuccessfulTime:
                description: When one of its Jobs last completed.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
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
        description: Nodes, or smaller HyperNodes, that are close together on the
          network.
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
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: A label selector requirement is a selector
                                  that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: operator represents a key's relationship
                                      to a set of values. Valid operators are In,
                                      NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: values is an array of string values.
                                      If the operator is In or NotIn, the values array
                                      must be non-empty. If the operator is Exists
                                      or DoesNotExist, the values array must be empty.
                                      This array is replaced during a strategic merge
                                      patch.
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
                              description: matchLabels is a map of {key,value} pairs.
                                A single {key,value} in the matchLabels map is equivalent
                                to an element of matchExpressions, whose key field
                                is "key", the operator is "In", and the values array
                                contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                        regexMatch:
                          description: By a pattern of names.
                          properties:
                            pattern:
                              default: ""
                              description: A regular expression, which may match any
                                part of a name.
                              type: string
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give only one of exactMatch, regexMatch and labelMatch
                        rule: '(has(self.exactMatch) ? 1 : 0) + (has(self.regexMatch)
                          ? 1 : 0) + (has(self.labelMatch) ? 1 : 0) <= 1'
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
                description: The lower it is, the closer its members are. It is above
                  that of each member.
                format: int32
                minimum: 0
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
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: jobflows.flow.volcano.sh
spec:
  group: flow.volcano.sh
  names:
    kind: JobFlow
    listKind: JobFlowList
    plural: jobflows
    shortNames:
    - jf
    singular: jobflow
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state.phase
      name: STATUS
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Jobs that each start once others have completed.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its steps.
            properties:
              flows:
                description: Its steps.
                items:
                  description: One Job of a JobFlow.
                  properties:
                    dependsOn:
                      description: What it waits for.
                      properties:
                        probe:
                          description: Not supported.
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-preserve-unknown-fields: true
                        targets:
                          description: The steps that must all have completed.
                          items:
                            type: string
                          type: array
                      type: object
                    name:
                      description: Its JobTemplate.
                      type: string
                    patch:
                      description: Not supported.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                type: array
              jobRetainPolicy:
                description: What becomes of its Jobs once all have completed. By
                  default they are retained.
                enum:
                - retain
                - delete
                type: string
            type: object
          status:
            description: What was last observed.
            properties:
              completedJobs:
                description: Those that have Completed.
                items:
                  type: string
                type: array
              conditions:
                additionalProperties:
                  description: The state of one Job of a JobFlow.
                  properties:
                    createTime:
                      description: When it was created.
                      format: date-time
                      type: string
                    phase:
                      description: Its phase.
                      enum:
                      - Pending
                      - Running
                      - Restarting
                      - Aborting
                      - Aborted
                      - Completing
                      - Completed
                      - Terminating
                      - Terminated
                      - Failed
                      type: string
                    runningDuration:
                      description: The time from then to its end.
                      type: string
                    taskStatusCount:
                      additionalProperties:
                        description: The pods of a task.
                        properties:
                          phase:
                            additionalProperties:
                              format: uint32
                              minimum: 0
                              type: integer
                            description: How many are in each phase.
                            type: object
                        type: object
                      description: The pods of each task.
                      type: object
                  type: object
                description: The state of each Job, which stays once that has finished.
                type: object
              failedJobs:
                description: Those that have Failed.
                items:
                  type: string
                type: array
              jobStatusList:
                description: The history of each Job.
                items:
                  description: The history of one Job of a JobFlow.
                  properties:
                    endTimestamp:
                      description: When it finished.
                      format: date-time
                      type: string
                    name:
                      default: ""
                      description: Its name.
                      type: string
                    restartCount:
                      description: How often it has been restarted.
                      format: uint32
                      minimum: 0
                      type: integer
                    runningHistories:
                      description: Its latest phases, in order.
                      items:
                        description: The time that a Job spent in a phase.
                        properties:
                          endTimestamp:
                            description: When it ended.
                            format: date-time
                            type: string
                          startTimestamp:
                            description: When it began.
                            format: date-time
                            type: string
                          state:
                            description: The phase.
                            enum:
                            - Pending
                            - Running
                            - Restarting
                            - Aborting
                            - Aborted
                            - Completing
                            - Completed
                            - Terminating
                            - Terminated
                            - Failed
                            type: string
                        type: object
                      type: array
                    startTimestamp:
                      description: When it was created.
                      format: date-time
                      type: string
                    state:
                      description: Its phase.
                      enum:
                      - Pending
                      - Running
                      - Restarting
                      - Aborting
                      - Aborted
                      - Completing
                      - Completed
                      - Terminating
                      - Terminated
                      - Failed
                      type: string
                  type: object
                type: array
              pendingJobs:
                description: Its Jobs that are Pending.
                items:
                  type: string
                type: array
              runningJobs:
                description: Those that are Running.
                items:
                  type: string
                type: array
              state:
                default: {}
                description: How far it has come.
                properties:
                  phase:
                    description: Its phase.
                    enum:
                    - Pending
                    - Running
                    - Succeed
                    - Failed
                    - Terminating
                    type: string
                type: object
              terminatedJobs:
                description: Those that were Terminated.
                items:
                  type: string
                type: array
              unKnowJobs:
                description: Those that are restarting or aborted, or have no phase
                  yet.
                items:
                  type: string
                type: array
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: jobs.batch.volcano.sh
spec:
  group: batch.volcano.sh
  names:
    kind: Job
    listKind: JobList
    plural: jobs
    shortNames:
    - vcjob
    - vj
    singular: job
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state.phase
      name: STATUS
      type: string
    - jsonPath: .status.minAvailable
      name: minAvailable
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
    - jsonPath: .status.state.reason
      name: REASON
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Pods of several tasks that start together, and what happens when
          one fails.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its tasks, policies and plugins.
            properties:
              maxRetry:
                default: 3
                description: It fails at this restart.
                format: int32
                minimum: 0
                type: integer
              minAvailable:
                description: How many pods start together, and must succeed. By default
                  the sum of its tasks' minimums.
                format: int32
                minimum: 0
                type: integer
              minSuccess:
                description: It is complete as soon as so many pods have succeeded.
                format: int32
                minimum: 1
                type: integer
              networkTopology:
                description: How close together its pods are.
                properties:
                  highestTierAllowed:
                    description: The pods are inside one HyperNode of at most this
                      tier.
                    format: int32
                    minimum: 0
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
              plugins:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: The flags of env, svc, ssh, pytorch, tensorflow, mpi,
                  ray and hcclrank.
                type: object
              policies:
                description: What is done about an event for which the task has no
                  policy.
                items:
                  description: An action, for some events or for an exit code. The
                    first that matches counts.
                  properties:
                    action:
                      description: What is done.
                      enum:
                      - AbortJob
                      - RestartJob
                      - RestartTask
                      - RestartPod
                      - RestartPartition
                      - TerminateJob
                      - CompleteJob
                      - ResumeJob
                      type: string
                    event:
                      description: The event.
                      enum:
                      - '*'
                      - PodFailed
                      - PodEvicted
                      - PodPending
                      - TaskCompleted
                      - TaskFailed
                      - Unknown
                      - JobUpdated
                      type: string
                    events:
                      description: More events.
                      items:
                        description: Something that a policy can answer.
                        enum:
                        - '*'
                        - PodFailed
                        - PodEvicted
                        - PodPending
                        - TaskCompleted
                        - TaskFailed
                        - Unknown
                        - JobUpdated
                        type: string
                      type: array
                    exitCode:
                      description: Instead of events, the code with which the first
                        container of a failed pod has exited.
                      format: int32
                      type: integer
                    timeout:
                      description: How long the pod has to recover first, such as
                        5m.
                      type: string
                  type: object
                type: array
              priorityClassName:
                description: The PriorityClass that orders it, and that of the pods
                  that name none.
                type: string
              queue:
                default: default
                description: Its Queue.
                type: string
              runningEstimate:
                description: How long it is expected to run, such as 1h30m.
                type: string
              schedulerName:
                description: The scheduler of the pods that name none. By default
                  volcano.
                maxLength: 63
                type: string
              tasks:
                description: Its sorts of pod.
                items:
                  description: Pods that are alike.
                  properties:
                    dependsOn:
                      description: The tasks that must be ready before its pods are
                        created.
                      properties:
                        iteration:
                          description: How many of them count. By default all.
                          enum:
                          - any
                          - all
                          type: string
                        name:
                          description: Their names.
                          items:
                            type: string
                          type: array
                      type: object
                    maxRetry:
                      description: So many restarts of its containers are the event
                        TaskFailed. By default 3, and with -1 never.
                      format: int32
                      minimum: -1
                      type: integer
                    minAvailable:
                      description: How many of them it needs. By default all, or those
                        of minPartitions.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: Its name. By default `default` and its position.
                      type: string
                    partitionPolicy:
                      description: How its pods are split into smaller gangs.
                      properties:
                        minPartitions:
                          default: 0
                          description: How many the task needs.
                          format: int32
                          minimum: 0
                          type: integer
                        networkTopology:
                          description: How close together the pods of each are.
                          properties:
                            highestTierAllowed:
                              description: The pods are inside one HyperNode of at
                                most this tier.
                              format: int32
                              minimum: 0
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
                        partitionSize:
                          description: How many pods each has.
                          format: int32
                          minimum: 1
                          type: integer
                        totalPartitions:
                          description: How many there are.
                          format: int32
                          minimum: 1
                          type: integer
                      required:
                      - totalPartitions
                      - partitionSize
                      type: object
                    policies:
                      description: What is done about an event of its pods.
                      items:
                        description: An action, for some events or for an exit code.
                          The first that matches counts.
                        properties:
                          action:
                            description: What is done.
                            enum:
                            - AbortJob
                            - RestartJob
                            - RestartTask
                            - RestartPod
                            - RestartPartition
                            - TerminateJob
                            - CompleteJob
                            - ResumeJob
                            type: string
                          event:
                            description: The event.
                            enum:
                            - '*'
                            - PodFailed
                            - PodEvicted
                            - PodPending
                            - TaskCompleted
                            - TaskFailed
                            - Unknown
                            - JobUpdated
                            type: string
                          events:
                            description: More events.
                            items:
                              description: Something that a policy can answer.
                              enum:
                              - '*'
                              - PodFailed
                              - PodEvicted
                              - PodPending
                              - TaskCompleted
                              - TaskFailed
                              - Unknown
                              - JobUpdated
                              type: string
                            type: array
                          exitCode:
                            description: Instead of events, the code with which the
                              first container of a failed pod has exited.
                            format: int32
                            type: integer
                          timeout:
                            description: How long the pod has to recover first, such
                              as 5m.
                            type: string
                        type: object
                      type: array
                    replicas:
                      description: How many pods it has.
                      format: int32
                      minimum: 0
                      type: integer
                    template:
                      description: The template of its pods.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyPolicy:
                      description: A NUMA policy, which is only passed on to its pods.
                      enum:
                      - none
                      - best-effort
                      - restricted
                      - single-numa-node
                      type: string
                  type: object
                type: array
              ttlSecondsAfterFinished:
                description: It is deleted this long after it has finished.
                format: int32
                minimum: 0
                type: integer
              volumes:
                description: The claims that every container mounts.
                items:
                  description: A PersistentVolumeClaim, and where it is mounted.
                  properties:
                    mountPath:
                      description: The path in each container.
                      type: string
                    volumeClaim:
                      description: The spec of one to create instead.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    volumeClaimName:
                      description: A claim that exists.
                      type: string
                  required:
                  - mountPath
                  type: object
                type: array
            type: object
          status:
            description: What was last observed.
            properties:
              conditions:
                description: When it last entered each phase.
                items:
                  description: A phase that a Job has been in.
                  properties:
                    lastTransitionTime:
                      description: When it last began.
                      format: date-time
                      type: string
                    status:
                      description: The phase.
                      enum:
                      - Pending
                      - Running
                      - Restarting
                      - Aborting
                      - Aborted
                      - Completing
                      - Completed
                      - Terminating
                      - Terminated
                      - Failed
                      type: string
                  required:
                  - status
                  type: object
                type: array
              controlledResources:
                additionalProperties:
                  type: string
                description: What its plugins and volumes have been given.
                type: object
              failed:
                description: How many have failed.
                format: uint32
                minimum: 0
                type: integer
              minAvailable:
                description: How many pods start together.
                format: uint32
                minimum: 0
                type: integer
              pending:
                description: How many pods are pending.
                format: uint32
                minimum: 0
                type: integer
              retryCount:
                description: How often it has been restarted or resumed.
                format: uint32
                minimum: 0
                type: integer
              running:
                description: How many run.
                format: uint32
                minimum: 0
                type: integer
              runningDuration:
                description: The time from its creation to its end.
                type: string
              state:
                default: {}
                description: Its phase, and why it is in that.
                properties:
                  lastTransitionTime:
                    description: When it began.
                    format: date-time
                    type: string
                  message:
                    description: The cause, for people.
                    type: string
                  phase:
                    description: The phase.
                    enum:
                    - Pending
                    - Running
                    - Restarting
                    - Aborting
                    - Aborted
                    - Completing
                    - Completed
                    - Terminating
                    - Terminated
                    - Failed
                    type: string
                  reason:
                    description: The cause, for programs.
                    type: string
                type: object
              succeeded:
                description: How many have succeeded.
                format: uint32
                minimum: 0
                type: integer
              taskStatusCount:
                additionalProperties:
                  description: The pods of a task.
                  properties:
                    phase:
                      additionalProperties:
                        format: uint32
                        minimum: 0
                        type: integer
                      description: How many are in each phase.
                      type: object
                  type: object
                description: The pods of each task.
                type: object
              terminating:
                description: How many are being deleted.
                format: uint32
                minimum: 0
                type: integer
              unknown:
                description: How many are in another phase.
                format: uint32
                minimum: 0
                type: integer
              version:
                description: How often all its pods have been stopped.
                format: uint32
                minimum: 0
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: jobtemplates.flow.volcano.sh
spec:
  group: flow.volcano.sh
  names:
    kind: JobTemplate
    listKind: JobTemplateList
    plural: jobtemplates
    shortNames:
    - jt
    singular: jobtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The spec of the Jobs that JobFlows make under its name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The spec.
            properties:
              maxRetry:
                default: 3
                description: It fails at this restart.
                format: int32
                minimum: 0
                type: integer
              minAvailable:
                description: How many pods start together, and must succeed. By default
                  the sum of its tasks' minimums.
                format: int32
                minimum: 0
                type: integer
              minSuccess:
                description: It is complete as soon as so many pods have succeeded.
                format: int32
                minimum: 1
                type: integer
              networkTopology:
                description: How close together its pods are.
                properties:
                  highestTierAllowed:
                    description: The pods are inside one HyperNode of at most this
                      tier.
                    format: int32
                    minimum: 0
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
              plugins:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: The flags of env, svc, ssh, pytorch, tensorflow, mpi,
                  ray and hcclrank.
                type: object
              policies:
                description: What is done about an event for which the task has no
                  policy.
                items:
                  description: An action, for some events or for an exit code. The
                    first that matches counts.
                  properties:
                    action:
                      description: What is done.
                      enum:
                      - AbortJob
                      - RestartJob
                      - RestartTask
                      - RestartPod
                      - RestartPartition
                      - TerminateJob
                      - CompleteJob
                      - ResumeJob
                      type: string
                    event:
                      description: The event.
                      enum:
                      - '*'
                      - PodFailed
                      - PodEvicted
                      - PodPending
                      - TaskCompleted
                      - TaskFailed
                      - Unknown
                      - JobUpdated
                      type: string
                    events:
                      description: More events.
                      items:
                        description: Something that a policy can answer.
                        enum:
                        - '*'
                        - PodFailed
                        - PodEvicted
                        - PodPending
                        - TaskCompleted
                        - TaskFailed
                        - Unknown
                        - JobUpdated
                        type: string
                      type: array
                    exitCode:
                      description: Instead of events, the code with which the first
                        container of a failed pod has exited.
                      format: int32
                      type: integer
                    timeout:
                      description: How long the pod has to recover first, such as
                        5m.
                      type: string
                  type: object
                type: array
              priorityClassName:
                description: The PriorityClass that orders it, and that of the pods
                  that name none.
                type: string
              queue:
                default: default
                description: Its Queue.
                type: string
              runningEstimate:
                description: How long it is expected to run, such as 1h30m.
                type: string
              schedulerName:
                description: The scheduler of the pods that name none. By default
                  volcano.
                maxLength: 63
                type: string
              tasks:
                description: Its sorts of pod.
                items:
                  description: Pods that are alike.
                  properties:
                    dependsOn:
                      description: The tasks that must be ready before its pods are
                        created.
                      properties:
                        iteration:
                          description: How many of them count. By default all.
                          enum:
                          - any
                          - all
                          type: string
                        name:
                          description: Their names.
                          items:
                            type: string
                          type: array
                      type: object
                    maxRetry:
                      description: So many restarts of its containers are the event
                        TaskFailed. By default 3, and with -1 never.
                      format: int32
                      minimum: -1
                      type: integer
                    minAvailable:
                      description: How many of them it needs. By default all, or those
                        of minPartitions.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: Its name. By default `default` and its position.
                      type: string
                    partitionPolicy:
                      description: How its pods are split into smaller gangs.
                      properties:
                        minPartitions:
                          default: 0
                          description: How many the task needs.
                          format: int32
                          minimum: 0
                          type: integer
                        networkTopology:
                          description: How close together the pods of each are.
                          properties:
                            highestTierAllowed:
                              description: The pods are inside one HyperNode of at
                                most this tier.
                              format: int32
                              minimum: 0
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
                        partitionSize:
                          description: How many pods each has.
                          format: int32
                          minimum: 1
                          type: integer
                        totalPartitions:
                          description: How many there are.
                          format: int32
                          minimum: 1
                          type: integer
                      required:
                      - totalPartitions
                      - partitionSize
                      type: object
                    policies:
                      description: What is done about an event of its pods.
                      items:
                        description: An action, for some events or for an exit code.
                          The first that matches counts.
                        properties:
                          action:
                            description: What is done.
                            enum:
                            - AbortJob
                            - RestartJob
                            - RestartTask
                            - RestartPod
                            - RestartPartition
                            - TerminateJob
                            - CompleteJob
                            - ResumeJob
                            type: string
                          event:
                            description: The event.
                            enum:
                            - '*'
                            - PodFailed
                            - PodEvicted
                            - PodPending
                            - TaskCompleted
                            - TaskFailed
                            - Unknown
                            - JobUpdated
                            type: string
                          events:
                            description: More events.
                            items:
                              description: Something that a policy can answer.
                              enum:
                              - '*'
                              - PodFailed
                              - PodEvicted
                              - PodPending
                              - TaskCompleted
                              - TaskFailed
                              - Unknown
                              - JobUpdated
                              type: string
                            type: array
                          exitCode:
                            description: Instead of events, the code with which the
                              first container of a failed pod has exited.
                            format: int32
                            type: integer
                          timeout:
                            description: How long the pod has to recover first, such
                              as 5m.
                            type: string
                        type: object
                      type: array
                    replicas:
                      description: How many pods it has.
                      format: int32
                      minimum: 0
                      type: integer
                    template:
                      description: The template of its pods.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyPolicy:
                      description: A NUMA policy, which is only passed on to its pods.
                      enum:
                      - none
                      - best-effort
                      - restricted
                      - single-numa-node
                      type: string
                  type: object
                type: array
              ttlSecondsAfterFinished:
                description: It is deleted this long after it has finished.
                format: int32
                minimum: 0
                type: integer
              volumes:
                description: The claims that every container mounts.
                items:
                  description: A PersistentVolumeClaim, and where it is mounted.
                  properties:
                    mountPath:
                      description: The path in each container.
                      type: string
                    volumeClaim:
                      description: The spec of one to create instead.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    volumeClaimName:
                      description: A claim that exists.
                      type: string
                  required:
                  - mountPath
                  type: object
                type: array
            type: object
          status:
            description: What was last observed.
            properties:
              jobDependsOnList:
                description: The Jobs that were made from it.
                items:
                  type: string
                type: array
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: localqueues.kueue.x-k8s.io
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
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    shortNames:
    - queue
    - queues
    - lq
    singular: localqueue
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterQueue
      name: ClusterQueue
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      type: integer
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The queue that jobs in a namespace name. It leads to a ClusterQueue.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where it leads.
            properties:
              clusterQueue:
                description: The ClusterQueue whose quota its workloads use. It cannot
                  change.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              fairSharing:
                description: Its weight among the LocalQueues of its ClusterQueue.
                properties:
                  weight:
                    default: "1"
                    description: Twice the weight earns twice the share. With 0, all
                      others come first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              stopPolicy:
                default: None
                description: Hold stops new admissions. HoldAndDrain also evicts what
                  is admitted.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
          status:
            description: What was last observed.
            properties:
              admittedWorkloads:
                default: 0
                description: How many unfinished workloads are admitted.
                format: int32
                type: integer
              conditions:
                description: Active says whether it can admit workloads, and if not,
                  why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
                  admissionFairSharingStatus:
                    description: Its past usage.
                    properties:
                      consumedResources:
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: The average of each resource.
                        type: object
                      lastUpdate:
                        description: When the last sample was taken.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    description: Its share, divided by its weight.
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
                          name:
                            description: The resource.
                            type: string
                          total:
                            default: "0"
                            description: The amount.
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
                          name:
                            description: The resource.
                            type: string
                          total:
                            default: "0"
                            description: The amount.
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
    - jsonPath: .spec.clusterQueue
      name: ClusterQueue
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      type: integer
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 LocalQueue is deprecated: use v1beta2,
      to which muster migrate converts'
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
              clusterQueue:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              fairSharing:
                properties:
                  weight:
                    default: "1"
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              stopPolicy:
                default: None
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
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
                      minimum: 0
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
              flavorUsage:
                items:
                  properties:
                    name:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      items:
                        properties:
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
              flavors:
                items:
                  properties:
                    name:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    nodeLabels:
                      additionalProperties:
                        type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    nodeTaints:
                      items:
                        properties:
                          effect:
                            type: string
                          key:
                            type: string
                          timeAdded:
                            format: date-time
                            type: string
                          value:
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      maxItems: 8
                      type: array
                    resources:
                      items:
                        type: string
                      maxItems: 64
                      type: array
                    topology:
                      properties:
                        levels:
                          items:
                            type: string
                          maxItems: 16
                          minItems: 1
                          type: array
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      - levels
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: multikueueclusters.kueue.x-k8s.io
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
    kind: MultiKueueCluster
    listKind: MultiKueueClusterList
    plural: multikueueclusters
    shortNames:
    - mkc
    singular: multikueuecluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Connected
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A worker cluster of MultiKueue.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How it is reached.
            properties:
              clusterSource:
                description: Where its address and credentials are.
                maxProperties: 1
                minProperties: 1
                properties:
                  clusterProfileRef:
                    description: A ClusterProfile. Muster does not support it.
                    properties:
                      name:
                        description: Its name.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  kubeConfig:
                    description: A kubeconfig.
                    properties:
                      location:
                        description: The name of a Secret, or a path.
                        maxLength: 256
                        minLength: 1
                        type: string
                      locationType:
                        default: Secret
                        description: Which of the two.
                        enum:
                        - Secret
                        - Path
                        type: string
                    required:
                    - location
                    type: object
                type: object
            required:
            - clusterSource
            type: object
          status:
            description: Whether it is reached.
            properties:
              conditions:
                description: Active says whether the manager is connected to it.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Connected
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 MultiKueueCluster is deprecated: use
      v1beta2, to which muster migrate converts'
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
              clusterProfileRef:
                properties:
                  name:
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              kubeConfig:
                properties:
                  location:
                    maxLength: 256
                    type: string
                  locationType:
                    default: Secret
                    enum:
                    - Secret
                    - Path
                    type: string
                required:
                - location
                type: object
            required: []
            type: object
            x-kubernetes-validations:
            - message: exactly one of kubeConfig.location and clusterProfileRef must
                be set
              rule: (has(self.kubeConfig) && self.kubeConfig.location != '') != has(self.clusterProfileRef)
          status:
            properties:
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
                      minimum: 0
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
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
        description: The clusters that a MultiKueue admission check may send workloads
          to.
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
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 MultiKueueConfig is deprecated: use
      v1beta2, to which muster migrate converts'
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: compositepodgroups.scheduling.muster.dev
spec:
  group: scheduling.muster.dev
  names:
    kind: CompositePodGroup
    listKind: CompositePodGroupList
    plural: compositepodgroups
    shortNames:
    - mcpg
    singular: compositepodgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedulingPolicy.gang.minGroupCount
      name: Min
      type: integer
    - jsonPath: .status.conditions[?(@.type=="CompositePodGroupInitiallyScheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="muster.dev/Placed")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.parentCompositePodGroupName
      name: Parent
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="muster.dev/Placed")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Groups that are scheduled together. Each names it as its parentCompositePodGroupName.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What it asks.
            properties:
              disruptionMode:
                description: Whether its parts are evicted one by one, which is the
                  default, or all together.
                properties:
                  all:
                    description: The whole group.
                    type: object
                  single:
                    description: Only the members that are in the way.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of single and all
                  rule: has(self.single) != has(self.all)
              parentCompositePodGroupName:
                description: The CompositePodGroup that it is part of.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              preemptionPolicy:
                description: Whether it evicts what has a lower priority.
                enum:
                - PreemptLowerPriority
                - Never
                type: string
              priority:
                description: Its priority, if it names no class.
                format: int32
                maximum: 1000000000
                type: integer
              priorityClassName:
                description: The PriorityClass that gives its priority.
                maxLength: 253
                type: string
              schedulingConstraints:
                description: Where its pods may be.
                properties:
                  topology:
                    description: All are on nodes that have one value of this label.
                    items:
                      description: A level of a topology.
                      properties:
                        key:
                          description: The key of a label of nodes.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                      required:
                      - key
                      type: object
                    maxItems: 1
                    type: array
                type: object
              schedulingPolicy:
                description: How its children are scheduled.
                properties:
                  basic:
                    description: Each starts when it fits.
                    type: object
                  gang:
                    description: None starts until a minimum of them fit.
                    properties:
                      minGroupCount:
                        description: How many of its children start together, each
                          with its own minimum.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - minGroupCount
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of basic and gang
                  rule: has(self.basic) != has(self.gang)
              workloadRef:
                description: The template that it was made from.
                properties:
                  templateName:
                    description: The template.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  workloadName:
                    description: The Workload, which need not exist.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - workloadName
                - templateName
                type: object
            required:
            - workloadRef
            - schedulingPolicy
            type: object
            x-kubernetes-validations:
            - message: is immutable
              rule: self == oldSelf
          status:
            description: How it stands.
            properties:
              conditions:
                description: Whether it has been scheduled, and if not then why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
              resourceClaimStatuses:
                description: The claims that were made for a PodGroup from templates.
                items:
                  description: A claim that was made from a template.
                  properties:
                    name:
                      description: As in the group's resourceClaims.
                      type: string
                    resourceClaimName:
                      description: The ResourceClaim.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: podgroups.scheduling.muster.dev
spec:
  group: scheduling.muster.dev
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    shortNames:
    - mpg
    singular: podgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedulingPolicy.gang.minCount
      name: Min
      type: integer
    - jsonPath: .status.conditions[?(@.type=="PodGroupInitiallyScheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="muster.dev/Placed")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.parentCompositePodGroupName
      name: Parent
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="muster.dev/Placed")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Pods that are scheduled together. A pod names it in the annotation
          muster.dev/pod-group.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What it asks.
            properties:
              disruptionMode:
                description: Whether its parts are evicted one by one, which is the
                  default, or all together.
                properties:
                  all:
                    description: The whole group.
                    type: object
                  single:
                    description: Only the members that are in the way.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of single and all
                  rule: has(self.single) != has(self.all)
              parentCompositePodGroupName:
                description: The CompositePodGroup that it is part of.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              preemptionPolicy:
                description: Whether it evicts what has a lower priority.
                enum:
                - PreemptLowerPriority
                - Never
                type: string
              priority:
                description: Its priority, if it names no class.
                format: int32
                maximum: 1000000000
                type: integer
              priorityClassName:
                description: The PriorityClass that gives its priority.
                maxLength: 253
                type: string
              resourceClaims:
                description: Devices that its pods share. A pod does so by having
                  the same entry in its own resourceClaims.
                items:
                  description: Devices that a group's pods share.
                  properties:
                    name:
                      description: What its pods call it.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resourceClaimName:
                      description: A ResourceClaim.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resourceClaimTemplateName:
                      description: A ResourceClaimTemplate.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: must have exactly one of resourceClaimName and resourceClaimTemplateName
                    rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingConstraints:
                description: Where its pods may be.
                properties:
                  topology:
                    description: All are on nodes that have one value of this label.
                    items:
                      description: A level of a topology.
                      properties:
                        key:
                          description: The key of a label of nodes.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                      required:
                      - key
                      type: object
                    maxItems: 1
                    type: array
                type: object
              schedulingPolicy:
                description: How its pods are scheduled.
                properties:
                  basic:
                    description: Each starts when it fits.
                    type: object
                  gang:
                    description: None starts until a minimum of them fit.
                    properties:
                      minCount:
                        description: How many pods start together.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - minCount
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of basic and gang
                  rule: has(self.basic) != has(self.gang)
              workloadRef:
                description: The template that it was made from.
                properties:
                  templateName:
                    description: The template.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  workloadName:
                    description: The Workload, which need not exist.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - workloadName
                - templateName
                type: object
            required:
            - schedulingPolicy
            type: object
            x-kubernetes-validations:
            - message: 'only a gang can be disrupted as a whole: set schedulingPolicy.gang,
                or leave disruptionMode out'
              rule: has(self.schedulingPolicy.gang) || !has(self.disruptionMode) ||
                !has(self.disruptionMode.all)
            - message: a group with a parentCompositePodGroupName needs a workloadRef
              rule: '!has(self.parentCompositePodGroupName) || has(self.workloadRef)'
            - message: is immutable, but for schedulingPolicy.gang.minCount
              rule: 'has(self.schedulingPolicy.gang) == has(oldSelf.schedulingPolicy.gang)
                && (has(self.disruptionMode) && has(self.disruptionMode.all)) == (has(oldSelf.disruptionMode)
                && has(oldSelf.disruptionMode.all)) && (has(self.preemptionPolicy)
                && self.preemptionPolicy == ''Never'') == (has(oldSelf.preemptionPolicy)
                && oldSelf.preemptionPolicy == ''Never'') && (has(self.workloadRef)
                ? has(oldSelf.workloadRef) && self.workloadRef == oldSelf.workloadRef
                : !has(oldSelf.workloadRef)) && (has(self.parentCompositePodGroupName)
                ? has(oldSelf.parentCompositePodGroupName) && self.parentCompositePodGroupName
                == oldSelf.parentCompositePodGroupName : !has(oldSelf.parentCompositePodGroupName))
                && (has(self.schedulingConstraints) ? has(oldSelf.schedulingConstraints)
                && self.schedulingConstraints == oldSelf.schedulingConstraints : !has(oldSelf.schedulingConstraints))
                && (has(self.priorityClassName) ? has(oldSelf.priorityClassName) &&
                self.priorityClassName == oldSelf.priorityClassName : !has(oldSelf.priorityClassName))
                && (has(self.priority) ? has(oldSelf.priority) && self.priority ==
                oldSelf.priority : !has(oldSelf.priority)) && (has(self.resourceClaims)
                ? has(oldSelf.resourceClaims) && self.resourceClaims == oldSelf.resourceClaims
                : !has(oldSelf.resourceClaims))'
          status:
            description: How it stands.
            properties:
              conditions:
                description: Whether it has been scheduled, and if not then why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
              resourceClaimStatuses:
                description: The claims that were made for a PodGroup from templates.
                items:
                  description: A claim that was made from a template.
                  properties:
                    name:
                      description: As in the group's resourceClaims.
                      type: string
                    resourceClaimName:
                      description: The ResourceClaim.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: workloads.scheduling.muster.dev
spec:
  group: scheduling.muster.dev
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    shortNames:
    - mwl
    singular: workload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.controllerRef.kind
      name: Kind
      type: string
    - jsonPath: .spec.controllerRef.name
      name: Controller
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The templates from which a job's groups are made. Only the groups
          themselves are scheduled.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its job and templates.
            properties:
              compositePodGroupTemplates:
                description: The templates of its trees of groups, which have at most
                  four levels.
                items:
                  description: The template of a CompositePodGroup.
                  properties:
                    compositePodGroupTemplates:
                      description: The others.
                      items:
                        description: The template of a CompositePodGroup.
                        properties:
                          compositePodGroupTemplates:
                            description: The others.
                            items:
                              description: The template of a CompositePodGroup.
                              properties:
                                compositePodGroupTemplates:
                                  description: The others.
                                  items:
                                    description: Not allowed at this depth.
                                    type: object
                                    x-kubernetes-validations:
                                    - message: a tree of groups has at most 4 levels
                                      rule: "false"
                                  maxItems: 8
                                  type: array
                                disruptionMode:
                                  description: Whether its parts are evicted one by
                                    one, which is the default, or all together.
                                  properties:
                                    all:
                                      description: The whole group.
                                      type: object
                                    single:
                                      description: Only the members that are in the
                                        way.
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: must have exactly one of single and all
                                    rule: has(self.single) != has(self.all)
                                name:
                                  description: Its name, which no other template of
                                    the Workload has.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                podGroupTemplates:
                                  description: Those of its children that are PodGroups.
                                  items:
                                    description: The template of a PodGroup.
                                    properties:
                                      disruptionMode:
                                        description: Whether its parts are evicted
                                          one by one, which is the default, or all
                                          together.
                                        properties:
                                          all:
                                            description: The whole group.
                                            type: object
                                          single:
                                            description: Only the members that are
                                              in the way.
                                            type: object
                                        type: object
                                        x-kubernetes-validations:
                                        - message: must have exactly one of single
                                            and all
                                          rule: has(self.single) != has(self.all)
                                      name:
                                        description: Its name, which no other template
                                          of the Workload has.
                                        maxLength: 63
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                        type: string
                                      preemptionPolicy:
                                        description: Whether it evicts what has a
                                          lower priority.
                                        enum:
                                        - PreemptLowerPriority
                                        - Never
                                        type: string
                                      priority:
                                        description: Its priority, if it names no
                                          class.
                                        format: int32
                                        maximum: 1000000000
                                        type: integer
                                      priorityClassName:
                                        description: The PriorityClass that gives
                                          its priority.
                                        maxLength: 253
                                        type: string
                                      resourceClaims:
                                        description: Devices that they share.
                                        items:
                                          description: Devices that a group's pods
                                            share.
                                          properties:
                                            name:
                                              description: What its pods call it.
                                              maxLength: 63
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                              type: string
                                            resourceClaimName:
                                              description: A ResourceClaim.
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            resourceClaimTemplateName:
                                              description: A ResourceClaimTemplate.
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                          required:
                                          - name
                                          type: object
                                          x-kubernetes-validations:
                                          - message: must have exactly one of resourceClaimName
                                              and resourceClaimTemplateName
                                            rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                                        maxItems: 4
                                        type: array
                                        x-kubernetes-list-map-keys:
                                        - name
                                        x-kubernetes-list-type: map
                                      schedulingConstraints:
                                        description: Where its pods may be.
                                        properties:
                                          topology:
                                            description: All are on nodes that have
                                              one value of this label.
                                            items:
                                              description: A level of a topology.
                                              properties:
                                                key:
                                                  description: The key of a label
                                                    of nodes.
                                                  maxLength: 317
                                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                                  type: string
                                              required:
                                              - key
                                              type: object
                                            maxItems: 1
                                            type: array
                                        type: object
                                      schedulingPolicy:
                                        description: How the group's pods are scheduled.
                                        properties:
                                          basic:
                                            description: Each starts when it fits.
                                            type: object
                                          gang:
                                            description: None starts until a minimum
                                              of them fit.
                                            properties:
                                              minCount:
                                                description: How many pods start together.
                                                format: int32
                                                minimum: 1
                                                type: integer
                                            required:
                                            - minCount
                                            type: object
                                        type: object
                                        x-kubernetes-validations:
                                        - message: must have exactly one of basic
                                            and gang
                                          rule: has(self.basic) != has(self.gang)
                                    required:
                                    - name
                                    - schedulingPolicy
                                    type: object
                                    x-kubernetes-validations:
                                    - message: 'only a gang can be disrupted as a
                                        whole: set schedulingPolicy.gang, or leave
                                        disruptionMode out'
                                      rule: has(self.schedulingPolicy.gang) || !has(self.disruptionMode)
                                        || !has(self.disruptionMode.all)
                                  maxItems: 8
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                preemptionPolicy:
                                  description: Whether it evicts what has a lower
                                    priority.
                                  enum:
                                  - PreemptLowerPriority
                                  - Never
                                  type: string
                                priority:
                                  description: Its priority, if it names no class.
                                  format: int32
                                  maximum: 1000000000
                                  type: integer
                                priorityClassName:
                                  description: The PriorityClass that gives its priority.
                                  maxLength: 253
                                  type: string
                                schedulingConstraints:
                                  description: Where its pods may be.
                                  properties:
                                    topology:
                                      description: All are on nodes that have one
                                        value of this label.
                                      items:
                                        description: A level of a topology.
                                        properties:
                                          key:
                                            description: The key of a label of nodes.
                                            maxLength: 317
                                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                            type: string
                                        required:
                                        - key
                                        type: object
                                      maxItems: 1
                                      type: array
                                  type: object
                                schedulingPolicy:
                                  description: How the group's children are scheduled.
                                  properties:
                                    basic:
                                      description: Each starts when it fits.
                                      type: object
                                    gang:
                                      description: None starts until a minimum of
                                        them fit.
                                      properties:
                                        minGroupCount:
                                          description: How many of its children start
                                            together, each with its own minimum.
                                          format: int32
                                          minimum: 1
                                          type: integer
                                      required:
                                      - minGroupCount
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: must have exactly one of basic and gang
                                    rule: has(self.basic) != has(self.gang)
                              required:
                              - name
                              - schedulingPolicy
                              type: object
                            maxItems: 8
                            type: array
                          disruptionMode:
                            description: Whether its parts are evicted one by one,
                              which is the default, or all together.
                            properties:
                              all:
                                description: The whole group.
                                type: object
                              single:
                                description: Only the members that are in the way.
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: must have exactly one of single and all
                              rule: has(self.single) != has(self.all)
                          name:
                            description: Its name, which no other template of the
                              Workload has.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          podGroupTemplates:
                            description: Those of its children that are PodGroups.
                            items:
                              description: The template of a PodGroup.
                              properties:
                                disruptionMode:
                                  description: Whether its parts are evicted one by
                                    one, which is the default, or all together.
                                  properties:
                                    all:
                                      description: The whole group.
                                      type: object
                                    single:
                                      description: Only the members that are in the
                                        way.
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: must have exactly one of single and all
                                    rule: has(self.single) != has(self.all)
                                name:
                                  description: Its name, which no other template of
                                    the Workload has.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                preemptionPolicy:
                                  description: Whether it evicts what has a lower
                                    priority.
                                  enum:
                                  - PreemptLowerPriority
                                  - Never
                                  type: string
                                priority:
                                  description: Its priority, if it names no class.
                                  format: int32
                                  maximum: 1000000000
                                  type: integer
                                priorityClassName:
                                  description: The PriorityClass that gives its priority.
                                  maxLength: 253
                                  type: string
                                resourceClaims:
                                  description: Devices that they share.
                                  items:
                                    description: Devices that a group's pods share.
                                    properties:
                                      name:
                                        description: What its pods call it.
                                        maxLength: 63
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                        type: string
                                      resourceClaimName:
                                        description: A ResourceClaim.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                      resourceClaimTemplateName:
                                        description: A ResourceClaimTemplate.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                    x-kubernetes-validations:
                                    - message: must have exactly one of resourceClaimName
                                        and resourceClaimTemplateName
                                      rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                                  maxItems: 4
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                schedulingConstraints:
                                  description: Where its pods may be.
                                  properties:
                                    topology:
                                      description: All are on nodes that have one
                                        value of this label.
                                      items:
                                        description: A level of a topology.
                                        properties:
                                          key:
                                            description: The key of a label of nodes.
                                            maxLength: 317
                                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                            type: string
                                        required:
                                        - key
                                        type: object
                                      maxItems: 1
                                      type: array
                                  type: object
                                schedulingPolicy:
                                  description: How the group's pods are scheduled.
                                  properties:
                                    basic:
                                      description: Each starts when it fits.
                                      type: object
                                    gang:
                                      description: None starts until a minimum of
                                        them fit.
                                      properties:
                                        minCount:
                                          description: How many pods start together.
                                          format: int32
                                          minimum: 1
                                          type: integer
                                      required:
                                      - minCount
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: must have exactly one of basic and gang
                                    rule: has(self.basic) != has(self.gang)
                              required:
                              - name
                              - schedulingPolicy
                              type: object
                              x-kubernetes-validations:
                              - message: 'only a gang can be disrupted as a whole:
                                  set schedulingPolicy.gang, or leave disruptionMode
                                  out'
                                rule: has(self.schedulingPolicy.gang) || !has(self.disruptionMode)
                                  || !has(self.disruptionMode.all)
                            maxItems: 8
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          preemptionPolicy:
                            description: Whether it evicts what has a lower priority.
                            enum:
                            - PreemptLowerPriority
                            - Never
                            type: string
                          priority:
                            description: Its priority, if it names no class.
                            format: int32
                            maximum: 1000000000
                            type: integer
                          priorityClassName:
                            description: The PriorityClass that gives its priority.
                            maxLength: 253
                            type: string
                          schedulingConstraints:
                            description: Where its pods may be.
                            properties:
                              topology:
                                description: All are on nodes that have one value
                                  of this label.
                                items:
                                  description: A level of a topology.
                                  properties:
                                    key:
                                      description: The key of a label of nodes.
                                      maxLength: 317
                                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                      type: string
                                  required:
                                  - key
                                  type: object
                                maxItems: 1
                                type: array
                            type: object
                          schedulingPolicy:
                            description: How the group's children are scheduled.
                            properties:
                              basic:
                                description: Each starts when it fits.
                                type: object
                              gang:
                                description: None starts until a minimum of them fit.
                                properties:
                                  minGroupCount:
                                    description: How many of its children start together,
                                      each with its own minimum.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                required:
                                - minGroupCount
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: must have exactly one of basic and gang
                              rule: has(self.basic) != has(self.gang)
                        required:
                        - name
                        - schedulingPolicy
                        type: object
                      maxItems: 8
                      type: array
                    disruptionMode:
                      description: Whether its parts are evicted one by one, which
                        is the default, or all together.
                      properties:
                        all:
                          description: The whole group.
                          type: object
                        single:
                          description: Only the members that are in the way.
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: must have exactly one of single and all
                        rule: has(self.single) != has(self.all)
                    name:
                      description: Its name, which no other template of the Workload
                        has.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    podGroupTemplates:
                      description: Those of its children that are PodGroups.
                      items:
                        description: The template of a PodGroup.
                        properties:
                          disruptionMode:
                            description: Whether its parts are evicted one by one,
                              which is the default, or all together.
                            properties:
                              all:
                                description: The whole group.
                                type: object
                              single:
                                description: Only the members that are in the way.
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: must have exactly one of single and all
                              rule: has(self.single) != has(self.all)
                          name:
                            description: Its name, which no other template of the
                              Workload has.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          preemptionPolicy:
                            description: Whether it evicts what has a lower priority.
                            enum:
                            - PreemptLowerPriority
                            - Never
                            type: string
                          priority:
                            description: Its priority, if it names no class.
                            format: int32
                            maximum: 1000000000
                            type: integer
                          priorityClassName:
                            description: The PriorityClass that gives its priority.
                            maxLength: 253
                            type: string
                          resourceClaims:
                            description: Devices that they share.
                            items:
                              description: Devices that a group's pods share.
                              properties:
                                name:
                                  description: What its pods call it.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                resourceClaimName:
                                  description: A ResourceClaim.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                resourceClaimTemplateName:
                                  description: A ResourceClaimTemplate.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: must have exactly one of resourceClaimName
                                  and resourceClaimTemplateName
                                rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                            maxItems: 4
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          schedulingConstraints:
                            description: Where its pods may be.
                            properties:
                              topology:
                                description: All are on nodes that have one value
                                  of this label.
                                items:
                                  description: A level of a topology.
                                  properties:
                                    key:
                                      description: The key of a label of nodes.
                                      maxLength: 317
                                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                      type: string
                                  required:
                                  - key
                                  type: object
                                maxItems: 1
                                type: array
                            type: object
                          schedulingPolicy:
                            description: How the group's pods are scheduled.
                            properties:
                              basic:
                                description: Each starts when it fits.
                                type: object
                              gang:
                                description: None starts until a minimum of them fit.
                                properties:
                                  minCount:
                                    description: How many pods start together.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                required:
                                - minCount
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: must have exactly one of basic and gang
                              rule: has(self.basic) != has(self.gang)
                        required:
                        - name
                        - schedulingPolicy
                        type: object
                        x-kubernetes-validations:
                        - message: 'only a gang can be disrupted as a whole: set schedulingPolicy.gang,
                            or leave disruptionMode out'
                          rule: has(self.schedulingPolicy.gang) || !has(self.disruptionMode)
                            || !has(self.disruptionMode.all)
                      maxItems: 8
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    preemptionPolicy:
                      description: Whether it evicts what has a lower priority.
                      enum:
                      - PreemptLowerPriority
                      - Never
                      type: string
                    priority:
                      description: Its priority, if it names no class.
                      format: int32
                      maximum: 1000000000
                      type: integer
                    priorityClassName:
                      description: The PriorityClass that gives its priority.
                      maxLength: 253
                      type: string
                    schedulingConstraints:
                      description: Where its pods may be.
                      properties:
                        topology:
                          description: All are on nodes that have one value of this
                            label.
                          items:
                            description: A level of a topology.
                            properties:
                              key:
                                description: The key of a label of nodes.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                            required:
                            - key
                            type: object
                          maxItems: 1
                          type: array
                      type: object
                    schedulingPolicy:
                      description: How the group's children are scheduled.
                      properties:
                        basic:
                          description: Each starts when it fits.
                          type: object
                        gang:
                          description: None starts until a minimum of them fit.
                          properties:
                            minGroupCount:
                              description: How many of its children start together,
                                each with its own minimum.
                              format: int32
                              minimum: 1
                              type: integer
                          required:
                          - minGroupCount
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: must have exactly one of basic and gang
                        rule: has(self.basic) != has(self.gang)
                  required:
                  - name
                  - schedulingPolicy
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              controllerRef:
                description: The job. Its pods that name no group are in this Workload's
                  PodGroup, if there is only one.
                properties:
                  apiGroup:
                    description: Its API group, which is empty for the core one.
                    maxLength: 253
                    type: string
                  kind:
                    description: Its kind.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: Its name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
              podGroupTemplates:
                description: The templates of its PodGroups.
                items:
                  description: The template of a PodGroup.
                  properties:
                    disruptionMode:
                      description: Whether its parts are evicted one by one, which
                        is the default, or all together.
                      properties:
                        all:
                          description: The whole group.
                          type: object
                        single:
                          description: Only the members that are in the way.
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: must have exactly one of single and all
                        rule: has(self.single) != has(self.all)
                    name:
                      description: Its name, which no other template of the Workload
                        has.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    preemptionPolicy:
                      description: Whether it evicts what has a lower priority.
                      enum:
                      - PreemptLowerPriority
                      - Never
                      type: string
                    priority:
                      description: Its priority, if it names no class.
                      format: int32
                      maximum: 1000000000
                      type: integer
                    priorityClassName:
                      description: The PriorityClass that gives its priority.
                      maxLength: 253
                      type: string
                    resourceClaims:
                      description: Devices that they share.
                      items:
                        description: Devices that a group's pods share.
                        properties:
                          name:
                            description: What its pods call it.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          resourceClaimName:
                            description: A ResourceClaim.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resourceClaimTemplateName:
                            description: A ResourceClaimTemplate.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of resourceClaimName and
                            resourceClaimTemplateName
                          rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                      maxItems: 4
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    schedulingConstraints:
                      description: Where its pods may be.
                      properties:
                        topology:
                          description: All are on nodes that have one value of this
                            label.
                          items:
                            description: A level of a topology.
                            properties:
                              key:
                                description: The key of a label of nodes.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                            required:
                            - key
                            type: object
                          maxItems: 1
                          type: array
                      type: object
                    schedulingPolicy:
                      description: How the group's pods are scheduled.
                      properties:
                        basic:
                          description: Each starts when it fits.
                          type: object
                        gang:
                          description: None starts until a minimum of them fit.
                          properties:
                            minCount:
                              description: How many pods start together.
                              format: int32
                              minimum: 1
                              type: integer
                          required:
                          - minCount
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: must have exactly one of basic and gang
                        rule: has(self.basic) != has(self.gang)
                  required:
                  - name
                  - schedulingPolicy
                  type: object
                  x-kubernetes-validations:
                  - message: 'only a gang can be disrupted as a whole: set schedulingPolicy.gang,
                      or leave disruptionMode out'
                    rule: has(self.schedulingPolicy.gang) || !has(self.disruptionMode)
                      || !has(self.disruptionMode.all)
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: must have exactly one of podGroupTemplates and compositePodGroupTemplates
              rule: (self.?podGroupTemplates.orValue([]).size() > 0) != (self.?compositePodGroupTemplates.orValue([]).size()
                > 0)
            - message: controllerRef is immutable
              rule: '(has(self.controllerRef) ? has(oldSelf.controllerRef) && self.controllerRef
                == oldSelf.controllerRef : !has(oldSelf.controllerRef))'
        required:
        - spec
        type: object
    selectableFields: []
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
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
        description: Pods that start together. A pod joins by the annotation `scheduling.k8s.io/group-name`.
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
                minimum: 0
                type: integer
              minResources:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The quota that the group needs in order to start, whether
                  or not its pods exist yet.
                type: object
              minTaskMember:
                additionalProperties:
                  format: int32
                  type: integer
                description: The same for each role. It counts only if minMember is
                  at least the sum.
                type: object
              networkTopology:
                description: How close together its pods are.
                properties:
                  highestTierAllowed:
                    description: The pods are inside one HyperNode of at most this
                      tier.
                    format: int32
                    minimum: 0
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
                description: The PriorityClass that orders it. Without one, its highest
                  pod does.
                type: string
              queue:
                default: default
                description: Its Queue.
                type: string
              subGroupPolicy:
                description: How its pods are split into smaller gangs.
                items:
                  description: Splits some pods into sub-groups, each of which starts
                    whole.
                  properties:
                    labelSelector:
                      description: The pods that it splits. Without it, all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: A label selector requirement is a selector
                              that contains values, a key, and an operator that relates
                              the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: operator represents a key's relationship
                                  to a set of values. Valid operators are In, NotIn,
                                  Exists and DoesNotExist.
                                type: string
                              values:
                                description: values is an array of string values.
                                  If the operator is In or NotIn, the values array
                                  must be non-empty. If the operator is Exists or
                                  DoesNotExist, the values array must be empty. This
                                  array is replaced during a strategic merge patch.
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
                          description: matchLabels is a map of {key,value} pairs.
                            A single {key,value} in the matchLabels map is equivalent
                            to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains
                            only "value". The requirements are ANDed.
                          type: object
                      type: object
                    matchLabelKeys:
                      description: Pods with the same values of these labels are one
                        sub-group.
                      items:
                        type: string
                      type: array
                    minSubGroups:
                      description: How many sub-groups the group needs. By default
                        none.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      default: ""
                      description: Its name.
                      type: string
                    networkTopology:
                      description: How close together the pods of a sub-group are.
                      properties:
                        highestTierAllowed:
                          description: The pods are inside one HyperNode of at most
                            this tier.
                          format: int32
                          minimum: 0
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
                      minimum: 1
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    shortNames:
    - prc
    singular: provisioningrequestconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: How an admission check asks an autoscaler for the nodes of a
          workload.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked, and how often.
            properties:
              managedResources:
                description: Nodes are asked for only for the pod sets that use one
                  of these. For all if empty.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings of that class.
                maxProperties: 100
                type: object
              podSetMergePolicy:
                description: Which pod sets are asked for as one. None if absent.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                description: What the pods are given once their nodes exist.
                properties:
                  nodeSelector:
                    description: Entries of their node selector.
                    items:
                      description: A node label whose value the autoscaler reports.
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's provisioningClassDetails
                            that has the value.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                description: The autoscaler's way of providing nodes.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default:
                  backoffBaseSeconds: 60
                  backoffLimitCount: 3
                  backoffMaxSeconds: 1800
                description: What follows a request that has failed.
                properties:
                  backoffBaseSeconds:
                    default: 60
                    description: The wait before the first. It doubles with each.
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    description: How many retries there are before the workload is
                      deactivated.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait.
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 ProvisioningRequestConfig is deprecated:
      use v1beta2, to which muster migrate converts'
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
              managedResources:
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                maxProperties: 100
                type: object
              podSetMergePolicy:
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                properties:
                  nodeSelector:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        valueFromProvisioningClassDetail:
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default:
                  backoffBaseSeconds: 60
                  backoffLimitCount: 3
                  backoffMaxSeconds: 1800
                properties:
                  backoffBaseSeconds:
                    default: 60
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    muster.dev/api: volcano
  name: queues.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    shortNames:
    - q
    - queue-v1beta1
    singular: queue
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parent
      name: PARENT
      type: string
    - jsonPath: .status.state
      name: STATE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A share of the cluster, in which PodGroups wait.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its limits and its claims.
            properties:
              affinity:
                description: The node groups that it uses, under the nodegroup plugin.
                properties:
                  nodeGroupAffinity:
                    description: 'Those that it uses: the required ones first.'
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: The others.
                        items:
                          type: string
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: The firm ones.
                        items:
                          type: string
                        type: array
                    type: object
                  nodeGroupAntiAffinity:
                    description: 'Those that it avoids: the preferred ones only while
                      others have room.'
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: The others.
                        items:
                          type: string
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: The firm ones.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              capability:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The most that it may use. A resource that is not listed
                  has no limit.
                type: object
              dequeueStrategy:
                description: Whether a group may pass one that cannot start.
                enum:
                - traverse
                - fifo
                type: string
              deserved:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: What it may take back from other Queues, under the capacity
                  plugin.
                type: object
              extendClusters:
                description: Not supported.
                items:
                  description: Another cluster.
                  properties:
                    capacity:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: What it offers.
                      type: object
                    name:
                      description: Its name.
                      type: string
                    weight:
                      description: Its weight.
                      format: int32
                      type: integer
                  type: object
                type: array
              guarantee:
                description: What other Queues never get.
                properties:
                  resource:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The amounts.
                    type: object
                type: object
              parent:
                description: The Queue above it. By default root.
                type: string
              priority:
                description: A higher Queue is served first, and reclaimed from last.
                format: int32
                minimum: 0
                type: integer
              reclaimable:
                default: true
                description: Whether other Queues may evict its pods.
                type: boolean
              type:
                description: Not supported.
                type: string
              weight:
                default: 1
                description: Its part of the cluster beside other Queues, under the
                  proportion plugin.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
            type: object
          status:
            description: What was last observed.
            properties:
              allocated:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: What its pods use, with those of the Queues below it.
                type: object
              completed:
                description: How many are Completed.
                format: int32
                type: integer
              inqueue:
                description: How many are Inqueue.
                format: int32
                type: integer
              pending:
                description: How many of its groups are Pending.
                format: int32
                type: integer
              reservation:
                description: Not used.
                properties:
                  nodes:
                    description: Their names.
                    items:
                      type: string
                    type: array
                  resource:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: Their resources.
                    type: object
                type: object
              running:
                description: How many are Running.
                format: int32
                type: integer
              state:
                description: Open, Closing, Closed or Unknown. Set it to Closed to
                  stop the Queue, and to Open to start it again.
                type: string
              unknown:
                description: How many are Unknown.
                format: int32
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    shortNames:
    - flavor
    - flavors
    - rf
    singular: resourceflavor
  scope: Cluster
  versions:
  - additionalPrinterColumns: []
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A class of nodes, such as those with one GPU model, for which
          queues hold quota.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes belong to the flavor.
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: The labels that its nodes have. They are added to the
                  node selector of admitted pods.
                maxProperties: 8
                type: object
                x-kubernetes-map-type: atomic
              nodeTaints:
                description: Taints that a pod set must tolerate to be given this
                  flavor.
                items:
                  description: The node this Taint is attached to has the "effect"
                    on any pod that does not tolerate the Taint.
                  properties:
                    effect:
                      description: Required. The effect of the taint on pods that
                        do not tolerate the taint. Valid effects are NoSchedule, PreferNoSchedule
                        and NoExecute.
                      type: string
                    key:
                      description: Required. The taint key to be applied to a node.
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint
                        was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
              tolerations:
                description: Tolerations that are added to admitted pods.
                items:
                  description: The pod this Toleration is attached to tolerates any
                    taint that matches the triple <key,value,effect> using the matching
                    operator <operator>.
                  properties:
                    effect:
                      description: Effect indicates the taint effect to match. Empty
                        means match all taint effects. When specified, allowed values
                        are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: Key is the taint key that the toleration applies
                        to. Empty means match all taint keys. If the key is empty,
                        operator must be Exists; this combination means to match all
                        values and all keys.
                      type: string
                    operator:
                      description: Operator represents a key's relationship to the
                        value. Valid operators are Exists and Equal. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod
                        can tolerate all taints of a particular category.
                      type: string
                    tolerationSeconds:
                      description: TolerationSeconds represents the period of time
                        the toleration (which must be of effect NoExecute, otherwise
                        this field is ignored) tolerates the taint. By default, it
                        is not set, which means tolerate the taint forever (do not
                        evict). Zero and negative values will be treated as 0 (evict
                        immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: Value is the taint value the toleration matches
                        to. If the operator is Exists, the value should be empty,
                        otherwise just a regular string.
                      type: string
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
                - message: the operator must be Equal (the default) with a key, or
                    Exists with no value
                  rule: 'self.all(t, t.?operator.orValue(''Equal'') == ''Exists''
                    ? !has(t.value) : has(t.key) && t.?operator.orValue(''Equal'')
                    == ''Equal'')'
                - message: tolerationSeconds needs the effect NoExecute
                  rule: self.all(t, !has(t.tolerationSeconds) || has(t.effect) &&
                    t.effect == 'NoExecute')
              topologyName:
                description: The Topology in which its nodes are arranged. It cannot
                  change once set.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: nodeLabels must not be empty when topologyName is set
              rule: '!has(self.topologyName) || has(self.nodeLabels) && size(self.nodeLabels)
                > 0'
            - message: topologyName is immutable once set
              rule: '!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName
                == oldSelf.topologyName'
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns: []
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 ResourceFlavor is deprecated: use
      v1beta2, to which muster migrate converts'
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
              nodeLabels:
                additionalProperties:
                  type: string
                maxProperties: 8
                type: object
                x-kubernetes-map-type: atomic
              nodeTaints:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    timeAdded:
                      format: date-time
                      type: string
                    value:
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
              tolerations:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      format: int64
                      type: integer
                    value:
                      type: string
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
                - message: the operator must be Equal (the default) with a key, or
                    Exists with no value
                  rule: 'self.all(t, t.?operator.orValue(''Equal'') == ''Exists''
                    ? !has(t.value) : has(t.key) && t.?operator.orValue(''Equal'')
                    == ''Equal'')'
                - message: tolerationSeconds needs the effect NoExecute
                  rule: self.all(t, !has(t.tolerationSeconds) || has(t.effect) &&
                    t.effect == 'NoExecute')
              topologyName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: nodeLabels must not be empty when topologyName is set
              rule: '!has(self.topologyName) || has(self.nodeLabels) && size(self.nodeLabels)
                > 0'
            - message: topologyName is immutable once set
              rule: '!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName
                == oldSelf.topologyName'
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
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
        description: A hierarchy of node labels, such as block, rack and host, that
          says which nodes are close to each other.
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
                      description: The label whose value names a node's domain at
                        this level.
                      maxLength: 316
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
                  rule: self.all(level, level.nodeLabel != 'kubernetes.io/hostname'
                    || level == self[size(self) - 1])
                - message: levels are immutable unless the last one is and stays kubernetes.io/hostname
                  rule: self == oldSelf || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'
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
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 Topology is deprecated: use v1beta2,
      to which muster migrate converts'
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
                  rule: self.all(level, level.nodeLabel != 'kubernetes.io/hostname'
                    || level == self[size(self) - 1])
                - message: levels are immutable unless the last one is and stays kubernetes.io/hostname
                  rule: self == oldSelf || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'
                    && oldSelf[size(oldSelf) - 1].nodeLabel == 'kubernetes.io/hostname'
            required:
            - levels
            type: object
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    shortNames:
    - wpc
    singular: workloadpriorityclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .value
      name: Value
      type: integer
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A named priority that orders workloads in their queues and leaves
          the priority of their pods alone.
        properties:
          apiVersion:
            type: string
          description:
            description: Advice on when to use this class.
            maxLength: 2048
            type: string
          kind:
            type: string
          metadata:
            type: object
          value:
            description: The priority. Higher goes first.
            format: int32
            type: integer
        required:
        - value
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .value
      name: Value
      type: integer
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 WorkloadPriorityClass is deprecated:
      use v1beta2, to which muster migrate converts'
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Deprecated. The fields are described in v1beta2.
        properties:
          apiVersion:
            type: string
          description:
            maxLength: 2048
            type: string
          kind:
            type: string
          metadata:
            type: object
          value:
            format: int32
            type: integer
        required:
        - value
        type: object
    served: true
    storage: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: crds
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
  name: workloads.kueue.x-k8s.io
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
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    shortNames:
    - kwl
    - kueueworkload
    - kueueworkloads
    singular: workload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.admission.clusterQueue
      name: Reserved in
      type: string
    - jsonPath: .status.conditions[?(@.type=='Admitted')].status
      name: Admitted
      type: string
    - jsonPath: .status.conditions[?(@.type=='Finished')].status
      name: Finished
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: 'A job as the queues see it: sets of pods that are admitted together.'
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What it asks for.
            properties:
              active:
                default: true
                description: False evicts it and keeps it out of its queue.
                type: boolean
              maximumExecutionTimeSeconds:
                description: How long it may be admitted in all before it is deactivated.
                format: int32
                minimum: 1
                type: integer
              podSets:
                description: Its pods. They cannot change while it holds quota.
                items:
                  description: Pods that are all alike.
                  properties:
                    count:
                      default: 1
                      description: How many pods there are.
                      format: int32
                      minimum: 0
                      type: integer
                    minCount:
                      description: The fewest pods that it accepts when not all fit.
                        Only one pod set of a workload may have this.
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      default: main
                      description: Its name within the workload.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    template:
                      description: The template of its pods.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      description: How close together its pods must be.
                      properties:
                        podIndexLabel:
                          description: The pod label that holds a pod's index.
                          maxLength: 317
                          type: string
                        podSetGroupName:
                          description: Pod sets with the same group name share a flavor
                            and a domain.
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          description: The pods of each slice must share a domain
                            of this level.
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          description: How many pods make a slice.
                          format: int32
                          minimum: 1
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          description: Slices within slices, widest first, in place
                            of the two fields for a single layer.
                          items:
                            description: One layer of slices.
                            properties:
                              size:
                                description: How many pods make a slice.
                                format: int32
                                minimum: 1
                                type: integer
                              topology:
                                description: The pods of each slice must share a domain
                                  of this level.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - topology
                            - size
                            type: object
                          maxItems: 3
                          type: array
                        preferred:
                          description: All pods should share a domain of this level,
                            or else of the narrowest level possible.
                          maxLength: 63
                          type: string
                        required:
                          description: All pods must share a domain of this level.
                          maxLength: 63
                          type: string
                        subGroupCount:
                          description: How many subgroups there are.
                          format: int32
                          minimum: 0
                          type: integer
                        subGroupIndexLabel:
                          description: The pod label that holds the index of a pod's
                            subgroup, such as its Job in a JobSet.
                          maxLength: 317
                          type: string
                        unconstrained:
                          description: The pods may go wherever there is room.
                          type: boolean
                      type: object
                  required:
                  - template
                  type: object
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              preemptionGates:
                description: Gates that must all be open before it may evict others.
                items:
                  description: Keeps a workload from evicting others until a controller
                    opens it.
                  properties:
                    name:
                      description: The name of the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                description: Its priority. Higher goes first.
                format: int32
                type: integer
              priorityClassRef:
                description: The class that its priority comes from.
                properties:
                  group:
                    description: The API group of its kind.
                    enum:
                    - kueue.x-k8s.io
                    - scheduling.k8s.io
                    type: string
                  kind:
                    description: Its kind.
                    enum:
                    - WorkloadPriorityClass
                    - PriorityClass
                    type: string
                  name:
                    description: Its name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - group
                - kind
                - name
                type: object
              queueName:
                description: Its LocalQueue. That cannot change while it holds quota.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
          status:
            description: What it was given, or why it waits.
            properties:
              accumulatedPastExecutionTimeSeconds:
                description: How long it was admitted before its last eviction, in
                  all.
                format: int32
                type: integer
              admission:
                description: The quota that it holds.
                properties:
                  clusterQueue:
                    description: The ClusterQueue that it is held in.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  podSetAssignments:
                    description: What each pod set was given.
                    items:
                      description: What one pod set was given.
                      properties:
                        count:
                          description: How many pods were admitted. All if absent.
                          format: int32
                          minimum: 0
                          type: integer
                        delayedTopologyRequest:
                          description: Set if its pods are placed only after its admission
                            checks have passed.
                          enum:
                          - Pending
                          - Ready
                          type: string
                        flavors:
                          additionalProperties:
                            type: string
                          description: The ResourceFlavor of each resource.
                          type: object
                        name:
                          default: main
                          description: The pod set.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        resourceUsage:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: What all its pods are charged together.
                          type: object
                        topologyAssignment:
                          description: Where its pods go.
                          properties:
                            levels:
                              description: The node labels that identify a domain,
                                widest first. Just the hostname, if that is the topology's
                                last level.
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                            slices:
                              description: The domains, in runs.
                              items:
                                description: A run of domains.
                                properties:
                                  domainCount:
                                    description: How many domains there are.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  podCounts:
                                    description: How many pods they get.
                                    maxProperties: 1
                                    minProperties: 1
                                    properties:
                                      individual:
                                        description: A number for each.
                                        items:
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        maxItems: 100000
                                        minItems: 1
                                        type: array
                                      universal:
                                        description: The number that each gets.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                    type: object
                                  valuesPerLevel:
                                    description: Their label values, with an entry
                                      for each level.
                                    items:
                                      description: The label values of a run of domains
                                        at one level. Exactly one field is set.
                                      maxProperties: 1
                                      minProperties: 1
                                      properties:
                                        individual:
                                          description: The value of each.
                                          properties:
                                            prefix:
                                              description: What all start with.
                                              maxLength: 63
                                              type: string
                                            roots:
                                              description: What lies between, for
                                                each domain.
                                              items:
                                                maxLength: 63
                                                type: string
                                              maxItems: 100000
                                              minItems: 1
                                              type: array
                                            suffix:
                                              description: What all end with.
                                              maxLength: 63
                                              type: string
                                          required:
                                          - roots
                                          type: object
                                        universal:
                                          description: The value that all have.
                                          maxLength: 63
                                          type: string
                                      type: object
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                required:
                                - domainCount
                                - valuesPerLevel
                                - podCounts
                                type: object
                              maxItems: 1000
                              type: array
                          required:
                          - levels
                          - slices
                          type: object
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              admissionChecks:
                description: How far its admission checks are.
                items:
                  description: How far one admission check is.
                  properties:
                    lastTransitionTime:
                      description: When the verdict last changed.
                      format: date-time
                      type: string
                    message:
                      description: An explanation for people.
                      maxLength: 32768
                      type: string
                    name:
                      description: The AdmissionCheck.
                      maxLength: 316
                      minLength: 1
                      type: string
                    podSetUpdates:
                      description: What to add to the pods when the job starts.
                      items:
                        description: What an admission check adds to the pods of one
                          pod set.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to add.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to add.
                            type: object
                          name:
                            description: The pod set.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Entries to add to the node selector.
                            type: object
                          tolerations:
                            description: Tolerations to add.
                            items:
                              description: The pod this Toleration is attached to
                                tolerates any taint that matches the triple <key,value,effect>
                                using the matching operator <operator>.
                              properties:
                                effect:
                                  description: Effect indicates the taint effect to
                                    match. Empty means match all taint effects. When
                                    specified, allowed values are NoSchedule, PreferNoSchedule
                                    and NoExecute.
                                  type: string
                                key:
                                  description: Key is the taint key that the toleration
                                    applies to. Empty means match all taint keys.
                                    If the key is empty, operator must be Exists;
                                    this combination means to match all values and
                                    all keys.
                                  type: string
                                operator:
                                  description: Operator represents a key's relationship
                                    to the value. Valid operators are Exists and Equal.
                                    Defaults to Equal. Exists is equivalent to wildcard
                                    for value, so that a pod can tolerate all taints
                                    of a particular category.
                                  type: string
                                tolerationSeconds:
                                  description: TolerationSeconds represents the period
                                    of time the toleration (which must be of effect
                                    NoExecute, otherwise this field is ignored) tolerates
                                    the taint. By default, it is not set, which means
                                    tolerate the taint forever (do not evict). Zero
                                    and negative values will be treated as 0 (evict
                                    immediately) by the system.
                                  format: int64
                                  type: integer
                                value:
                                  description: Value is the taint value the toleration
                                    matches to. If the operator is Exists, the value
                                    should be empty, otherwise just a regular string.
                                  type: string
                              type: object
                            maxItems: 8
                            type: array
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                    requeueAfterSeconds:
                      description: How long to wait after the verdict Retry.
                      format: int32
                      minimum: 0
                      type: integer
                    retryCount:
                      description: How often the check has been retried.
                      format: int32
                      minimum: 0
                      type: integer
                    state:
                      description: Its verdict so far.
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusterName:
                description: The worker cluster that runs it.
                maxLength: 256
                type: string
                x-kubernetes-validations:
                - message: is immutable once set
                  rule: self == oldSelf
              conditions:
                description: The stages of its life, among them QuotaReserved, Admitted,
                  Evicted and Finished.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
              nominatedClusterNames:
                description: The worker clusters that are being asked to run it.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                type: array
              preemptionGates:
                description: The positions of its preemption gates.
                items:
                  description: The position of one preemption gate.
                  properties:
                    lastTransitionTime:
                      description: When it last moved.
                      format: date-time
                      type: string
                    name:
                      description: The name of the gate.
                      maxLength: 63
                      minLength: 1
                      type: string
                    position:
                      description: Whether it is open.
                      enum:
                      - Closed
                      - Open
                      type: string
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reclaimablePods:
                description: Pods that are no longer needed, and whose quota is free
                  again.
                items:
                  description: The pods of one pod set that are no longer needed.
                  properties:
                    count:
                      description: How many they are.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                description: Its backoff after an eviction.
                properties:
                  count:
                    description: How often it has been requeued.
                    format: int32
                    minimum: 0
                    type: integer
                  requeueAt:
                    description: When it returns to its queue.
                    format: date-time
                    type: string
                type: object
              resourceRequests:
                description: What it would be charged, while it waits.
                items:
                  description: What one pod set would be charged.
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: The amounts, for all its pods together.
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingStats:
                description: Counts of what has happened to it.
                properties:
                  evictions:
                    description: Its evictions, by reason and cause.
                    items:
                      description: Evictions with the same reason and cause.
                      properties:
                        count:
                          description: How many there were.
                          format: int32
                          minimum: 0
                          type: integer
                        reason:
                          description: The reason of the Evicted condition.
                          maxLength: 316
                          type: string
                        underlyingCause:
                          description: What led to it. May be empty.
                          maxLength: 316
                          type: string
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
              unhealthyNodes:
                description: Its nodes that have failed and are not replaced yet.
                items:
                  description: A node that has failed.
                  properties:
                    name:
                      description: The name of the node.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec.queueName is immutable while quota is reserved
          rule: '!has(oldSelf.spec) || (has(oldSelf.spec.queueName) ? has(self.spec.queueName)
            && self.spec.queueName == oldSelf.spec.queueName : !has(self.spec.queueName))
            || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''QuotaReserved'' && c.status == ''True'')'
        - message: while quota is reserved, spec.priorityClassRef may only change
            from one WorkloadPriorityClass to another
          rule: '!has(oldSelf.spec) || (has(oldSelf.spec.priorityClassRef) ? has(self.spec.priorityClassRef)
            && self.spec.priorityClassRef == oldSelf.spec.priorityClassRef : !has(self.spec.priorityClassRef))
            || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''QuotaReserved'' && c.status == ''True'') || has(self.spec.priorityClassRef)
            && self.spec.priorityClassRef.kind == ''WorkloadPriorityClass'' && has(oldSelf.spec.priorityClassRef)
            && oldSelf.spec.priorityClassRef.kind == ''WorkloadPriorityClass'''
        - message: spec.maximumExecutionTimeSeconds is immutable while the workload
            is admitted
          rule: '!has(oldSelf.spec) || (has(oldSelf.spec.maximumExecutionTimeSeconds)
            ? has(self.spec.maximumExecutionTimeSeconds) && self.spec.maximumExecutionTimeSeconds
            == oldSelf.spec.maximumExecutionTimeSeconds : !has(self.spec.maximumExecutionTimeSeconds))
            || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''Admitted'' && c.status == ''True'')'
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.admission.clusterQueue
      name: Reserved in
      type: string
    - jsonPath: .status.conditions[?(@.type=='Admitted')].status
      name: Admitted
      type: string
    - jsonPath: .status.conditions[?(@.type=='Finished')].status
      name: Finished
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 Workload is deprecated: use v1beta2,
      to which muster migrate converts'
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
              active:
                default: true
                type: boolean
              maximumExecutionTimeSeconds:
                format: int32
                minimum: 1
                type: integer
              podSets:
                items:
                  properties:
                    count:
                      default: 1
                      format: int32
                      minimum: 0
                      type: integer
                    minCount:
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      default: main
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    template:
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      properties:
                        podIndexLabel:
                          maxLength: 317
                          type: string
                        podSetGroupName:
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          format: int32
                          minimum: 1
                          type: integer
                        preferred:
                          maxLength: 63
                          type: string
                        required:
                          maxLength: 63
                          type: string
                        subGroupCount:
                          format: int32
                          minimum: 0
                          type: integer
                        subGroupIndexLabel:
                          maxLength: 317
                          type: string
                        unconstrained:
                          type: boolean
                      type: object
                  required:
                  - template
                  type: object
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                format: int32
                type: integer
              priorityClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              priorityClassSource:
                enum:
                - kueue.x-k8s.io/workloadpriorityclass
                - scheduling.k8s.io/priorityclass
                - ""
                - null
                type: string
              queueName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
          status:
            properties:
              accumulatedPastExexcutionTimeSeconds:
                format: int32
                type: integer
              admission:
                properties:
                  clusterQueue:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  podSetAssignments:
                    items:
                      properties:
                        count:
                          format: int32
                          minimum: 0
                          type: integer
                        delayedTopologyRequest:
                          enum:
                          - Pending
                          - Ready
                          type: string
                        flavors:
                          additionalProperties:
                            type: string
                          type: object
                        name:
                          default: main
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        resourceUsage:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          type: object
                        topologyAssignment:
                          properties:
                            domains:
                              items:
                                properties:
                                  count:
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  values:
                                    items:
                                      maxLength: 63
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                required:
                                - values
                                - count
                                type: object
                              type: array
                            levels:
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                          required:
                          - levels
                          - domains
                          type: object
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              admissionChecks:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    name:
                      maxLength: 316
                      minLength: 1
                      type: string
                    podSetUpdates:
                      items:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                          name:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            type: object
                          tolerations:
                            items:
                              properties:
                                effect:
                                  type: string
                                key:
                                  type: string
                                operator:
                                  type: string
                                tolerationSeconds:
                                  format: int64
                                  type: integer
                                value:
                                  type: string
                              type: object
                            maxItems: 8
                            type: array
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                    requeueAfterSeconds:
                      format: int32
                      minimum: 0
                      type: integer
                    retryCount:
                      format: int32
                      minimum: 0
                      type: integer
                    state:
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusterName:
                maxLength: 256
                type: string
                x-kubernetes-validations:
                - message: is immutable once set
                  rule: self == oldSelf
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
                      minimum: 0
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
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
              nominatedClusterNames:
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                type: array
              reclaimablePods:
                items:
                  properties:
                    count:
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                properties:
                  count:
                    format: int32
                    minimum: 0
                    type: integer
                  requeueAt:
                    format: date-time
                    type: string
                type: object
              resourceRequests:
                items:
                  properties:
                    name:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingStats:
                properties:
                  evictions:
                    items:
                      properties:
                        count:
                          format: int32
                          minimum: 0
                          type: integer
                        reason:
                          maxLength: 316
                          type: string
                        underlyingCause:
                          maxLength: 316
                          type: string
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
              unhealthyNodes:
                items:
                  properties:
                    name:
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec.queueName is immutable while quota is reserved
          rule: '!has(oldSelf.spec) || (has(oldSelf.spec.queueName) ? has(self.spec.queueName)
            && self.spec.queueName == oldSelf.spec.queueName : !has(self.spec.queueName))
            || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''QuotaReserved'' && c.status == ''True'')'
        - message: spec.maximumExecutionTimeSeconds is immutable while the workload
            is admitted
          rule: '!has(oldSelf.spec) || (has(oldSelf.spec.maximumExecutionTimeSeconds)
            ? has(self.spec.maximumExecutionTimeSeconds) && self.spec.maximumExecutionTimeSeconds
            == oldSelf.spec.maximumExecutionTimeSeconds : !has(self.spec.maximumExecutionTimeSeconds))
            || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''Admitted'' && c.status == ''True'')'
        - message: while quota is reserved, spec.priorityClassName may only change
            from one WorkloadPriorityClass to another
          rule: '(!has(oldSelf.spec) || (has(oldSelf.spec.priorityClassName) ? has(self.spec.priorityClassName)
            && self.spec.priorityClassName == oldSelf.spec.priorityClassName : !has(self.spec.priorityClassName))
            || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c,
            c.type == ''QuotaReserved'' && c.status == ''True'')) && (!has(self.spec.priorityClassName)
            || !has(oldSelf.spec) || (has(oldSelf.spec.priorityClassSource) ? has(self.spec.priorityClassSource)
            && self.spec.priorityClassSource == oldSelf.spec.priorityClassSource :
            !has(self.spec.priorityClassSource)) || !has(oldSelf.status) || !has(oldSelf.status.conditions)
            || !oldSelf.status.conditions.exists(c, c.type == ''QuotaReserved'' &&
            c.status == ''True'')) || has(self.spec.priorityClassName) && has(self.spec.priorityClassSource)
            && self.spec.priorityClassSource == ''kueue.x-k8s.io/workloadpriorityclass''
            && has(oldSelf.spec.priorityClassName) && has(oldSelf.spec.priorityClassSource)
            && oldSelf.spec.priorityClassSource == ''kueue.x-k8s.io/workloadpriorityclass'''
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  # What decisions are made from.
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses, workloads]
    verbs: [list, watch]
  # Admission checks, and the requests of those that Muster judges.
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, provisioningrequestconfigs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, admissionchecks/status]
    verbs: [patch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [create, delete, list, watch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create, delete, list, watch]
  # Sending jobs to other clusters, and showing how they fare there.
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters, multikueueconfigs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [patch]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets/status"]
    verbs: [patch]
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs/status", "mpijobs/status", "paddlejobs/status", "pytorchjobs/status", "tfjobs/status", "xgboostjobs/status"]
    verbs: [patch]
  - apiGroups: ["ray.io"]
    resources: ["rayclusters/status", "rayjobs/status", "rayservices/status"]
    verbs: [patch]
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications/status"]
    verbs: [patch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs/status"]
    verbs: [patch]
  - apiGroups: ["workload.codeflare.dev"]
    resources: ["appwrappers/status"]
    verbs: [patch]
  # Noticing an autoscaler.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  # Giving claims their devices and volumes.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  # Binding and evicting pods, and saying why.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events, pods/binding]
    verbs: [create]
  # Starting and stopping Jobs.
  - apiGroups: [batch]
    resources: [jobs, jobs/status]
    verbs: [patch]
  # A Workload's owner reference blocks its Job's deletion, which some clusters allow only with this right.
  - apiGroups: [batch]
    resources: [jobs/finalizers]
    verbs: [update]
  # The same for the other kinds of job, which need not be installed.
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: [list, patch, watch]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets/finalizers"]
    verbs: [update]
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs","mpijobs","paddlejobs","pytorchjobs","tfjobs","xgboostjobs"]
    verbs: [list, patch, watch]
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs/finalizers", "mpijobs/finalizers", "paddlejobs/finalizers", "pytorchjobs/finalizers", "tfjobs/finalizers", "xgboostjobs/finalizers"]
    verbs: [update]
  - apiGroups: ["ray.io"]
    resources: ["rayclusters","rayjobs","rayservices"]
    verbs: [list, patch, watch]
  - apiGroups: ["ray.io"]
    resources: ["rayclusters/finalizers", "rayjobs/finalizers", "rayservices/finalizers"]
    verbs: [update]
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications"]
    verbs: [list, patch, watch]
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications/finalizers"]
    verbs: [update]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs"]
    verbs: [list, patch, watch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs/finalizers"]
    verbs: [update]
  - apiGroups: ["workload.codeflare.dev"]
    resources: ["appwrappers"]
    verbs: [list, patch, watch]
  - apiGroups: ["workload.codeflare.dev"]
    resources: ["appwrappers/finalizers"]
    verbs: [update]
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes]
    verbs: [list, watch]
  # These are started and stopped through their pods.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, patch]
  # The finalizer of what is in use.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, resourceflavors, topologies]
    verbs: [patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
    verbs: [patch]
  # Kubernetes' gang API, in its own group and in Muster's.
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, compositepodgroups/status, podgroups, podgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.muster.dev]
    resources: [podgroups]
    verbs: [create, delete]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets/status]
    verbs: [patch]
  # Telling the server's own versions of that API from those that Muster serves.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1alpha1.scheduling.k8s.io
      - v1alpha2.scheduling.k8s.io
      - v1alpha3.scheduling.k8s.io
      - v1beta1.scheduling.k8s.io
    verbs: [get]
  # Deleting those that Muster has registered, also once the aggregated API is switched off.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha2.scheduling.k8s.io, v1alpha3.scheduling.k8s.io, v1beta1.scheduling.k8s.io]
    verbs: [delete]
  # Registering its own webhooks.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [muster]
    verbs: [get, patch]
  # The same for the one that converts between the versions of Kueue's kinds.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - admissionchecks.kueue.x-k8s.io
      - clusterqueues.kueue.x-k8s.io
      - cohorts.kueue.x-k8s.io
      - localqueues.kueue.x-k8s.io
      - multikueueclusters.kueue.x-k8s.io
      - multikueueconfigs.kueue.x-k8s.io
      - workloads.kueue.x-k8s.io
    verbs: [get, patch]
  # Noticing a running Kueue.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [c1f6bfd2.kueue.x-k8s.io]
    verbs: [get]
  # Clearing what a stopped Kueue left behind.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration]
    verbs: [delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [kueue-validating-webhook-configuration]
    verbs: [delete]
  # The same, and deleting Muster's own once the visibility API is switched off.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.visibility.muster.dev, v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [delete, get]
  # Standing in for Volcano.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [create, list, patch, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [create, delete, list, patch, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes/status]
    verbs: [patch]
  # The owner of pods that name no group may say how many of them start together.
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  # Running Volcano's Jobs. A Secret is only ever created.
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [create, delete, list, patch, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs]
    verbs: [list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/status, jobs/status]
    verbs: [patch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/finalizers, jobs/finalizers]
    verbs: [update]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [delete, list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows, jobtemplates]
    verbs: [list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/status, jobtemplates/status]
    verbs: [patch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/finalizers]
    verbs: [update]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods, secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, delete, get, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [create, delete, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, delete, get]
  # A Role would need Volcano's namespace to exist.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [volcano-controller-configmap, volcano-scheduler-configmap]
    verbs: [list, watch]
  # Noticing a running Volcano, and clearing what a stopped one left behind.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [volcano]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames:
      - volcano-admission-service-jobs-mutate
      - volcano-admission-service-podgroups-mutate
      - volcano-admission-service-pods-mutate
      - volcano-admission-service-queues-mutate
    verbs: [delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames:
      - volcano-admission-service-cronjobs-validate
      - volcano-admission-service-hypernodes-validate
      - volcano-admission-service-jobflows-validate
      - volcano-admission-service-jobs-validate
      - volcano-admission-service-podgroups-validate
      - volcano-admission-service-pods-validate
      - volcano-admission-service-queues-validate
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [muster-brake]
    verbs: [delete, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [muster-webhook-tls]
    verbs: [get, patch]
  # The kubeconfigs of its workers.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
# It owns the APIServices, so that they go when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-visibility-api
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.visibility.muster.dev, v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [muster-visibility-api]
    verbs: [get]
  # Learning which names a caller may know.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# It lets a user ask. What they are told goes by their other rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-asker
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [visibility.muster.dev]
    resources: [explanations, overviews]
    verbs: [get]
  # Whether Muster runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-visibility-api
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-visibility-api
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-asker
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-asker
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: "system:authenticated"
---
# Reading the authority by which Muster knows the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-visibility-auth-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
# Named and aggregated as in Kueue, so that existing bindings go on. Kubernetes fills in the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-batch-admin-role
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Deleted together with its parts, it is made again by the aggregation controller, and helm uninstall --wait hangs.
    helm.sh/resource-policy: keep
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kueue.x-k8s.io/batch-admin: "true"
---
# Named and aggregated as in Kueue, so that existing bindings go on. Kubernetes fills in the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-batch-user-role
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Deleted together with its parts, it is made again by the aggregation controller, and helm uninstall --wait hangs.
    helm.sh/resource-policy: keep
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kueue.x-k8s.io/batch-user: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-job-editor
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [get]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs","mpijobs","paddlejobs","pytorchjobs","tfjobs","xgboostjobs"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: ["ray.io"]
    resources: ["rayclusters","rayjobs","rayservices"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: ["workload.codeflare.dev"]
    resources: ["appwrappers"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: ["leaderworkersets"]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [create, delete, get, list, patch, update, watch]
---
# Not part of Kueue's roles, as a Job that names no Kueue queue may run in any Volcano Queue.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-volcano-user
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs, jobs]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows, jobtemplates]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [create, get, list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-workload-viewer
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues/status, workloads/status]
    verbs: [get]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups, podgroups, workloads]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.muster.dev]
    resources: [compositepodgroups/status, podgroups/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-quota-viewer
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, cohorts, provisioningrequestconfigs, resourceflavors, topologies, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status]
    verbs: [get]
---
# It names the waiting jobs of all namespaces, and takes effect only through a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-pending-viewer
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads]
    verbs: [get]
---
# No role here writes a status: whoever can write a Workload's can admit it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-queue-editor
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [create, delete, patch, update]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    namespace: muster-system
    ---
    apiVersion: config.muster.dev/v1beta1
    kind: Configuration
    volcano:
      namespace: volcano-system
      release: volcano
---
# Muster fills and rotates it. The type is left to default, as it cannot be changed on one that cert-manager made.
apiVersion: v1
kind: Secret
metadata:
  name: muster-webhook-tls
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
---
# The leader fills in the hooks once it can serve them. The object is shipped so that uninstalling removes them.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
  annotations:
    muster.dev/namespace: "muster-system"
---
# The leader fills in the hooks once it can serve them. The object is shipped so that uninstalling removes them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
  annotations:
    muster.dev/namespace: "muster-system"
---
apiVersion: v1
kind: Service
metadata:
  name: muster-webhook
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: muster
  ports:
    # The same as the container's, as Muster registers the port that it listens on.
    - name: webhook
      port: 9443
      targetPort: webhook
---
apiVersion: v1
kind: Service
metadata:
  name: muster-metrics
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: muster
  ports:
    - name: metrics
      port: 8081
      targetPort: metrics
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  # A replica that serves nothing must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
        app.kubernetes.io/version: "0.1.0"
      annotations:
        # Muster reads its configuration once, so a change must replace the pods.
        checksum/config: "ce4d773cf2d72e173dbfb2ed47fcb19d3d3d2599e7890cd26e902f52899440c3"
    spec:
      serviceAccountName: muster
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: muster
          # Counting the pods that a rollout is about to remove could leave both new ones on one node.
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: muster
          image: "muster:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=:8081
            - --webhooks=:9443
            - --config=/etc/muster/config.yaml
            - --log-format=text
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 8081
            - name: webhook
              containerPort: 9443
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # So that kubectl describe shows why Muster refused to start.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/muster
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: muster
---
# Renewals of the Lease must not queue behind Muster's own writes when the API server is busy.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-leader-election
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
spec:
  priorityLevelConfiguration:
    name: leader-election
  matchingPrecedence: 200
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: muster
            namespace: "muster-system"
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: ["muster-system"]
          verbs: [create, get, update]
