apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
featureGates: {GangScheduling: true, WorkloadAwarePreemption: true}
runtimeConfig:
  "scheduling.k8s.io/v1alpha2": "true"
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  scheduler:
    extraArgs:
      feature-gates: "A=false,GangScheduling=true"
  apiServer:
    extraArgs:
    - name: runtime-config
      value: >-
        scheduling.k8s.io/v1alpha1=true,
        api/beta=true
