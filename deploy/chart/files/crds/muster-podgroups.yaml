# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: >-
          Pods that are scheduled together. A pod names it in the annotation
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
                description: Whether its parts are evicted one by one, which is the default, or all together.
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
                maximum: 1000000000.0
                type: integer
              priorityClassName:
                description: The PriorityClass that gives its priority.
                maxLength: 253
                type: string
              resourceClaims:
                description: >-
                  Devices that its pods share. A pod does so by having the same entry in its own
                  resourceClaims.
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
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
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
                        minimum: 1.0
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
            - message: "only a gang can be disrupted as a whole: set schedulingPolicy.gang, or leave disruptionMode out"
              rule: >-
                has(self.schedulingPolicy.gang) || !has(self.disruptionMode) ||
                !has(self.disruptionMode.all)
            - message: a group with a parentCompositePodGroupName needs a workloadRef
              rule: "!has(self.parentCompositePodGroupName) || has(self.workloadRef)"
            - message: is immutable, but for schedulingPolicy.gang.minCount
              rule: "has(self.schedulingPolicy.gang) == has(oldSelf.schedulingPolicy.gang) && (has(self.disruptionMode) && has(self.disruptionMode.all)) == (has(oldSelf.disruptionMode) && has(oldSelf.disruptionMode.all)) && (has(self.preemptionPolicy) && self.preemptionPolicy == 'Never') == (has(oldSelf.preemptionPolicy) && oldSelf.preemptionPolicy == 'Never') && (has(self.workloadRef) ? has(oldSelf.workloadRef) && self.workloadRef == oldSelf.workloadRef : !has(oldSelf.workloadRef)) && (has(self.parentCompositePodGroupName) ? has(oldSelf.parentCompositePodGroupName) && self.parentCompositePodGroupName == oldSelf.parentCompositePodGroupName : !has(oldSelf.parentCompositePodGroupName)) && (has(self.schedulingConstraints) ? has(oldSelf.schedulingConstraints) && self.schedulingConstraints == oldSelf.schedulingConstraints : !has(oldSelf.schedulingConstraints)) && (has(self.priorityClassName) ? has(oldSelf.priorityClassName) && self.priorityClassName == oldSelf.priorityClassName : !has(oldSelf.priorityClassName)) && (has(self.priority) ? has(oldSelf.priority) && self.priority == oldSelf.priority : !has(oldSelf.priority)) && (has(self.resourceClaims) ? has(oldSelf.resourceClaims) && self.resourceClaims == oldSelf.resourceClaims : !has(oldSelf.resourceClaims))"
          status:
            description: How it stands.
            properties:
              conditions:
                description: Whether it has been scheduled, and if not then why.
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
