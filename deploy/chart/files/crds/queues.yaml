# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
                    description: "Those that it uses: the required ones first."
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
                    description: "Those that it avoids: the preferred ones only while others have room."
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
                description: The most that it may use. A resource that is not listed has no limit.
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
                description: What it may take back from other Queues, under the capacity plugin.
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
                minimum: 0.0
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
                description: Its part of the cluster beside other Queues, under the proportion plugin.
                format: int32
                maximum: 65535.0
                minimum: 1.0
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
                description: >-
                  Open, Closing, Closed or Unknown. Set it to Closed to stop the Queue, and to
                  Open to start it again.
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
