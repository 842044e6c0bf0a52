# For promtool test rules. The rules are those of the release "restamp" in "ops".
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: every replica goes, though another release stays
    interval: 1m
    input_series:
      - series: 'restamp_leader{job="restamp", namespace="ops", pod="a"}'
        values: 1x5 stale
      - series: 'restamp_leader{job="restamp", namespace="ops", pod="b"}'
        values: 0x15 stale
      - series: 'restamp_leader{job="restamp", namespace="other", pod="c"}'
        values: 1x40
    alert_rule_test:
      - eval_time: 15m
        alertname: RestampDown
        exp_alerts: []
      - eval_time: 19m
        alertname: RestampDown
        exp_alerts: []
      - eval_time: 22m
        alertname: RestampDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, job: restamp}
            exp_annotations:
              summary: No replica of restamp is being scraped.
              description: If none runs, config changes roll nothing until one does.

  - name: a failover is quiet, a lasting gap is not
    interval: 1m
    input_series:
      - series: 'restamp_leader{job="restamp", namespace="ops", pod="a"}'
        values: 1x5 0x40
      - series: 'restamp_leader{job="restamp", namespace="ops", pod="b"}'
        values: 0x7 1x12 0x20
      - series: 'restamp_leader{job="restamp", namespace="other", pod="c"}'
        values: 1x40
    alert_rule_test:
      - eval_time: 7m
        alertname: RestampNoLeader
        exp_alerts: []
      - eval_time: 20m
        alertname: RestampNoLeader
        exp_alerts: []
      - eval_time: 27m
        alertname: RestampNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, job: restamp}
            exp_annotations:
              summary: No replica of restamp holds the lease.
              description: Config changes roll nothing until one does. Look for lease errors in the log.

  - name: one failed check is quiet, one failing replica is not
    interval: 1m
    input_series:
      - series: 'restamp_admission_check_success{job="restamp", namespace="ops", pod="a"}'
        values: 1 0 1x8 0x9 1x9
      - series: 'restamp_admission_check_success{job="restamp", namespace="ops", pod="b"}'
        values: 1x30
    alert_rule_test:
      - eval_time: 1m
        alertname: RestampAdmissionCheckFailing
        exp_alerts: []
      - eval_time: 10m
        alertname: RestampAdmissionCheckFailing
        exp_alerts: []
      - eval_time: 17m
        alertname: RestampAdmissionCheckFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp}
            exp_annotations:
              summary: The API server does not reach restamp's webhook, or calls it without its token.
              description: Workloads are admitted unstamped, and a release may roll twice. restamp's log says which.
      - eval_time: 22m
        alertname: RestampAdmissionCheckFailing
        exp_alerts: []

  - name: a certificate runs down, beside a replica that has none
    interval: 1m
    input_series:
      - series: 'restamp_certificate_expiry_timestamp_seconds{job="restamp", namespace="ops", pod="a"}'
        values: 261000x50 2592000x9
      - series: 'restamp_certificate_expiry_timestamp_seconds{job="restamp", namespace="ops", pod="b"}'
        values: 0x60
    alert_rule_test:
      - eval_time: 29m
        alertname: RestampCertificateExpiring
        exp_alerts: []
      - eval_time: 47m
        alertname: RestampCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp}
            exp_annotations:
              summary: restamp's serving certificate has less than three days left.
              description: Once it expires, the API server skips the webhook. Find out why it was not renewed.
      - eval_time: 55m
        alertname: RestampCertificateExpiring
        exp_alerts: []

  - name: one fault is quiet, a stream is not
    interval: 1m
    input_series:
      - series: 'restamp_admissions_total{job="restamp", namespace="ops", pod="a", outcome="keep", reason="fault"}'
        values: 0 1x29 2+1x30
      - series: 'restamp_admissions_total{job="restamp", namespace="ops", pod="a", outcome="keep", reason="same-template"}'
        values: 0+9x60
    alert_rule_test:
      - eval_time: 16m
        alertname: RestampAdmissionFaults
        exp_alerts: []
      - eval_time: 29m
        alertname: RestampAdmissionFaults
        exp_alerts: []
      - eval_time: 50m
        alertname: RestampAdmissionFaults
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp}
            exp_annotations:
              summary: restamp keeps admitting workloads without a new stamp.
              description: The log names each workload and the error.

  - name: one resource cannot be watched
    interval: 1m
    input_series:
      - series: 'restamp_failing_watches{job="restamp", namespace="ops", pod="a", resource="secrets"}'
        values: 1x14 0x9
      - series: 'restamp_failing_watches{job="restamp", namespace="ops", pod="a", resource="deployments"}'
        values: 0x24
    alert_rule_test:
      - eval_time: 9m
        alertname: RestampWatchFailing
        exp_alerts: []
      - eval_time: 12m
        alertname: RestampWatchFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp, resource: secrets}
            exp_annotations:
              summary: restamp cannot watch secrets.
              description: Changes to them go unseen. The log names the namespace, and the verb if RBAC is missing.
      - eval_time: 16m
        alertname: RestampWatchFailing
        exp_alerts: []

  - name: one retry is quiet, a stream is not
    interval: 1m
    input_series:
      - series: 'restamp_retries_total{job="restamp", namespace="ops", pod="a"}'
        values: 0 1x29 2+1x30
    alert_rule_test:
      - eval_time: 16m
        alertname: RestampReviewsFailing
        exp_alerts: []
      - eval_time: 29m
        alertname: RestampReviewsFailing
        exp_alerts: []
      - eval_time: 50m
        alertname: RestampReviewsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp}
            exp_annotations:
              summary: restamp keeps failing to reconcile a workload.
              description: It may be running on old config. The log names the workload and the error.

  - name: sources stay missing
    interval: 1m
    input_series:
      - series: 'restamp_missing_sources{job="restamp", namespace="ops", pod="a"}'
        values: 2x34 0x9
      - series: 'restamp_missing_sources{job="restamp", namespace="ops", pod="b"}'
        values: 0x44
    alert_rule_test:
      - eval_time: 29m
        alertname: RestampSourcesMissing
        exp_alerts: []
      - eval_time: 31m
        alertname: RestampSourcesMissing
        exp_alerts:
          - exp_labels: {severity: info, namespace: ops, job: restamp}
            exp_annotations:
              summary: Workloads refer to ConfigMaps, Secrets or keys that do not exist.
              description: A required one holds back its workload's rollouts. SourceMissing Events name them.
      - eval_time: 36m
        alertname: RestampSourcesMissing
        exp_alerts: []

  - name: an hour is long for a halt, but not for a hold or a dry run
    interval: 1m
    input_series:
      - series: 'restamp_oldest_due_seconds{job="restamp", namespace="ops", pod="a", reason="halted"}'
        values: 3000+60x20 0x10
      - series: 'restamp_oldest_due_seconds{job="restamp", namespace="ops", pod="a", reason="hold"}'
        values: 700000+60x30
      - series: 'restamp_oldest_due_seconds{job="restamp", namespace="ops", pod="a", reason="window"}'
        values: 600000+60x30
      - series: 'restamp_oldest_due_seconds{job="restamp", namespace="ops", pod="a", reason="dry-run"}'
        values: 700000+60x30
      - series: 'restamp_oldest_due_seconds{job="restamp", namespace="ops", pod="a", reason="settling"}'
        values: 7000+60x30
    alert_rule_test:
      - eval_time: 14m
        alertname: RestampRolloutOverdue
        exp_alerts: []
      - eval_time: 18m
        alertname: RestampRolloutOverdue
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp, reason: halted}
            exp_annotations:
              summary: A rollout has been due for over an hour (halted).
              description: Its workload runs on old config. restamp status -A names it.
      - eval_time: 22m
        alertname: RestampRolloutOverdue
        exp_alerts: []
      - eval_time: 18m
        alertname: RestampRolloutHeld
        exp_alerts:
          - exp_labels: {severity: info, namespace: ops, job: restamp, reason: hold}
            exp_annotations:
              summary: A rollout has waited over eight days (hold).
              description: The setting may have been forgotten. restamp status -A names the workload.

  - name: a workload stays failed, is rolled back, and recovers
    interval: 1m
    input_series:
      - series: 'restamp_workloads{job="restamp", namespace="ops", pod="a", workload_namespace="shop", state="failed"}'
        values: _x5 1x60 stale
      - series: 'restamp_workloads{job="restamp", namespace="ops", pod="a", workload_namespace="shop", state="rolled-back"}'
        values: _x66 1x10 stale
      - series: 'restamp_workloads{job="restamp", namespace="ops", pod="a", workload_namespace="shop", state="current"}'
        values: 3x90
    alert_rule_test:
      - eval_time: 60m
        alertname: RestampRolloutFailed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp, workload_namespace: shop}
            exp_annotations:
              summary: A rollout has failed in the namespace shop.
              description: kubectl restamp status -n shop --state failed names the workload.
      - eval_time: 70m
        alertname: RestampRolloutFailed
        exp_alerts: []
      - eval_time: 70m
        alertname: RestampRolledBack
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp, workload_namespace: shop}
            exp_annotations:
              summary: A workload was rolled back in the namespace shop.
              description: Its source still has the value that it went back from. kubectl restamp status -n shop names both.
      - eval_time: 85m
        alertname: RestampRolledBack
        exp_alerts: []

  - name: pods stay stale
    interval: 1m
    input_series:
      - series: 'restamp_workloads{job="restamp", namespace="ops", pod="a", workload_namespace="shop", state="stale"}'
        values: 1x70
    alert_rule_test:
      - eval_time: 30m
        alertname: RestampPodsStale
        exp_alerts: []
      - eval_time: 65m
        alertname: RestampPodsStale
        exp_alerts:
          - exp_labels: {severity: info, namespace: ops, job: restamp, workload_namespace: shop}
            exp_annotations:
              summary: Pods may have old config in the namespace shop.
              description: Nothing is about to replace them. kubectl restamp status -n shop --state stale says why.

  - name: notifications are sent, then dropped
    interval: 1m
    input_series:
      - series: 'restamp_notifications_total{job="restamp", namespace="ops", pod="a", result="sent"}'
        values: 0+1x20
      - series: 'restamp_notifications_total{job="restamp", namespace="ops", pod="a", result="dropped"}'
        values: 0x10 5x10
    alert_rule_test:
      - eval_time: 9m
        alertname: RestampNotificationsLost
        exp_alerts: []
      - eval_time: 12m
        alertname: RestampNotificationsLost
        exp_alerts:
          - exp_labels: {severity: info, namespace: ops, job: restamp}
            exp_annotations:
              summary: restamp could not deliver notifications.
              description: Rollouts go on. The log says why a post failed.

  - name: pods that missed their pins
    interval: 1m
    input_series:
      - series: restamp_missed_pin_pods{namespace="ops", job="restamp", pod="a"}
        values: 0x4 2x30
    alert_rule_test:
      - eval_time: 15m
        alertname: RestampPinsMissed
        exp_alerts: []
      - eval_time: 25m
        alertname: RestampPinsMissed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: restamp}
            exp_annotations:
              summary: Pods of pinned revisions have started on live config.
              description: They may have a value that was held or undone. restamp status -A names them.
