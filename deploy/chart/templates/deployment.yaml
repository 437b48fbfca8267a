apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "muster.labels" . | nindent 8 }}
      annotations:
        # Muster reads its configuration once, so a change must replace the pods.
        checksum/config: {{ include "muster.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: muster
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "muster.selector" . | nindent 14 }}
          # Counting the pods that a rollout is about to remove could leave both new ones on one node.
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: muster
          image: {{ include "muster.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --listen=:8081
            - --webhooks=:9443
            - --config=/etc/muster/config.yaml
            - --log-format={{ .Values.log.format }}
            {{- if .Values.certManager.enabled }}
            - --certificate=external
            {{- end }}
            {{- if (.Values.aggregatedApi).enabled }}
            - --aggregated-api
            {{- end }}
            {{- if not (include "muster.visibilityApi" .) }}
            - --visibility-api=off
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            {{- with .Values.log.filter }}
            - name: RUST_LOG
              value: {{ . | quote }}
            {{- end }}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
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
            {{- $kubeconfigs := (include "muster.multiKueue" . | fromYaml).volume }}
            {{- if $kubeconfigs }}
            - name: kubeconfigs
              mountPath: /etc/multikueue/kubeconfigs
              readOnly: true
            {{- end }}
      volumes:
        {{- with $kubeconfigs }}
        - name: kubeconfigs
          {{- toYaml . | nindent 10 }}
        {{- end }}
        - name: config
          configMap:
            name: muster
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # A replica that serves nothing must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
---
# Renewals of the Lease must not queue behind Muster's own writes when the API server is busy.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-leader-election
  labels:
    {{- include "muster.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: leader-election
  matchingPrecedence: 200
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: muster
            namespace: {{ .Release.Namespace | quote }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ .Release.Namespace | quote }}]
          verbs: [create, get, update]
