apiVersion: config.muster.dev/v1beta1
kind: Configuration
repairGrace: 90s
leaseDuration: 10s
maxHeldShare: 0.25
brake: {lostNodes: 3, lostShare: 0.5, window: 1m, duration: 0}
accelerators: [example.com/tpu-*]
volcano: {namespace: batch, release: volcano}
jobKinds:
  - apiVersion: example.com/v1
    kind: Sweep
    plural: sweeps
    suspend: spec.paused
    podSets:
      - {name: chief, template: spec.chief.template}
      - {each: spec.trials, nameFrom: name, template: template, count: [replicas, hosts]}
    succeeded: [{condition: Complete}]
    failed: [{field: status.phase, in: [Failed]}]
    active: [{field: status.trials.*.running}]
