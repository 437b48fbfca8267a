{{- if (.Values.custom).colocation_enable }}
{{- $agent := include "muster.agent" . | fromYaml }}
{{- $namespace := $agent.namespace | default .Release.Namespace }}
{{- /* Another name, as the scheduler's Services and budget select by it. */}}
{{- $labels := set (include "muster.labels" . | fromYaml) "app.kubernetes.io/name" "muster-agent" | toYaml }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-agent
  namespace: {{ $namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-agent
  labels:
    {{- $labels | nindent 4 }}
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
    {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster-agent
subjects:
  - kind: ServiceAccount
    name: muster-agent
    namespace: {{ $namespace | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: muster-agent
  labels:
    {{- $labels | nindent 4 }}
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
      expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:muster-agent'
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
    {{- $labels | nindent 4 }}
spec:
  policyName: muster-agent
  validationActions: [Deny]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: muster-agent
  namespace: {{ $namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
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
        {{- $labels | nindent 8 }}
    spec:
      serviceAccountName: muster-agent
      priorityClassName: {{ $agent.priorityClassName | quote }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      nodeSelector:
        {{- merge (dict "kubernetes.io/os" "linux") $agent.nodeSelector | toYaml | nindent 8 }}
      # Its own taint is among them.
      tolerations:
        - operator: Exists
      securityContext:
        # The cgroups' files are root's. Owning them is enough, so it needs no capability.
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
        {{- with $agent.seLinuxOptions }}
        seLinuxOptions:
          {{- toYaml . | nindent 10 }}
        {{- end }}
      containers:
        - name: agent
          image: {{ include "muster.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - agent
            - --kube-cgroup-root=/host/cgroup
            - --kubelet-root-dir=/host/kubelet
            - --kube-pod-namespace={{ .Release.Namespace }}
            - --volcano-namespace={{ (include "muster.volcano" . | fromYaml).namespace }}
            - --oversubscription-ratio={{ $agent.oversubscriptionRatio }}
            - --include-system-usage={{ $agent.includeSystemUsage }}
            - --log-format={{ .Values.log.format }}
            {{- range $name := list "supported_features" "extend_resource_cpu_name" "extend_resource_memory_name" }}
            {{- with get $.Values.custom (print "agent_" $name) }}
            - {{ print "--" (replace "_" "-" $name) "=" . | quote }}
            {{- end }}
            {{- end }}
          env:
            - name: KUBE_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: KUBE_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- with .Values.log.filter }}
            - name: RUST_LOG
              value: {{ . | quote }}
            {{- end }}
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
            {{- toYaml $agent.resources | nindent 12 }}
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
            path: {{ print $agent.kubeletRoot "/cpu_manager_state" | quote }}
            type: FileOrCreate
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: muster-agent
  namespace: {{ $namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: muster-agent
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- end }}
