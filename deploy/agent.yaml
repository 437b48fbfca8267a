# Generated from the Helm chart by deploy/generate. The colocation agent.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-agent
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: muster-agent
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-agent
  labels:
    app.kubernetes.io/name: muster-agent
    app.kubernetes.io/version: 0.1.0
rules:
  # The policy below keeps each agent to its own node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch, watch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [volcano-agent-configuration]
    verbs: [list, watch]
  - apiGroups: [config.volcano.sh]
    resources: [colocationconfigurations]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-agent
  labels:
    app.kubernetes.io/name: muster-agent
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-agent
subjects:
  - kind: ServiceAccount
    name: muster-agent
    namespace: "kube-system"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: muster-agent
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: muster-agent
    app.kubernetes.io/version: 0.1.0
spec:
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  selector:
    matchLabels:
      app.kubernetes.io/name: muster-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster-agent
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: muster-agent
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      # Its own taint is among them.
      tolerations:
        - operator: Exists
      securityContext:
        # The cgroups' files are root's. Owning them is enough, so it needs no capability.
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: "muster:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --kube-cgroup-root=/host/cgroup
            - --kubelet-root-dir=/host/kubelet
            - --kube-pod-namespace=muster-system
            - --volcano-namespace=volcano-system
            - --oversubscription-ratio=60
            - --include-system-usage=false
            - --log-format=text
          env:
            - name: KUBE_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: KUBE_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: metrics
              containerPort: 3300
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 50m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: cgroup
              mountPath: /host/cgroup
            # Only this file, as the kubelet's folder holds every pod's Secrets.
            - name: cpu-manager-state
              mountPath: /host/kubelet/cpu_manager_state
              readOnly: true
      volumes:
        - name: cgroup
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: cpu-manager-state
          hostPath:
            path: "/var/lib/kubelet/cpu_manager_state"
            type: FileOrCreate
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-agent
  labels:
    app.kubernetes.io/name: muster-agent
    app.kubernetes.io/version: 0.1.0
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:muster-agent'
  variables:
    - name: both
      expression: "[object, oldObject]"
    - name: kept
      expression: >-
        variables.both.map(node, [
          dyn(node.metadata.?labels.orValue({})),
          dyn(node.metadata.?finalizers.orValue([])),
          dyn(node.metadata.?ownerReferences.orValue([])),
          dyn(node.metadata.?annotations.orValue({}).transformMap(key, value,
            !(key in ['muster.dev/offer', 'muster.dev/colocation-config']), value)),
          dyn(node.spec.?unschedulable.orValue(false)),
          dyn(node.spec.?providerID.orValue('')),
          dyn(node.spec.?podCIDRs.orValue([])),
          dyn(node.spec.?taints.orValue([]).filter(taint,
            taint.key != 'volcano.sh/offline-job-evicting' || taint.effect != 'NoSchedule')),
          dyn(node.status.?addresses.orValue([])),
          dyn(node.status.?conditions.orValue([])),
          dyn(node.status.?daemonEndpoints.orValue({}))
        ])
  validations:
    - expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
      message: an agent may change only the node that it runs on
    - expression: variables.kept[0] == variables.kept[1]
      message: an agent may change only its node's resources, and its own taint and annotations
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: muster-agent
  labels:
    app.kubernetes.io/name: muster-agent
    app.kubernetes.io/version: 0.1.0
spec:
  policyName: muster-agent
  validationActions: [Deny]
