# Generated from the Helm chart by deploy/generate. Install it with kubectl apply --server-side -f.
apiVersion: v1
kind: Namespace
metadata:
  name: muster-system
  labels:
    app.kubernetes.io/name: muster
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  # What decisions are made from.
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses, workloads]
    verbs: [list, watch]
  # Binding and evicting pods, and saying why.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events, pods/binding]
    verbs: [create]
  # Starting and stopping Jobs.
  - apiGroups: [batch]
    resources: [jobs, jobs/status]
    verbs: [patch]
  # A Workload's owner reference blocks its Job's deletion, which some clusters allow only with this right.
  - apiGroups: [batch]
    resources: [jobs/finalizers]
    verbs: [update]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, patch]
  # The finalizer of what is in use.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, resourceflavors, topologies]
    verbs: [patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
    verbs: [patch]
  # Registering its own webhooks.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [muster]
    verbs: [get, patch]
  # Noticing a running Kueue.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [c1f6bfd2.kueue.x-k8s.io]
    verbs: [get]
  # Clearing what a stopped Kueue left behind.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration]
    verbs: [delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [kueue-validating-webhook-configuration]
    verbs: [delete]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [delete, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [muster-brake]
    verbs: [delete, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [muster-webhook-tls]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: "muster-system"
---
# Named and aggregated as in Kueue, so that existing bindings go on. Kubernetes fills in the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-batch-admin-role
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kueue.x-k8s.io/batch-admin: "true"
---
# Named and aggregated as in Kueue, so that existing bindings go on. Kubernetes fills in the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-batch-user-role
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kueue.x-k8s.io/batch-user: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-job-editor
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-workload-viewer
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues/status, workloads/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-quota-viewer
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, resourceflavors, topologies, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status]
    verbs: [get]
---
# No role here writes a status: whoever can write a Workload's can admit it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-queue-editor
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    rbac.kueue.x-k8s.io/batch-admin: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses, workloads]
    verbs: [create, delete, patch, update]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    namespace: muster-system
    ---
    apiVersion: config.muster.dev/v1beta1
    kind: Configuration
---
# Muster fills and rotates it. The type is left to default, as it cannot be changed on one that cert-manager made.
apiVersion: v1
kind: Secret
metadata:
  name: muster-webhook-tls
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
---
# The leader fills in the hooks once it can serve them. The object is shipped so that uninstalling removes them.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
  annotations:
    muster.dev/namespace: "muster-system"
---
# The leader fills in the hooks once it can serve them. The object is shipped so that uninstalling removes them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: muster
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
  annotations:
    muster.dev/namespace: "muster-system"
---
apiVersion: v1
kind: Service
metadata:
  name: muster-webhook
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: muster
  ports:
    # The same as the container's, as Muster registers the port that it listens on.
    - name: webhook
      port: 9443
      targetPort: webhook
---
apiVersion: v1
kind: Service
metadata:
  name: muster-metrics
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: muster
  ports:
    - name: metrics
      port: 8081
      targetPort: metrics
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  # A replica that serves nothing must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
        app.kubernetes.io/version: "0.1.0"
      annotations:
        # Muster reads its configuration once, so a change must replace the pods.
        checksum/config: "cb493c26258ee76b22162520218797bc06b1fc6e777b2450359f6137a761297d"
    spec:
      serviceAccountName: muster
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: muster
          # Counting the pods that a rollout is about to remove could leave both new ones on one node.
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: muster
          image: "muster:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=:8081
            - --webhooks=:9443
            - --config=/etc/muster/config.yaml
            - --log-format=text
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: metrics
              containerPort: 8081
            - name: webhook
              containerPort: 9443
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # So that kubectl describe shows why Muster refused to start.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/muster
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: muster
