# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    shortNames:
    - prc
    singular: provisioningrequestconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: How an admission check asks an autoscaler for the nodes of a workload.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked, and how often.
            properties:
              managedResources:
                description: >-
                  Nodes are asked for only for the pod sets that use one of these. For all if
                  empty.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings of that class.
                maxProperties: 100
                type: object
              podSetMergePolicy:
                description: Which pod sets are asked for as one. None if absent.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                description: What the pods are given once their nodes exist.
                properties:
                  nodeSelector:
                    description: Entries of their node selector.
                    items:
                      description: A node label whose value the autoscaler reports.
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          minLength: 1
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's provisioningClassDetails that has the value.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                description: The autoscaler's way of providing nodes.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default:
                  backoffBaseSeconds: 60
                  backoffLimitCount: 3
                  backoffMaxSeconds: 1800
                description: What follows a request that has failed.
                properties:
                  backoffBaseSeconds:
                    default: 60
                    description: The wait before the first. It doubles with each.
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    description: How many retries there are before the workload is deactivated.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait.
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    deprecated: true
    deprecationWarning: "kueue.x-k8s.io/v1beta1 ProvisioningRequestConfig is deprecated: use v1beta2, to which muster migrate converts"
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
              managedResources:
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                maxProperties: 100
                type: object
              podSetMergePolicy:
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                properties:
                  nodeSelector:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        valueFromProvisioningClassDetail:
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default:
                  backoffBaseSeconds: 60
                  backoffLimitCount: 3
                  backoffMaxSeconds: 1800
                properties:
                  backoffBaseSeconds:
                    default: 60
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    served: true
    storage: false
