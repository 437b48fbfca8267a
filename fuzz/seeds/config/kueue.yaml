apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: queues
managedJobsNamespaceSelector: {matchExpressions: [{key: team, operator: In, values: [a]}]}
clientConnection: {qps: 50, burst: 100}
featureGates: {DisableWaitForPodsReady: false}
integrations: {frameworks: [batch/job, deployment], externalFrameworks: [Sweep.v1.example.com]}
fairSharing: {preemptionStrategies: [LessThanInitialShare]}
admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 5m, resourceWeights: {cpu: 0.5}}
waitForPodsReady: {timeout: 5m, requeuingStrategy: {backoffLimitCount: 3, backoffBaseSeconds: 60}}
objectRetentionPolicies: {workloads: {afterFinished: 1h}}
multiKueue: {origin: east, workerLostTimeout: 1m, externalFrameworks: [{name: Sweep.v1.example.com}]}
resources:
  transformations: [{input: example.com/slice, strategy: Replace, outputs: {example.com/credits: 500m}}]
  deviceClassMappings: [{name: example.com/gpu, deviceClassNames: [gpu.example.com]}]
