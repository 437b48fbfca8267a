# Values that switch on every part of the chart, for .ci/deploy.
image:
  repository: registry.example.com/muster
  tag: test
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{name: registry}]
config: {repairGrace: 30s, maxHeldShare: 0}
kueueConfig:
  apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  namespace: kueue-system
  fairSharing: {}
  resources:
    transformations:
      - {input: example.com/card, outputs: {example.com/memory: 17179869184}}
kueueName: batch-kueue
volcano: {namespace: batch, release: vc, crds: false, secrets: [{namespace: batch, name: ufm}]}
multiKueue: {secrets: [east, west], volume: {secret: {secretName: kubeconfigs}}}
log: {format: json, filter: debug}
custom:
  colocation_enable: true
  agent_supported_features: "*,-NetworkQoS"
  agent_extend_resource_cpu_name: example.com/batch-cpu
  agent_extend_resource_memory_name: example.com/batch-memory
agent: {namespace: kube-system, oversubscriptionRatio: 50, includeSystemUsage: true, seLinuxOptions: {type: spc_t}, nodeSelector: {example.com/pool: web}}
aggregatedApi: {enabled: true}
certManager: {enabled: true}
resources: {limits: {memory: 4Gi}}
priorityClassName: system-cluster-critical
nodeSelector: {example.com/pool: system}
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: example.com/spot, operator: DoesNotExist}]}]
podAnnotations: {example.com/owner: platform}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboard: {enabled: true}
