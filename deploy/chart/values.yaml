image:
  repository: muster
  # Defaults to the chart's appVersion.
  tag: ""
  # As in sha256:..., to pin the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The body of Muster's Configuration (config.muster.dev/v1beta1), as in {repairGrace: 30s}.
config: {}
# The body of Kueue's Configuration (config.kueue.x-k8s.io/v1beta2). Its namespace is always the release's.
kueueConfig: {}
# The prefix of Kueue's objects, if it ran here. Muster may delete the webhook configurations of this name only.
kueueName: kueue

volcano:
  # Where Volcano is or was installed. Muster reads the two ConfigMaps of that release.
  namespace: volcano-system
  release: volcano
  # Whether to install the CRDs of Volcano's kinds. Helm leaves Volcano's own alone if it finds them.
  crds: true
  # Whether Muster gets the rights to run Volcano's Jobs, which include creating pods in every namespace.
  jobs: true
  # The Secrets that UFM discovery may read, as in [{namespace: volcano-system, name: ufm-credentials}].
  secrets: []

multiKueue:
  # Whether Muster gets a manager's rights: to read Secrets in the release's namespace, and to write the status of jobs.
  enabled: true
  # The Secrets with kubeconfigs that it may read there. By default it may read any.
  secrets: []
  # A volume with kubeconfigs, as in {csi: {...}}. It is mounted at /etc/multikueue/kubeconfigs.
  volume: {}

# The colocation agent, under the names of Volcano's chart.
custom:
  colocation_enable: false
  # As for --supported-features. By default the ConfigMap may switch on any.
  agent_supported_features: ""
  # By default kubernetes.io/batch-cpu and kubernetes.io/batch-memory.
  agent_extend_resource_cpu_name: ""
  agent_extend_resource_memory_name: ""
# The rest of its values.
agent:
  # By default the release's. It must allow pods with host paths.
  namespace: ""
  # The percentage of what is idle that is offered.
  oversubscriptionRatio: 60
  # Whether what runs outside pods counts as in use.
  includeSystemUsage: false
  kubeletRoot: /var/lib/kubelet
  # As in {type: spc_t}, for hosts that enforce SELinux.
  seLinuxOptions: {}
  priorityClassName: system-node-critical
  nodeSelector: {}
  resources:
    requests:
      cpu: 50m
      memory: 32Mi

log:
  # text or json
  format: text
  # A RUST_LOG filter, as in debug.
  filter: ""

crds:
  # They are upgraded with the chart, and kept when it is uninstalled.
  install: true

aggregatedApi:
  # Serves the versions of Kubernetes' gang API that the API server lacks. While no replica is up, no namespace can be deleted.
  enabled: false

visibilityApi:
  # Serves Kueue's visibility API, and live answers for muster explain, status and dashboard. While no replica is up, no
  # namespace can be deleted.
  enabled: true
  # The groups that may ask Muster. Each user is told only the names that they could list.
  askers: ["system:authenticated"]

certManager:
  # Has cert-manager issue the webhooks' certificate, which Muster otherwise does itself.
  enabled: false
  # As in {kind: ClusterIssuer, name: internal}. It must provide ca.crt. By default the chart makes its own CA.
  issuerRef: {}

# One leads, and the others serve webhooks and stand by.
replicas: 2
# No CPU limit, as throttling would delay webhooks and the Lease. No memory limit, as the need grows with the cluster.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}

# These two need the Prometheus Operator. The labels are for its selectors.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar, which finds it by these labels.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
