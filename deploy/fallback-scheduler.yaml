# For after Muster is gone: a kube-scheduler that binds the pods which still say `schedulerName: muster`, one by one
# and with no regard for quota. Never run it beside Muster. Delete it when no Job or pod names that scheduler.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-fallback
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-fallback
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: muster-fallback, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-fallback-volumes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: muster-fallback, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: muster-fallback
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster-fallback]
    verbs: [get, update]
  # kube-scheduler reads this to authenticate callers of its own port.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-fallback
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-fallback}
subjects:
  - {kind: ServiceAccount, name: muster-fallback, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster-fallback
  namespace: kube-system
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      resourceNamespace: kube-system
      resourceName: muster-fallback
    profiles:
      - schedulerName: muster
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster-fallback
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: muster-fallback
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster-fallback
    spec:
      serviceAccountName: muster-fallback
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kube-scheduler
          # Set this to the cluster's minor version: kube-scheduler may be one older than the API server, never newer.
          image: registry.k8s.io/kube-scheduler:v1.33.0
          command: [kube-scheduler, --config=/etc/muster-fallback/config.yaml]
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 10259, path: /readyz}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 10259, path: /livez}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/muster-fallback
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: muster-fallback
