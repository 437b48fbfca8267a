# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: >-
          The templates from which a job's groups are made. Only the groups themselves
          are scheduled.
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
                description: The templates of its trees of groups, which have at most four levels.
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
                                name:
                                  description: Its name, which no other template of the Workload has.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                podGroupTemplates:
                                  description: Those of its children that are PodGroups.
                                  items:
                                    description: The template of a PodGroup.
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
                                      name:
                                        description: Its name, which no other template of the Workload has.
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
                                        maximum: 1000000000.0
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
                                                minimum: 1.0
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
                                    - message: "only a gang can be disrupted as a whole: set schedulingPolicy.gang, or leave disruptionMode out"
                                      rule: >-
                                        has(self.schedulingPolicy.gang) || !has(self.disruptionMode) ||
                                        !has(self.disruptionMode.all)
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
                                  maximum: 1000000000.0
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
                                  description: How the group's children are scheduled.
                                  properties:
                                    basic:
                                      description: Each starts when it fits.
                                      type: object
                                    gang:
                                      description: None starts until a minimum of them fit.
                                      properties:
                                        minGroupCount:
                                          description: How many of its children start together, each with its own minimum.
                                          format: int32
                                          minimum: 1.0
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
                          name:
                            description: Its name, which no other template of the Workload has.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          podGroupTemplates:
                            description: Those of its children that are PodGroups.
                            items:
                              description: The template of a PodGroup.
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
                                name:
                                  description: Its name, which no other template of the Workload has.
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
                                  maximum: 1000000000.0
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
                                          minimum: 1.0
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
                              - message: "only a gang can be disrupted as a whole: set schedulingPolicy.gang, or leave disruptionMode out"
                                rule: >-
                                  has(self.schedulingPolicy.gang) || !has(self.disruptionMode) ||
                                  !has(self.disruptionMode.all)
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
                            maximum: 1000000000.0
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
                            description: How the group's children are scheduled.
                            properties:
                              basic:
                                description: Each starts when it fits.
                                type: object
                              gang:
                                description: None starts until a minimum of them fit.
                                properties:
                                  minGroupCount:
                                    description: How many of its children start together, each with its own minimum.
                                    format: int32
                                    minimum: 1.0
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
                    name:
                      description: Its name, which no other template of the Workload has.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    podGroupTemplates:
                      description: Those of its children that are PodGroups.
                      items:
                        description: The template of a PodGroup.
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
                          name:
                            description: Its name, which no other template of the Workload has.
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
                            maximum: 1000000000.0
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
                                    minimum: 1.0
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
                        - message: "only a gang can be disrupted as a whole: set schedulingPolicy.gang, or leave disruptionMode out"
                          rule: >-
                            has(self.schedulingPolicy.gang) || !has(self.disruptionMode) ||
                            !has(self.disruptionMode.all)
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
                      maximum: 1000000000.0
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
                      description: How the group's children are scheduled.
                      properties:
                        basic:
                          description: Each starts when it fits.
                          type: object
                        gang:
                          description: None starts until a minimum of them fit.
                          properties:
                            minGroupCount:
                              description: How many of its children start together, each with its own minimum.
                              format: int32
                              minimum: 1.0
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
                description: >-
                  The job. Its pods that name no group are in this Workload's PodGroup, if there
                  is only one.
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
                    name:
                      description: Its name, which no other template of the Workload has.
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
                      maximum: 1000000000.0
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
                              minimum: 1.0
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
                  - message: "only a gang can be disrupted as a whole: set schedulingPolicy.gang, or leave disruptionMode out"
                    rule: >-
                      has(self.schedulingPolicy.gang) || !has(self.disruptionMode) ||
                      !has(self.disruptionMode.all)
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: must have exactly one of podGroupTemplates and compositePodGroupTemplates
              rule: >-
                (self.?podGroupTemplates.orValue([]).size() > 0) !=
                (self.?compositePodGroupTemplates.orValue([]).size() > 0)
            - message: controllerRef is immutable
              rule: "(has(self.controllerRef) ? has(oldSelf.controllerRef) && self.controllerRef == oldSelf.controllerRef : !has(oldSelf.controllerRef))"
        required:
        - spec
        type: object
    selectableFields: []
    served: true
    storage: true
