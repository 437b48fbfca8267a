# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        description: >-
          A named priority that orders workloads in their queues and leaves the priority
          of their pods alone.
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
    deprecationWarning: "kueue.x-k8s.io/v1beta1 WorkloadPriorityClass is deprecated: use v1beta2, to which muster migrate converts"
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
