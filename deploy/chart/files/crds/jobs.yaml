# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: Pods of several tasks that start together, and what happens when one fails.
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
                minimum: 0.0
                type: integer
              minAvailable:
                description: How many pods start together.
                format: uint32
                minimum: 0.0
                type: integer
              pending:
                description: How many pods are pending.
                format: uint32
                minimum: 0.0
                type: integer
              retryCount:
                description: How often it has been restarted or resumed.
                format: uint32
                minimum: 0.0
                type: integer
              running:
                description: How many run.
                format: uint32
                minimum: 0.0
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
                minimum: 0.0
                type: integer
              taskStatusCount:
                additionalProperties:
                  description: The pods of a task.
                  properties:
                    phase:
                      additionalProperties:
                        format: uint32
                        minimum: 0.0
                        type: integer
                      description: How many are in each phase.
                      type: object
                  type: object
                description: The pods of each task.
                type: object
              terminating:
                description: How many are being deleted.
                format: uint32
                minimum: 0.0
                type: integer
              unknown:
                description: How many are in another phase.
                format: uint32
                minimum: 0.0
                type: integer
              version:
                description: How often all its pods have been stopped.
                format: uint32
                minimum: 0.0
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
