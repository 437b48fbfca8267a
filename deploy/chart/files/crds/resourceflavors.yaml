# Generated from crates/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    shortNames:
    - flavor
    - flavors
    - rf
    singular: resourceflavor
  scope: Cluster
  versions:
  - additionalPrinterColumns: []
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A class of nodes, such as those with one GPU model, for which queues hold quota.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes belong to the flavor.
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: >-
                  The labels that its nodes have. They are added to the node selector of admitted
                  pods.
                maxProperties: 8
                type: object
                x-kubernetes-map-type: atomic
              nodeTaints:
                description: Taints that a pod set must tolerate to be given this flavor.
                items:
                  description: >-
                    The node this Taint is attached to has the "effect" on any pod that does not
                    tolerate the Taint.
                  properties:
                    effect:
                      description: >-
                        Required. The effect of the taint on pods that do not tolerate the taint. Valid
                        effects are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: Required. The taint key to be applied to a node.
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: >-
                    self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
              tolerations:
                description: Tolerations that are added to admitted pods.
                items:
                  description: >-
                    The pod this Toleration is attached to tolerates any taint that matches the
                    triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: >-
                        Effect indicates the taint effect to match. Empty means match all taint
                        effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: >-
                        Key is the taint key that the toleration applies to. Empty means match all
                        taint keys. If the key is empty, operator must be Exists; this combination means to
                        match all values and all keys.
                      type: string
                    operator:
                      description: >-
                        Operator represents a key's relationship to the value. Valid operators are
                        Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                        that a pod can tolerate all taints of a particular category.
                      type: string
                    tolerationSeconds:
                      description: >-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                        default, it is not set, which means tolerate the taint forever (do not evict). Zero
                        and negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: >-
                        Value is the taint value the toleration matches to. If the operator is Exists,
                        the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: >-
                    self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
                - message: the operator must be Equal (the default) with a key, or Exists with no value
                  rule: "self.all(t, t.?operator.orValue('Equal') == 'Exists' ? !has(t.value) : has(t.key) && t.?operator.orValue('Equal') == 'Equal')"
                - message: tolerationSeconds needs the effect NoExecute
                  rule: >-
                    self.all(t, !has(t.tolerationSeconds) || has(t.effect) && t.effect ==
                    'NoExecute')
              topologyName:
                description: The Topology in which its nodes are arranged. It cannot change once set.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: nodeLabels must not be empty when topologyName is set
              rule: "!has(self.topologyName) || has(self.nodeLabels) && size(self.nodeLabels) > 0"
            - message: topologyName is immutable once set
              rule: "!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName == oldSelf.topologyName"
        type: object
    selectableFields: []
    served: true
    storage: true
  - additionalPrinterColumns: []
    deprecated: true
    deprecationWarning: "kueue.x-k8s.io/v1beta1 ResourceFlavor is deprecated: use v1beta2, to which muster migrate converts"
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
              nodeLabels:
                additionalProperties:
                  type: string
                maxProperties: 8
                type: object
                x-kubernetes-map-type: atomic
              nodeTaints:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    timeAdded:
                      format: date-time
                      type: string
                    value:
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: >-
                    self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
              tolerations:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      format: int64
                      type: integer
                    value:
                      type: string
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: an effect must be NoSchedule, PreferNoSchedule or NoExecute
                  rule: >-
                    self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule',
                    'NoExecute'])
                - message: the operator must be Equal (the default) with a key, or Exists with no value
                  rule: "self.all(t, t.?operator.orValue('Equal') == 'Exists' ? !has(t.value) : has(t.key) && t.?operator.orValue('Equal') == 'Equal')"
                - message: tolerationSeconds needs the effect NoExecute
                  rule: >-
                    self.all(t, !has(t.tolerationSeconds) || has(t.effect) && t.effect ==
                    'NoExecute')
              topologyName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: nodeLabels must not be empty when topologyName is set
              rule: "!has(self.topologyName) || has(self.nodeLabels) && size(self.nodeLabels) > 0"
            - message: topologyName is immutable once set
              rule: "!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName == oldSelf.topologyName"
        type: object
    served: true
    storage: false
