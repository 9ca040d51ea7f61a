# Each alarm of the AWS stack has a rule of the same name, or a reason here. docs/how-to/operate.md gives the fixes.
#
# No rule for ThrottledWrites: the local stream does not throttle.
# No rule for TableThrottles: the local table does not throttle.
# No rule for TableReadThrottles: the local table does not throttle.
# No rule for FailedConversions: the archive and the consumer share a decoder, so TopkSetAsideRecords fires.
groups:
  - name: topk
    rules:
      - alert: TopkConsumerLag
        expr: topk_consumer_lag_seconds >= 60
        for: 3m
        annotations:
          summary: Counts trail the stream by a minute or more, so lists are stale. Read the server's log.
      - alert: TopkTickAge
        expr: time() - topk_last_tick_timestamp_seconds >= 60 or topk_tick_interval_seconds >= 60
        for: 3m
        annotations:
          summary: Lists are not being published. Run topk doctor, and read the server's log.
      - alert: TopkAlertDelay
        expr: topk_alert_delay_seconds >= 300
        for: 3m
        annotations:
          summary: An alert has been undelivered for five minutes. Run topk alerts list --undelivered.
      - alert: TopkCacheMisses
        expr: increase(topk_cache_misses_total[1m]) > 0
        for: 5m
        annotations:
          summary: Precomputed lists are missing from the cache. Read the server's log.
      - alert: TopkSetAsideRecords
        expr: increase(topk_dead_letters_total[5m]) > 0
        annotations:
          summary: A record was unreadable, and is kept as a dead letter. Run topk replay refeed.
      - alert: TopkLogGaps
        expr: increase(topk_log_gaps_total[5m]) > 0
        annotations:
          summary: Log entries expired before compaction, so counts are short. Run topk replay.
      - alert: TopkServerErrors
        expr: |
          sum without (route, code) (rate(topk_http_requests_total{route=~"/api/.*", code=~"5.."}[1m]))
            / sum without (route, code) (rate(topk_http_requests_total{route=~"/api/.*"}[1m])) >= 0.01
        for: 3m
        annotations:
          summary: At least 1% of API requests fail with 5xx. Read the server's log.
      - alert: TopkArchiveLag
        expr: topk_archive_lag_seconds >= 1800
        for: 3m
        annotations:
          summary: Events have waited half an hour for the archive. Read the server's log.
      - alert: TopkAuditBounds
        expr: topk_audit_broken_bounds > 0
        annotations:
          summary: A true count is outside its served bounds. See topk status, then run topk replay.
      - alert: TopkAuditTotals
        expr: topk_audit_totals_differ > 0
        annotations:
          summary: Served and archived totals keep disagreeing. See topk status for which is short.
      - alert: TopkAuditRecall
        expr: topk_audit_recall_ratio < 0.9
        annotations:
          summary: The served list lacked too much of the true one. Raise lanes or the budgets, and run topk replay.
      - alert: TopkAuditErrors
        expr: increase(topk_audit_errors_total[1d]) > 0
        annotations:
          summary: The nightly audit did not finish. Run topk audit to see why.

      # These have no alarm on AWS.
      - alert: TopkDown
        expr: up{job="topk"} == 0
        for: 3m
        annotations:
          summary: The server is down, or rejects the scrape's key.
      - alert: TopkDiskSpace
        expr: topk_disk_free_bytes < 2 * 1024^3
        for: 5m
        annotations:
          summary: Under 2 GiB of disk is free. Events are rejected under 256 MiB.
      - alert: TopkReloadFailed
        expr: topk_config_last_reload_successful == 0
        for: 5m
        annotations:
          summary: The last reload failed, and a restart would too. Read the server's log, and run topk check.
