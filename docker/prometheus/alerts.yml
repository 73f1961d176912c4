groups:
  - name: nextclick
    rules:
      - alert: NextclickLag
        expr: max_over_time(nextclick_lag_seconds[1m]) > 30 unless nextclick_run_complete == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Clicks wait over 30 seconds for their lists. Add workers or lower the speed.

      # With under 1,000 lists in the window, a drop may be chance.
      - alert: NextclickAccuracyDrop
        expr: |
          rate(nextclick_hits_total[5m]) / rate(nextclick_predictions_total[5m])
            < 0.8 * rate(nextclick_hits_total[1h] offset 5m) / rate(nextclick_predictions_total[1h] offset 5m)
          and increase(nextclick_predictions_total[5m]) >= 1000
          and increase(nextclick_predictions_total[1h] offset 5m) >= 1000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The hit rate of {{ $labels.model }} is a fifth lower than in the hour before.

      - alert: NextclickShardMissing
        expr: nextclick_shard_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker answers shard {{ $labels.shard }}, so the run cannot complete.

      - alert: NextclickMonitorDown
        expr: up{job="nextclick"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The monitor gives no metrics.

      - alert: NextclickIngestDown
        expr: nextclick_ingest_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Ingest is dead or cannot reach Kafka, so no new click is graded.

      - alert: NextclickIngestBehind
        expr: nextclick_ingest_behind_records > 10000 and deriv(nextclick_ingest_behind_records[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Ingest is falling further behind the topic.

      - alert: NextclickUnreadableRecords
        expr: increase(nextclick_ingest_unreadable_total[10m]) > 10 + 0.05 * increase(nextclick_ingest_records_total[10m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the topic's records are unreadable. Has their format changed?

      - alert: NextclickLateEvents
        expr: increase(nextclick_ingest_late_total[10m]) > 10 + 0.05 * increase(nextclick_ingest_records_total[10m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the events are late. Check the producers' clocks, or raise --lateness.

      - alert: NextclickRecordsLost
        expr: increase(nextclick_ingest_lost_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: Retention deleted records of the topic before they were read.
