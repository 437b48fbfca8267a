apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: w, annotations: {v1beta2.muster.dev/spec.preemptionGates: '{"spec":{"preemptionGates":[{"name":"a"}]}}'}}
spec:
  priorityClassName: high
  priorityClassSource: scheduling.k8s.io/priorityclass
  podSets: [{name: main, count: 3, minCount: 1, template: {spec: {containers: [{name: c}]}}}]
status:
  admission:
    clusterQueue: q
    podSetAssignments:
      - name: main
        count: 3
        resourceUsage: {cpu: 3}
        topologyAssignment: {levels: [host], domains: [{values: [n-1], count: 2}, {values: [n-2], count: 1}]}
