# The daemon judges the alerts and these rules forward them, so there is no threshold here.
# Tune an alert under `alerts` in the monitor's configuration; see docs/alerts.md.
groups:
  - name: model-monitor
    rules:
      # Replicas collapse into one series. While a daemon cannot be scraped, the alerts of the
      # models that have vanished with it are kept firing: no data is not recovery.
      - record: model_monitor:alert_firing:held
        expr: |
          max by (model, alert, severity, segment, value, batch) (model_monitor_alert_firing == 1)
          or max by (model, alert, severity, segment, value, batch) (
            model_monitor:alert_firing:held
            unless on (model) model_monitor_alerts_expiry_timestamp_seconds
            unless on () min(up{job="model-monitor"}) == 1
          )
          # So are those of a daemon that has started without its state.
          or max by (model, alert, severity, segment, value, batch) (
            model_monitor:alert_firing:held
            and on (model) model_monitor_up
            unless on (model) model_monitor_alerts_expiry_timestamp_seconds
          )

      - alert: ModelErrorHigh
        expr: model_monitor:alert_firing:held{alert="ModelErrorHigh"}
        annotations: &from_the_daemon
          summary: &summary >-
            {{ $series := printf "model_monitor_alert_info{model=%q,alert=%q,segment=%q,value=%q,batch=%q}"
            $labels.model $labels.alert $labels.segment $labels.value $labels.batch -}}
            {{ with printf "%s or last_over_time(%s[1d])" $series $series | query -}}
            {{ first . | label "summary" }}{{ end }}
          runbook_url: &runbook_url >-
            {{ $series := printf "model_monitor_alert_info{model=%q,alert=%q,segment=%q,value=%q,batch=%q}"
            $labels.model $labels.alert $labels.segment $labels.value $labels.batch -}}
            {{ with printf "%s or last_over_time(%s[1d])" $series $series | query -}}
            {{ first . | label "runbook_url" }}{{ end }}
          status_url: &status_url >-
            {{ $series := printf "model_monitor_alert_info{model=%q,alert=%q,segment=%q,value=%q,batch=%q}"
            $labels.model $labels.alert $labels.segment $labels.value $labels.batch -}}
            {{ with printf "%s or last_over_time(%s[1d])" $series $series | query -}}
            {{ first . | label "status_url" }}{{ end }}

      - alert: ModelBiased
        expr: model_monitor:alert_firing:held{alert="ModelBiased"}
        annotations: *from_the_daemon

      - alert: SegmentBiased
        expr: model_monitor:alert_firing:held{alert="SegmentBiased"}
        annotations: *from_the_daemon

      - alert: OutOfTrainingRange
        expr: model_monitor:alert_firing:held{alert="OutOfTrainingRange"}
        annotations: *from_the_daemon

      - alert: OutlierFound
        expr: model_monitor:alert_firing:held{alert="OutlierFound"}
        annotations: &with_ids
          summary: *summary
          runbook_url: *runbook_url
          status_url: *status_url
          ids: Listed on the status page, and by `model-monitor alerts {{ $labels.model }}`.

      - alert: ActualOverdue
        expr: model_monitor:alert_firing:held{alert="ActualOverdue"}
        annotations: *with_ids

      - alert: OutlierSurge
        expr: model_monitor:alert_firing:held{alert="OutlierSurge"}
        annotations: *with_ids

      - alert: PredictionsStopped
        expr: model_monitor:alert_firing:held{alert="PredictionsStopped"}
        annotations: *from_the_daemon

      - alert: ActualsStopped
        expr: model_monitor:alert_firing:held{alert="ActualsStopped"}
        annotations: *from_the_daemon

      - alert: MonitorFailing
        expr: model_monitor:alert_firing:held{alert="MonitorFailing"}
        annotations: *from_the_daemon

      - alert: MonitorDown
        expr: |
          absent(up{job="model-monitor"} == 1)
          or max by (model) (model_monitor_alerts_expiry_timestamp_seconds) < time()
        for: 5m
        labels:
          severity: page
        annotations:
          summary: >-
            {{ with $labels.model }}No daemon is judging the alerts of {{ . }}.
            {{- else }}Prometheus reaches no model-monitor daemon, so no model is watched.{{ end }}
          runbook: See MonitorDown in docs/runbooks.md; start with the daemon's log.

      - alert: MonitorTaskFailing
        expr: |
          min by (task) (model_monitor_task_up{task=~"reload|secrets|analysis|delivery|export|pruning"}) == 0
          or label_replace(min by (url) (model_monitor_alertmanager_up), "task", "delivery", "", "") == 0
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: The daemon's {{ $labels.task }} task keeps failing{{ with $labels.url }} for {{ . }}{{ end }}.
          runbook: See MonitorTaskFailing in docs/runbooks.md; start with the daemon's log.
