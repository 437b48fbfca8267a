# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: muster-webhook
          namespace: muster-system
          path: /convert
          port: 9443
      conversionReviewVersions:
      - v1
  group: kueue.x-k8s.io
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    shortNames:
    - co
    singular: cohort
  scope: Cluster
  versions:
  - additionalPrinterColumns: []
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          A group of ClusterQueues and other Cohorts that lend each other their unused
          quota.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Its place in the tree and its own quota.
            properties:
              fairSharing:
                description: Its weight among its siblings.
                properties:
                  weight:
                    default: "1"
                    description: Twice the weight earns twice the share. With 0, all others come first.
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              parentName:
                description: The cohort that this one belongs to. It need not exist as an object.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              resourceGroups:
                description: >-
                  Quota that its members share on top of their own, and limits on what passes to
                  and from the parent.
                items:
                  description: Resources that a pod set takes from one and the same flavor.
                  properties:
                    coveredResources:
                      description: The resources. None may be in another group.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      description: >-
                        The flavors that supply them, in the order in which they are tried. None may be
                        in another group.
                      items:
                        description: The quotas in one flavor.
                        properties:
                          name:
                            description: The ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: A quota for each of the group's resources, in the order of coveredResources.
                            items:
                              description: The quota for one resource in one flavor.
                              properties:
                                borrowingLimit:
                                  description: How much may be borrowed from the cohort on top. Unlimited if absent.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  description: How much of the unused quota others may borrow. All of it if absent.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource.
                                  type: string
                                nominalQuota:
                                  description: How much can be used without borrowing.
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: every flavor must list as many resources as coveredResources does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
            type: object
          status:
            description: What was last observed.
            properties:
              fairSharing:
                description: Its standing under fair sharing.
                properties:
                  weightedShare:
                    description: >-
                      The largest part of any resource that is borrowed, in thousandths, divided by
                      the weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns: []
    deprecated: true
    deprecationWarning: "kueue.x-k8s.io/v1beta1 Cohort is deprecated: use v1beta2, to which muster migrate converts"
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
              fairSharing:
                properties:
                  weight:
                    default: "1"
                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              parentName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              resourceGroups:
                items:
                  properties:
                    coveredResources:
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      items:
                        properties:
                          name:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            items:
                              properties:
                                borrowingLimit:
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                                nominalQuota:
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: every flavor must list as many resources as coveredResources does
                    rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
            type: object
          status:
            properties:
              fairSharing:
                properties:
                  admissionFairSharingStatus:
                    properties:
                      consumedResources:
                        additionalProperties:
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        type: object
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
