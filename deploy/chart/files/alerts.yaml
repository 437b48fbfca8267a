# A Prometheus rule file. Every rule aggregates over replicas, so that a change of leader does not restart its clock.
groups:
  - name: muster
    rules:
      - alert: MusterNoLeader
        expr: absent(muster_leader == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica of Muster leads, or none is scraped, so queued jobs may not be starting.

      - alert: MusterBrakeEngaged
        expr: max(muster_brake_engaged) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Muster's brake is engaged, so it evicts nobody until the ConfigMap muster-brake is deleted.

      # Conflicts and vanished objects are normal, and do not count as failures.
      - alert: MusterWritesFailing
        expr: |
          sum by (kind) (rate(muster_api_writes_total{outcome=~"refused|throttled|failed"}[5m]))
            / sum by (kind) (rate(muster_api_writes_total[5m])) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of Muster's writes of kind {{ $labels.kind }} fail."

      - alert: MusterEvictionStorm
        expr: sum(increase(muster_evictions_total[10m])) > 50
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Muster evicted {{ $value | printf "%.0f" }} Workloads and lone pods in 10 minutes.

      - alert: MusterJobsPendingTooLong
        expr: max by (cluster_queue) (muster_longest_wait_seconds) > 6 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            A job {{ with $labels.cluster_queue }}in ClusterQueue {{ . }}{{ else }}whose LocalQueue is missing{{ end }}
            has waited for {{ $value | humanizeDuration }}.

      # kube-scheduler has series of the same names.
      - alert: MusterPodGroupsNeverPlaced
        expr: |
          sum(scheduler_queued_entities{type="podgroup"} and on (instance) muster_leader == 1) > 0
            unless sum(increase(scheduler_podgroup_schedule_attempts_total{profile="muster", result="scheduled"}[5m])) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: PodGroups have queued for an hour, and none was placed. {{ $value }} wait now.

      - alert: MusterPodGroupPendingTooLong
        expr: max(muster_pod_group_longest_wait_seconds) > 6 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A PodGroup has waited for {{ $value | humanizeDuration }}.

      # Using all of a quota is the aim. It is news only while jobs wait for more.
      - alert: MusterQueueFull
        expr: |
          max by (cluster_queue) (kueue_cluster_queue_resource_reservation / (kueue_cluster_queue_nominal_quota > 0)) >= 0.9
            and on (cluster_queue) muster_waiting_workloads{reason="WaitingForQuota"} > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: >-
            ClusterQueue {{ $labels.cluster_queue }} holds {{ $value | humanizePercentage }} of a nominal quota, and
            jobs wait for more.
