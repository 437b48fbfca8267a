# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: "A job as the queues see it: sets of pods that are admitted together."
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
                minimum: 1.0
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
                      minimum: 0.0
                      type: integer
                    minCount:
                      description: >-
                        The fewest pods that it accepts when not all fit. Only one pod set of a
                        workload may have this.
                      format: int32
                      minimum: 1.0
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
                          description: Pod sets with the same group name share a flavor and a domain.
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          description: The pods of each slice must share a domain of this level.
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          description: How many pods make a slice.
                          format: int32
                          minimum: 1.0
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          description: >-
                            Slices within slices, widest first, in place of the two fields for a single
                            layer.
                          items:
                            description: One layer of slices.
                            properties:
                              size:
                                description: How many pods make a slice.
                                format: int32
                                minimum: 1.0
                                type: integer
                              topology:
                                description: The pods of each slice must share a domain of this level.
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
                          description: >-
                            All pods should share a domain of this level, or else of the narrowest level
                            possible.
                          maxLength: 63
                          type: string
                        required:
                          description: All pods must share a domain of this level.
                          maxLength: 63
                          type: string
                        subGroupCount:
                          description: How many subgroups there are.
                          format: int32
                          minimum: 0.0
                          type: integer
                        subGroupIndexLabel:
                          description: >-
                            The pod label that holds the index of a pod's subgroup, such as its Job in a
                            JobSet.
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
                  description: Keeps a workload from evicting others until a controller opens it.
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
                description: How long it was admitted before its last eviction, in all.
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
                          minimum: 0.0
                          type: integer
                        delayedTopologyRequest:
                          description: Set if its pods are placed only after its admission checks have passed.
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
                              description: >-
                                The node labels that identify a domain, widest first. Just the hostname, if
                                that is the topology's last level.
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
                                    minimum: 1.0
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
                                          minimum: 1.0
                                          type: integer
                                        maxItems: 100000
                                        minItems: 1
                                        type: array
                                      universal:
                                        description: The number that each gets.
                                        format: int32
                                        minimum: 1.0
                                        type: integer
                                    type: object
                                  valuesPerLevel:
                                    description: Their label values, with an entry for each level.
                                    items:
                                      description: The label values of a run of domains at one level. Exactly one field is set.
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
                                              description: What lies between, for each domain.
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
                        description: What an admission check adds to the pods of one pod set.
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
                              description: >-
                                The pod this Toleration is attached to tolerates any taint that matches the
                                triple <key,value,effect> using the matching operator <operator>.
                              properties:
                                effect:
                                  description: >-
                                    Effect indicates the taint effect to match. Empty means match all taint
                                    effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                                  type: string
                                key:
                                  description: >-
                                    Key is the taint key that the toleration applies to. Empty means match all
                                    taint keys. If the key is empty, operator must be Exists; this combination means to
                                    match all values and all keys.
                                  type: string
                                operator:
                                  description: >-
                                    Operator represents a key's relationship to the value. Valid operators are
                                    Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                                    that a pod can tolerate all taints of a particular category.
                                  type: string
                                tolerationSeconds:
                                  description: >-
                                    TolerationSeconds represents the period of time the toleration (which must be
                                    of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                                    default, it is not set, which means tolerate the taint forever (do not evict). Zero
                                    and negative values will be treated as 0 (evict immediately) by the system.
                                  format: int64
                                  type: integer
                                value:
                                  description: >-
                                    Value is the taint value the toleration matches to. If the operator is Exists,
                                    the value should be empty, otherwise just a regular string.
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
                      minimum: 0.0
                      type: integer
                    retryCount:
                      description: How often the check has been retried.
                      format: int32
                      minimum: 0.0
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
                description: >-
                  The stages of its life, among them QuotaReserved, Admitted, Evicted and
                  Finished.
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
                description: Pods that are no longer needed, and whose quota is free again.
                items:
                  description: The pods of one pod set that are no longer needed.
                  properties:
                    count:
                      description: How many they are.
                      format: int32
                      minimum: 0.0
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
                    minimum: 0.0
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
                          minimum: 0.0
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
          rule: "!has(oldSelf.spec) || (has(oldSelf.spec.queueName) ? has(self.spec.queueName) && self.spec.queueName == oldSelf.spec.queueName : !has(self.spec.queueName)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')"
        - message: >-
            while quota is reserved, spec.priorityClassRef may only change from one
            WorkloadPriorityClass to another
          rule: "!has(oldSelf.spec) || (has(oldSelf.spec.priorityClassRef) ? has(self.spec.priorityClassRef) && self.spec.priorityClassRef == oldSelf.spec.priorityClassRef : !has(self.spec.priorityClassRef)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True') || has(self.spec.priorityClassRef) && self.spec.priorityClassRef.kind == 'WorkloadPriorityClass' && has(oldSelf.spec.priorityClassRef) && oldSelf.spec.priorityClassRef.kind == 'WorkloadPriorityClass'"
        - message: spec.maximumExecutionTimeSeconds is immutable while the workload is admitted
          rule: "!has(oldSelf.spec) || (has(oldSelf.spec.maximumExecutionTimeSeconds) ? has(self.spec.maximumExecutionTimeSeconds) && self.spec.maximumExecutionTimeSeconds == oldSelf.spec.maximumExecutionTimeSeconds : !has(self.spec.maximumExecutionTimeSeconds)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True')"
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
    deprecationWarning: "kueue.x-k8s.io/v1beta1 Workload is deprecated: use v1beta2, to which muster migrate converts"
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
                minimum: 1.0
                type: integer
              podSets:
                items:
                  properties:
                    count:
                      default: 1
                      format: int32
                      minimum: 0.0
                      type: integer
                    minCount:
                      format: int32
                      minimum: 1.0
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
                          minimum: 1.0
                          type: integer
                        preferred:
                          maxLength: 63
                          type: string
                        required:
                          maxLength: 63
                          type: string
                        subGroupCount:
                          format: int32
                          minimum: 0.0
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
                          minimum: 0.0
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
                                    minimum: 1.0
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
                      minimum: 0.0
                      type: integer
                    retryCount:
                      format: int32
                      minimum: 0.0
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
                      minimum: 0.0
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
                    minimum: 0.0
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
                          minimum: 0.0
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
          rule: "!has(oldSelf.spec) || (has(oldSelf.spec.queueName) ? has(self.spec.queueName) && self.spec.queueName == oldSelf.spec.queueName : !has(self.spec.queueName)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')"
        - message: spec.maximumExecutionTimeSeconds is immutable while the workload is admitted
          rule: "!has(oldSelf.spec) || (has(oldSelf.spec.maximumExecutionTimeSeconds) ? has(self.spec.maximumExecutionTimeSeconds) && self.spec.maximumExecutionTimeSeconds == oldSelf.spec.maximumExecutionTimeSeconds : !has(self.spec.maximumExecutionTimeSeconds)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True')"
        - message: >-
            while quota is reserved, spec.priorityClassName may only change from one
            WorkloadPriorityClass to another
          rule: "(!has(oldSelf.spec) || (has(oldSelf.spec.priorityClassName) ? has(self.spec.priorityClassName) && self.spec.priorityClassName == oldSelf.spec.priorityClassName : !has(self.spec.priorityClassName)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')) && (!has(self.spec.priorityClassName) || !has(oldSelf.spec) || (has(oldSelf.spec.priorityClassSource) ? has(self.spec.priorityClassSource) && self.spec.priorityClassSource == oldSelf.spec.priorityClassSource : !has(self.spec.priorityClassSource)) || !has(oldSelf.status) || !has(oldSelf.status.conditions) || !oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True')) || has(self.spec.priorityClassName) && has(self.spec.priorityClassSource) && self.spec.priorityClassSource == 'kueue.x-k8s.io/workloadpriorityclass' && has(oldSelf.spec.priorityClassName) && has(oldSelf.spec.priorityClassSource) && oldSelf.spec.priorityClassSource == 'kueue.x-k8s.io/workloadpriorityclass'"
    served: true
    storage: false
    subresources:
      status: {}
