# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
                minimum: 0.0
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
                type: object
              schedule:
                description: Five cron fields, or a descriptor such as @daily or @every 1h.
                type: string
              startingDeadlineSeconds:
                description: A run that could not start within this long is left out.
                format: int64
                minimum: 0.0
                type: integer
              successfulJobsHistoryLimit:
                default: 3
                description: How many Completed Jobs are kept.
                format: uint32
                minimum: 0.0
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
                  description: >-
                    ObjectReference contains enough information to let you inspect or modify the
                    referred object.
                  properties:
                    apiVersion:
                      description: API version of the referent.
                      type: string
                    fieldPath:
                      description: "If referring to a piece of an object instead of an entire object, this string should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2]. For example, if the object reference is to a container within a pod, this would take on a value like: \"spec.containers{name}\" (where \"name\" refers to the name of the container that triggered the event) or if no container name is specified \"spec.containers[2]\" (container with index 2 in this pod). This syntax is chosen only to have some well-defined way of referencing a part of an object."
                      type: string
                    kind:
                      description: "Kind of the referent. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds"
                      type: string
                    name:
                      description: "Name of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                      type: string
                    namespace:
                      description: "Namespace of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/"
                      type: string
                    resourceVersion:
                      description: "Specific resourceVersion to which this reference is made, if any. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency"
                      type: string
                    uid:
                      description: "UID of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids"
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
