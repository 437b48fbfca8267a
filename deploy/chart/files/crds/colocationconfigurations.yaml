# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: colocationconfigurations.config.volcano.sh
spec:
  group: config.volcano.sh
  names:
    kind: ColocationConfiguration
    listKind: ColocationConfigurationList
    plural: colocationconfigurations
    shortNames: []
    singular: colocationconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns: []
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          How the memory of some pods in its namespace is throttled and protected. Of
          several, the newest counts.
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
              memoryQos:
                description: What each of their containers gets.
                properties:
                  highRatio:
                    default: 100
                    description: "Of its limit, where it is throttled: memory.high."
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                  lowRatio:
                    default: 0
                    description: "Of its request, what is reclaimed last: memory.low."
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                  minRatio:
                    default: 0
                    description: "Of its request, what is never reclaimed: memory.min."
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                type: object
              selector:
                description: The pods. Without it there are none.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
