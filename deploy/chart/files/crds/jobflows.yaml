# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
                description: What becomes of its Jobs once all have completed. By default they are retained.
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
                              minimum: 0.0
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
                      minimum: 0.0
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
                description: Those that are restarting or aborted, or have no phase yet.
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
