# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: ModelErrorHigh is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="ModelErrorHigh",severity="page"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="ModelErrorHigh",severity="page",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: ModelErrorHigh}
      - eval_time: 2m
        alertname: ModelErrorHigh
        exp_alerts:
          - exp_labels: {model: m, alert: ModelErrorHigh, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: ModelErrorHigh}

  - name: ModelBiased is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="ModelBiased",severity="page"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="ModelBiased",severity="page",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: ModelBiased}
      - eval_time: 2m
        alertname: ModelBiased
        exp_alerts:
          - exp_labels: {model: m, alert: ModelBiased, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: ModelBiased}

  - name: SegmentBiased is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="SegmentBiased",severity="ticket",segment="carrier",value="B"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="SegmentBiased",severity="ticket",segment="carrier",value="B",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: SegmentBiased}
      - eval_time: 2m
        alertname: SegmentBiased
        exp_alerts:
          - exp_labels: {model: m, alert: SegmentBiased, severity: ticket, segment: carrier, value: B}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: SegmentBiased}

  - name: OutOfTrainingRange is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="OutOfTrainingRange",severity="ticket"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="OutOfTrainingRange",severity="ticket",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: OutOfTrainingRange}
      - eval_time: 2m
        alertname: OutOfTrainingRange
        exp_alerts:
          - exp_labels: {model: m, alert: OutOfTrainingRange, severity: ticket}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: OutOfTrainingRange}

  - name: OutlierFound is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="OutlierFound",severity="ticket",batch="first"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="OutlierFound",severity="ticket",batch="first",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: OutlierFound}
      - eval_time: 2m
        alertname: OutlierFound
        exp_alerts:
          - exp_labels: {model: m, alert: OutlierFound, severity: ticket, batch: first}
            exp_annotations: {summary: S, runbook_url: R, status_url: U, ids: 'Listed on the status page, and by `model-monitor alerts m`.'}
      - {eval_time: 5m, alertname: OutlierFound}

  - name: ActualOverdue is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="ActualOverdue",severity="ticket",batch="first"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="ActualOverdue",severity="ticket",batch="first",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: ActualOverdue}
      - eval_time: 2m
        alertname: ActualOverdue
        exp_alerts:
          - exp_labels: {model: m, alert: ActualOverdue, severity: ticket, batch: first}
            exp_annotations: {summary: S, runbook_url: R, status_url: U, ids: 'Listed on the status page, and by `model-monitor alerts m`.'}
      - {eval_time: 5m, alertname: ActualOverdue}

  - name: OutlierSurge is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="OutlierSurge",severity="page"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="OutlierSurge",severity="page",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: OutlierSurge}
      - eval_time: 2m
        alertname: OutlierSurge
        exp_alerts:
          - exp_labels: {model: m, alert: OutlierSurge, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U, ids: 'Listed on the status page, and by `model-monitor alerts m`.'}
      - {eval_time: 5m, alertname: OutlierSurge}

  - name: PredictionsStopped is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="PredictionsStopped",severity="page"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="PredictionsStopped",severity="page",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: PredictionsStopped}
      - eval_time: 2m
        alertname: PredictionsStopped
        exp_alerts:
          - exp_labels: {model: m, alert: PredictionsStopped, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: PredictionsStopped}

  - name: ActualsStopped is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="ActualsStopped",severity="page"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="ActualsStopped",severity="page",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: ActualsStopped}
      - eval_time: 2m
        alertname: ActualsStopped
        exp_alerts:
          - exp_labels: {model: m, alert: ActualsStopped, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: ActualsStopped}

  - name: MonitorFailing is quiet, fires and ends
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x6}
      - series: model_monitor_alert_firing{model="m",alert="MonitorFailing",severity="page"}
        values: _ _ 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="MonitorFailing",severity="page",summary="S",runbook_url="R",status_url="U"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: MonitorFailing}
      - eval_time: 2m
        alertname: MonitorFailing
        exp_alerts:
          - exp_labels: {model: m, alert: MonitorFailing, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 5m, alertname: MonitorFailing}

  - name: two replicas make one alert, which outlasts them until one is back and says otherwise
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor",instance="a"}', values: 1 1 0x19 1x2}
      - {series: 'up{job="model-monitor",instance="b"}', values: 1 1 0x22}
      - series: model_monitor_alerts_expiry_timestamp_seconds{model="m",instance="a"}
        values: 9000 9000 stale _x19 9000x2
      - series: model_monitor_alert_firing{model="m",alert="ModelBiased",severity="page",instance="a"}
        values: 1 1 stale
      - series: model_monitor_alert_firing{model="m",alert="ModelBiased",severity="page",instance="b"}
        values: 1 1 stale
      - series: model_monitor_alert_info{model="m",alert="ModelBiased",summary="S",runbook_url="R",status_url="U"}
        values: 1 1 stale
    alert_rule_test:
      - eval_time: 2m
        alertname: ModelBiased
        exp_alerts: &biased
          - exp_labels: {model: m, alert: ModelBiased, severity: page}
            exp_annotations: {summary: S, runbook_url: R, status_url: U}
      - {eval_time: 20m, alertname: ModelBiased, exp_alerts: *biased}
      - {eval_time: 23m, alertname: ModelBiased}
      - {eval_time: 6m, alertname: MonitorDown}
      - eval_time: 7m
        alertname: MonitorDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Prometheus reaches no model-monitor daemon, so no model is watched.
              runbook: See MonitorDown in docs/runbooks.md; start with the daemon's log.
      - {eval_time: 23m, alertname: MonitorDown}

  - name: a daemon that answers but no longer judges is down too
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x30}
      - {series: 'model_monitor_alerts_expiry_timestamp_seconds{model="m"}', values: 900x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: MonitorDown}
      - eval_time: 21m
        alertname: MonitorDown
        exp_alerts:
          - exp_labels: {model: m, severity: page}
            exp_annotations:
              summary: No daemon is judging the alerts of m.
              runbook: See MonitorDown in docs/runbooks.md; start with the daemon's log.

  - name: a task or an Alertmanager that keeps failing is a ticket
    interval: 1m
    input_series:
      - {series: 'model_monitor_task_up{task="reload"}', values: 0x20}
      - {series: 'model_monitor_alertmanager_up{url="U"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: MonitorTaskFailing}
      - eval_time: 15m
        alertname: MonitorTaskFailing
        exp_alerts:
          - exp_labels: {task: reload, severity: ticket}
            exp_annotations:
              summary: The daemon's reload task keeps failing.
              runbook: See MonitorTaskFailing in docs/runbooks.md; start with the daemon's log.
          - exp_labels: {task: delivery, url: U, severity: ticket}
            exp_annotations:
              summary: The daemon's delivery task keeps failing for U.
              runbook: See MonitorTaskFailing in docs/runbooks.md; start with the daemon's log.

  - name: a daemon that restarts without its state resolves nothing
    interval: 1m
    input_series:
      - {series: 'up{job="model-monitor"}', values: 1x10}
      - {series: 'model_monitor_up{model="m"}', values: 1 1 1 0 0 0 0 1 1 1 1}
      - series: model_monitor_alerts_expiry_timestamp_seconds{model="m"}
        values: 900 900 900 stale _ _ _ 1320 1320 1320 1320
      - series: model_monitor_alert_firing{model="m",alert="ModelBiased",severity="page"}
        values: 1 1 1 stale
    promql_expr_test:
      - expr: count(model_monitor:alert_firing:held)
        eval_time: 6m
        exp_samples: [{labels: "{}", value: 1}]
      - expr: count(model_monitor:alert_firing:held)
        eval_time: 8m
        exp_samples: []
