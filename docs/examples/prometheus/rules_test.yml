# Run with: promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 15s
tests:
  - name: a healthy server fires nothing
    interval: 15s
    input_series:
      - {series: 'up{job="topk"}', values: 1x40}
      - {series: 'topk_consumer_lag_seconds{job="topk"}', values: 2x40}
      - {series: 'topk_last_tick_timestamp_seconds{job="topk"}', values: 0+15x40}
      - {series: 'topk_tick_interval_seconds{job="topk"}', values: 1x40}
      - {series: 'topk_alert_delay_seconds{job="topk"}', values: 30x40}
      - {series: 'topk_cache_misses_total{job="topk"}', values: 7x40}
      - {series: 'topk_dead_letters_total{job="topk"}', values: 7x40}
      - {series: 'topk_log_gaps_total{job="topk"}', values: 7x40}
      - {series: 'topk_http_requests_total{job="topk", route="/api/v1/events", code="202"}', values: 0+1000x40}
      - {series: 'topk_http_requests_total{job="topk", route="/api/v1/events", code="503"}', values: 0+1x40}
      - {series: 'topk_http_requests_total{job="topk", route="/readyz", code="503"}', values: 0+100x40}
      - {series: 'topk_archive_lag_seconds{job="topk"}', values: 300x40}
      - {series: 'topk_audit_broken_bounds{job="topk"}', values: 0x40}
      - {series: 'topk_audit_totals_differ{job="topk"}', values: 0x40}
      - {series: 'topk_audit_recall_ratio{job="topk"}', values: 0.9x40}
      - {series: 'topk_audit_errors_total{job="topk"}', values: 0x40}
      - {series: 'topk_disk_free_bytes{job="topk"}', values: 3e9x40}
      - {series: 'topk_config_last_reload_successful{job="topk"}', values: 1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}

  - name: each fault fires its rule
    interval: 15s
    input_series:
      - {series: 'up{job="topk"}', values: 0x40}
      - {series: 'topk_consumer_lag_seconds{job="topk"}', values: 60x40}
      - {series: 'topk_last_tick_timestamp_seconds{job="topk"}', values: 0x40}
      - {series: 'topk_tick_interval_seconds{job="topk"}', values: 1x40}
      - {series: 'topk_alert_delay_seconds{job="topk"}', values: 300x40}
      - {series: 'topk_cache_misses_total{job="topk"}', values: 0+1x40}
      - {series: 'topk_dead_letters_total{job="topk"}', values: 0x30 1x9}
      - {series: 'topk_log_gaps_total{job="topk"}', values: 0x30 1x9}
      - {series: 'topk_http_requests_total{job="topk", route="/api/v1/events", code="202"}', values: 0+1000x40}
      - {series: 'topk_http_requests_total{job="topk", route="/api/v1/events", code="503"}', values: 0+20x40}
      - {series: 'topk_http_requests_total{job="topk", route="/readyz", code="503"}', values: 0x40}
      - {series: 'topk_archive_lag_seconds{job="topk"}', values: 1800x40}
      - {series: 'topk_audit_broken_bounds{job="topk"}', values: 1x40}
      - {series: 'topk_audit_totals_differ{job="topk"}', values: 1x40}
      - {series: 'topk_audit_recall_ratio{job="topk"}', values: 0.8x40}
      - {series: 'topk_audit_errors_total{job="topk"}', values: 0x5 1x34}
      - {series: 'topk_disk_free_bytes{job="topk"}', values: 1e9x40}
      - {series: 'topk_config_last_reload_successful{job="topk"}', values: 0x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TopkConsumerLag"}', value: 1}
          - {labels: '{alertname="TopkTickAge"}', value: 1}
          - {labels: '{alertname="TopkAlertDelay"}', value: 1}
          - {labels: '{alertname="TopkCacheMisses"}', value: 1}
          - {labels: '{alertname="TopkSetAsideRecords"}', value: 1}
          - {labels: '{alertname="TopkLogGaps"}', value: 1}
          - {labels: '{alertname="TopkServerErrors"}', value: 1}
          - {labels: '{alertname="TopkArchiveLag"}', value: 1}
          - {labels: '{alertname="TopkAuditBounds"}', value: 1}
          - {labels: '{alertname="TopkAuditTotals"}', value: 1}
          - {labels: '{alertname="TopkAuditRecall"}', value: 1}
          - {labels: '{alertname="TopkAuditErrors"}', value: 1}
          - {labels: '{alertname="TopkDown"}', value: 1}
          - {labels: '{alertname="TopkDiskSpace"}', value: 1}
          - {labels: '{alertname="TopkReloadFailed"}', value: 1}
