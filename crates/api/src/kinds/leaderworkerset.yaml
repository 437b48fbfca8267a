# The size includes the leader, which code takes off.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
plural: leaderworkersets
podSets:
  - {name: leader, template: spec.leaderWorkerTemplate.leaderTemplate}
  - name: worker
    template: spec.leaderWorkerTemplate.workerTemplate
    count: spec.leaderWorkerTemplate.size
    indexLabel: leaderworkerset.sigs.k8s.io/worker-index
jobNameLabel: leaderworkerset.sigs.k8s.io/name
forwarded: [spec]
