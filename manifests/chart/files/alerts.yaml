# A Prometheus rule file. The chart narrows each job matcher to its own release.
groups:
  - name: restamp
    rules:
      - alert: RestampDown
        expr: absent(restamp_leader{job="restamp"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of restamp is being scraped.
          description: If none runs, config changes roll nothing until one does.

      - alert: RestampNoLeader
        expr: max by (namespace, job) (restamp_leader{job="restamp"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of restamp holds the lease.
          description: Config changes roll nothing until one does. Look for lease errors in the log.

      - alert: RestampAdmissionCheckFailing
        expr: min by (namespace, job) (restamp_admission_check_success{job="restamp"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The API server does not reach restamp's webhook, or calls it without its token.
          description: Workloads are admitted unstamped, and a release may roll twice. restamp's log says which.

      - alert: RestampCertificateExpiring
        # The gauge is 0 until a certificate is loaded.
        expr: min by (namespace, job) (restamp_certificate_expiry_timestamp_seconds{job="restamp"} > 0) - time() < 3 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: restamp's serving certificate has less than three days left.
          description: Once it expires, the API server skips the webhook. Find out why it was not renewed.

      - alert: RestampAdmissionFaults
        expr: sum by (namespace, job) (rate(restamp_admissions_total{job="restamp", reason="fault"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: restamp keeps admitting workloads without a new stamp.
          description: The log names each workload and the error.

      - alert: RestampWatchFailing
        expr: sum by (namespace, job, resource) (restamp_failing_watches{job="restamp"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: restamp cannot watch {{ $labels.resource }}.
          description: Changes to them go unseen. The log names the namespace, and the verb if RBAC is missing.

      - alert: RestampReviewsFailing
        expr: sum by (namespace, job) (rate(restamp_retries_total{job="restamp"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: restamp keeps failing to reconcile a workload.
          description: It may be running on old config. The log names the workload and the error.

      - alert: RestampSourcesMissing
        expr: sum by (namespace, job) (restamp_missing_sources{job="restamp"}) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Workloads refer to ConfigMaps, Secrets or keys that do not exist.
          description: A required one holds back its workload's rollouts. SourceMissing Events name them.

      - alert: RestampRolloutOverdue
        expr: max by (namespace, job, reason) (restamp_oldest_due_seconds{job="restamp", reason!~"hold|window|job|order|dry-run|settling"}) > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A rollout has been due for over an hour ({{ $labels.reason }}).
          description: Its workload runs on old config. restamp status -A names it.

      - alert: RestampRolloutHeld
        # Eight days, so that a weekly window stays quiet.
        expr: max by (namespace, job, reason) (restamp_oldest_due_seconds{job="restamp", reason=~"hold|window|job|order"}) > 8 * 86400
        for: 5m
        labels:
          severity: info
        annotations:
          summary: A rollout has waited over eight days ({{ $labels.reason }}).
          description: The setting may have been forgotten. restamp status -A names the workload.

      - alert: RestampRolloutFailed
        expr: max by (namespace, job, workload_namespace) (restamp_workloads{job="restamp", state="failed"}) > 0
        labels:
          severity: warning
        annotations:
          summary: A rollout has failed in the namespace {{ $labels.workload_namespace }}.
          description: kubectl restamp status -n {{ $labels.workload_namespace }} --state failed names the workload.

      - alert: RestampRolledBack
        expr: max by (namespace, job, workload_namespace) (restamp_workloads{job="restamp", state="rolled-back"}) > 0
        labels:
          severity: warning
        annotations:
          summary: A workload was rolled back in the namespace {{ $labels.workload_namespace }}.
          description: Its source still has the value that it went back from. kubectl restamp status -n {{ $labels.workload_namespace }} names both.

      - alert: RestampPodsStale
        expr: max by (namespace, job, workload_namespace) (restamp_workloads{job="restamp", state="stale"}) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: Pods may have old config in the namespace {{ $labels.workload_namespace }}.
          description: Nothing is about to replace them. kubectl restamp status -n {{ $labels.workload_namespace }} --state stale says why.

      - alert: RestampPinsMissed
        expr: sum by (namespace, job) (restamp_missed_pin_pods{job="restamp"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Pods of pinned revisions have started on live config.
          description: They may have a value that was held or undone. restamp status -A names them.

      - alert: RestampNotificationsLost
        expr: sum by (namespace, job) (increase(restamp_notifications_total{job="restamp", result!="sent"}[15m])) > 0
        labels:
          severity: info
        annotations:
          summary: restamp could not deliver notifications.
          description: Rollouts go on. The log says why a post failed.
