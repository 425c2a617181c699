# Alert rules for scribed. They expect a scrape job named scribed, as in prometheus.yml beside this file.
# They use the server's totals, which also cover categories beyond metrics_max_categories. To find the
# category, query the same name with scribed_category_ in front, or run `scribe_ctrl top`.
groups:
  - name: scribed
    rules:
      - alert: ScribedDown
        expr: up{job="scribed"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ScribedNotReady
        expr: scribed_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses every call. /ready says why."

      - alert: ScribedRefusingCalls
        expr: rate(scribed_denied_for_queue_size_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers TRY_LATER. Clients that do not retry lose those messages."

      - alert: ScribedLosingMessages
        expr: increase(scribed_lost_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} dropped messages as its config allows."

      - alert: ScribedLostBytes
        expr: increase(scribed_bytes_lost_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found damaged records, or a tailed file was deleted before it was read."

      # Only for hosts that sent at least one message a minute, on average, in the last six hours.
      - alert: ScribedSenderSilent
        expr: time() - scribed_sender_last_message_time_seconds > 900 and increase(scribed_sender_messages_total[6h]) > 360
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has sent nothing to {{ $labels.instance }} for {{ $value | humanizeDuration }}."

      - alert: ScribedInputLag
        expr: scribed_input_unread_bytes > 100e6 or scribed_input_unread_messages > 100e3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.type }} input {{ $labels.input }} on {{ $labels.instance }} does not keep up."

      - alert: ScribedDiskLow
        expr: scribed_disk_free_bytes < scribed_journal_limit_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The volume of state_dir on {{ $labels.instance }} has {{ $value | humanize }}B free."

      - alert: ScribedBehind
        expr: scribed_backlog_age_seconds > 900
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind."

      - alert: ScribedWarning
        expr: scribed_complaints > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has the status WARNING. `scribe_ctrl status` says why."

      - alert: ScribedUnroutedMessages
        expr: rate(scribed_received_bad_total[5m]) + rate(scribed_received_blank_category_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} receives messages whose category has no store."

      - alert: ScribedReloadFailed
        expr: scribed_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its config, and may not start again with it."
