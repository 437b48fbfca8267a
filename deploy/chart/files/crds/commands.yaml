# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: Something to do to a Job or a Queue. It is deleted, and then done at most once.
        properties:
          action:
            description: >-
              AbortJob, ResumeJob, RestartJob, TerminateJob, CompleteJob, OpenQueue or
              CloseQueue.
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
                description: If this is given, a later object of that name is left alone.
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
