# For `promtool test rules`. Samples are a minute apart.
rule_files: [chart/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a failover is quiet, and two standbys are not
    interval: 1m
    input_series:
      - {series: 'muster_leader{pod="a"}', values: 1+0x4 0+0x15}
      - {series: 'muster_leader{pod="b"}', values: 0+0x5 1+0x4 0+0x9}
    alert_rule_test:
      - {alertname: MusterNoLeader, eval_time: 5m}
      - {alertname: MusterNoLeader, eval_time: 10m}
      - alertname: MusterNoLeader
        eval_time: 13m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Muster leads, or none is scraped, so queued jobs may not be starting.

  - name: no replica is scraped
    interval: 1m
    alert_rule_test:
      - {alertname: MusterNoLeader, eval_time: 3m, exp_alerts: *no-leader}

  - name: the brake alerts once for both replicas, until it is released
    interval: 1m
    input_series:
      - {series: 'muster_brake_engaged{pod="a"}', values: 0+0x4 1+0x4 0+0x4}
      - {series: 'muster_brake_engaged{pod="b"}', values: 0+0x4 1+0x4 0+0x4}
    alert_rule_test:
      - {alertname: MusterBrakeEngaged, eval_time: 4m}
      - alertname: MusterBrakeEngaged
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Muster's brake is engaged, so it evicts nobody until the ConfigMap muster-brake is deleted.
      - {alertname: MusterBrakeEngaged, eval_time: 10m}

  - name: refused writes alert, and conflicts and rare failures do not
    interval: 1m
    input_series:
      - {series: 'muster_api_writes_total{kind="Job", verb="patch", outcome="done"}', values: 0+10x20}
      - {series: 'muster_api_writes_total{kind="Job", verb="patch", outcome="refused"}', values: 0+10x20}
      - {series: 'muster_api_writes_total{kind="Pod", verb="patch", outcome="done"}', values: 0+100x20}
      - {series: 'muster_api_writes_total{kind="Pod", verb="patch", outcome="outdated"}', values: 0+500x20}
      - {series: 'muster_api_writes_total{kind="Pod", verb="patch", outcome="gone"}', values: 0+500x20}
      - {series: 'muster_api_writes_total{kind="Pod", verb="patch", outcome="failed"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: MusterWritesFailing, eval_time: 8m}
      - alertname: MusterWritesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Job}
            exp_annotations:
              summary: 50% of Muster's writes of kind Job fail.

  - name: a trickle of evictions and a restart are quiet, and a storm is not
    interval: 1m
    input_series:
      - {series: 'muster_evictions_total{reason="Preempted"}', values: 900+2x9 0+2x10 30+10x20}
    alert_rule_test:
      - {alertname: MusterEvictionStorm, eval_time: 15m}
      - alertname: MusterEvictionStorm
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Muster evicted 100 Workloads and lone pods in 10 minutes.

  - name: a long wait alerts across a change of leader
    interval: 1m
    input_series:
      - {series: 'muster_longest_wait_seconds{cluster_queue="slow", pod="a"}', values: 24300+60x7 stale}
      - {series: 'muster_longest_wait_seconds{cluster_queue="slow", pod="b"}', values: _x8 24780+60x10}
      - {series: 'muster_longest_wait_seconds{cluster_queue="brisk", pod="b"}', values: 0+60x20}
      - {series: 'muster_longest_wait_seconds{pod="b"}', values: 27900+60x20}
    alert_rule_test:
      - {alertname: MusterJobsPendingTooLong, eval_time: 5m}
      - alertname: MusterJobsPendingTooLong
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_queue: slow}
            exp_annotations:
              summary: A job in ClusterQueue slow has waited for 7h 0m 0s.
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job whose LocalQueue is missing has waited for 8h 0m 0s.

  - name: a queue is full only if it has a quota, uses it, and has jobs that wait for quota
    interval: 1m
    input_series:
      - {series: 'kueue_cluster_queue_nominal_quota{cluster_queue="full"}', values: 8+0x70}
      - {series: 'kueue_cluster_queue_resource_reservation{cluster_queue="full"}', values: 8+0x70}
      - {series: 'muster_waiting_workloads{cluster_queue="full", reason="WaitingForQuota"}', values: 3+0x70}
      - {series: 'kueue_cluster_queue_nominal_quota{cluster_queue="content"}', values: 8+0x70}
      - {series: 'kueue_cluster_queue_resource_reservation{cluster_queue="content"}', values: 8+0x70}
      - {series: 'muster_waiting_workloads{cluster_queue="content", reason="WaitingForQuota"}', values: 0+0x70}
      - {series: 'muster_waiting_workloads{cluster_queue="content", reason="ExceedsMaxQuota"}', values: 1+0x70}
      - {series: 'kueue_cluster_queue_nominal_quota{cluster_queue="roomy"}', values: 8+0x70}
      - {series: 'kueue_cluster_queue_resource_reservation{cluster_queue="roomy"}', values: 4+0x70}
      - {series: 'muster_waiting_workloads{cluster_queue="roomy", reason="WaitingForQuota"}', values: 1+0x70}
      - {series: 'kueue_cluster_queue_nominal_quota{cluster_queue="borrower"}', values: 0+0x70}
      - {series: 'kueue_cluster_queue_resource_reservation{cluster_queue="borrower"}', values: 4+0x70}
      - {series: 'muster_waiting_workloads{cluster_queue="borrower", reason="WaitingForQuota"}', values: 1+0x70}
    alert_rule_test:
      - {alertname: MusterQueueFull, eval_time: 50m}
      - alertname: MusterQueueFull
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, cluster_queue: full}
            exp_annotations:
              summary: ClusterQueue full holds 100% of a nominal quota, and jobs wait for more.

  - name: groups that queue alert until one is placed, and those of kube-scheduler do not count
    interval: 1m
    input_series:
      - {series: 'muster_leader{instance="a"}', values: 1+0x80}
      - {series: 'scheduler_queued_entities{instance="a", type="podgroup", queue="gated"}', values: 1+0x80}
      - {series: 'scheduler_queued_entities{instance="a", type="podgroup", queue="unschedulable"}', values: 2+0x80}
      - {series: 'scheduler_queued_entities{instance="a", type="pod", queue="unschedulable"}', values: 9+0x80}
      - {series: 'scheduler_queued_entities{instance="k", type="podgroup", queue="gated"}', values: 9+0x80}
      - {series: 'scheduler_podgroup_schedule_attempts_total{profile="muster", result="scheduled"}', values: 4+0x70 5+0x9}
      - {series: 'scheduler_podgroup_schedule_attempts_total{profile="default", result="scheduled"}', values: 0+1x80}
    alert_rule_test:
      - {alertname: MusterPodGroupsNeverPlaced, eval_time: 55m}
      - alertname: MusterPodGroupsNeverPlaced
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: PodGroups have queued for an hour, and none was placed. 3 wait now.
      - {alertname: MusterPodGroupsNeverPlaced, eval_time: 80m}

  - name: one group that waits alerts, however many others are placed
    interval: 1m
    input_series:
      - {series: muster_pod_group_longest_wait_seconds, values: 21000+60x30}
    alert_rule_test:
      - {alertname: MusterPodGroupPendingTooLong, eval_time: 15m}
      - alertname: MusterPodGroupPendingTooLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A PodGroup has waited for 6h 20m 0s.
