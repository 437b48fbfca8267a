# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
                minimum: 0.0
                type: integer
              minAvailable:
                description: >-
                  How many pods start together, and must succeed. By default the sum of its
                  tasks' minimums.
                format: int32
                minimum: 0.0
                type: integer
              minSuccess:
                description: It is complete as soon as so many pods have succeeded.
                format: int32
                minimum: 1.0
                type: integer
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
              plugins:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: The flags of env, svc, ssh, pytorch, tensorflow, mpi, ray and hcclrank.
                type: object
              policies:
                description: What is done about an event for which the task has no policy.
                items:
                  description: An action, for some events or for an exit code. The first that matches counts.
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
                      - "*"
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
                        - "*"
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
                      description: >-
                        Instead of events, the code with which the first container of a failed pod has
                        exited.
                      format: int32
                      type: integer
                    timeout:
                      description: How long the pod has to recover first, such as 5m.
                      type: string
                  type: object
                type: array
              priorityClassName:
                description: The PriorityClass that orders it, and that of the pods that name none.
                type: string
              queue:
                default: default
                description: Its Queue.
                type: string
              runningEstimate:
                description: How long it is expected to run, such as 1h30m.
                type: string
              schedulerName:
                description: The scheduler of the pods that name none. By default volcano.
                maxLength: 63
                type: string
              tasks:
                description: Its sorts of pod.
                items:
                  description: Pods that are alike.
                  properties:
                    dependsOn:
                      description: The tasks that must be ready before its pods are created.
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
                      description: >-
                        So many restarts of its containers are the event TaskFailed. By default 3, and
                        with -1 never.
                      format: int32
                      minimum: -1.0
                      type: integer
                    minAvailable:
                      description: How many of them it needs. By default all, or those of minPartitions.
                      format: int32
                      minimum: 0.0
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
                          minimum: 0.0
                          type: integer
                        networkTopology:
                          description: How close together the pods of each are.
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
                        partitionSize:
                          description: How many pods each has.
                          format: int32
                          minimum: 1.0
                          type: integer
                        totalPartitions:
                          description: How many there are.
                          format: int32
                          minimum: 1.0
                          type: integer
                      required:
                      - totalPartitions
                      - partitionSize
                      type: object
                    policies:
                      description: What is done about an event of its pods.
                      items:
                        description: An action, for some events or for an exit code. The first that matches counts.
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
                            - "*"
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
                              - "*"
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
                            description: >-
                              Instead of events, the code with which the first container of a failed pod has
                              exited.
                            format: int32
                            type: integer
                          timeout:
                            description: How long the pod has to recover first, such as 5m.
                            type: string
                        type: object
                      type: array
                    replicas:
                      description: How many pods it has.
                      format: int32
                      minimum: 0.0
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
                minimum: 0.0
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
