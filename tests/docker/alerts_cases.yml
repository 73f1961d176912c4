# For `promtool test rules`.
rule_files:
  - ../../docker/prometheus/alerts.yml
evaluation_interval: 1m
tests:
  - name: only a busy model whose hit rate halves raises an alert
    interval: 1m
    input_series:
      - {series: 'nextclick_predictions_total{model="steady"}', values: 0+1000x80}
      - {series: 'nextclick_hits_total{model="steady"}', values: 0+600x80}
      - {series: 'nextclick_predictions_total{model="falling"}', values: 0+1000x80}
      - {series: 'nextclick_hits_total{model="falling"}', values: 0+600x70 42300+300x9}
      - {series: 'nextclick_predictions_total{model="quiet"}', values: 0+100x80}
      - {series: 'nextclick_hits_total{model="quiet"}', values: 0+60x70 4230+30x9}
    alert_rule_test:
      - {eval_time: 70m, alertname: NextclickAccuracyDrop}
      - eval_time: 79m
        alertname: NextclickAccuracyDrop
        exp_alerts:
          - exp_labels: {model: falling, severity: warning}
            exp_annotations: {summary: The hit rate of falling is a fifth lower than in the hour before.}

  - name: lag raises an alert until the run is complete
    interval: 1m
    input_series:
      - {series: nextclick_lag_seconds, values: 1+0x4 45+0x10}
      - {series: nextclick_run_complete, values: 0+0x11 1+0x3}
    alert_rule_test:
      - {eval_time: 4m, alertname: NextclickLag}
      - eval_time: 10m
        alertname: NextclickLag
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Clicks wait over 30 seconds for their lists. Add workers or lower the speed.}
      - {eval_time: 14m, alertname: NextclickLag}

  - name: a missing shard is named
    interval: 1m
    input_series:
      - {series: 'nextclick_shard_up{shard="0"}', values: 1+0x5}
      - {series: 'nextclick_shard_up{shard="1"}', values: 1 0+0x4}
    alert_rule_test:
      - eval_time: 4m
        alertname: NextclickShardMissing
        exp_alerts:
          - exp_labels: {shard: "1", severity: critical}
            exp_annotations: {summary: "No worker answers shard 1, so the run cannot complete."}

  - name: a shrinking backlog and a few bad records raise no alert, and each fault of ingest raises its own
    interval: 1m
    input_series:
      - {series: nextclick_ingest_up, values: 1+0x30 0+0x29}
      - {series: nextclick_ingest_behind_records, values: 90000-1000x30 70000+5000x29}
      - {series: nextclick_ingest_records_total, values: 0+1000x60}
      - {series: nextclick_ingest_unreadable_total, values: 0+10x30 500+200x29}
      - {series: nextclick_ingest_late_total, values: 0+10x30 500+200x29}
      - {series: nextclick_ingest_lost_total, values: 0+0x30 7+0x29}
    alert_rule_test:
      - {eval_time: 29m, alertname: NextclickIngestDown}
      - eval_time: 55m
        alertname: NextclickIngestDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Ingest is dead or cannot reach Kafka, so no new click is graded."}
      - {eval_time: 29m, alertname: NextclickIngestBehind}
      - eval_time: 55m
        alertname: NextclickIngestBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Ingest is falling further behind the topic."}
      - {eval_time: 29m, alertname: NextclickUnreadableRecords}
      - eval_time: 55m
        alertname: NextclickUnreadableRecords
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over 5% of the topic's records are unreadable. Has their format changed?"}
      - {eval_time: 29m, alertname: NextclickLateEvents}
      - eval_time: 55m
        alertname: NextclickLateEvents
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over 5% of the events are late. Check the producers' clocks, or raise --lateness."}
      - {eval_time: 29m, alertname: NextclickRecordsLost}
      - eval_time: 55m
        alertname: NextclickRecordsLost
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Retention deleted records of the topic before they were read."}
