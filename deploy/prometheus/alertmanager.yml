# An example for either route. Add your own integrations to the two receivers, with
# send_resolved: true where the end of an alert matters.
route:
  receiver: tickets
  # The biased segments of a model arrive together.
  group_by: [alertname, model]
  repeat_interval: 4d
  routes:
    - matchers: [severity = page]
      receiver: pager
      repeat_interval: 4h
    # Each batch of new ids is a group of its own and ends within a day, so it is sent once.
    - matchers: [batch != ""]
      group_by: [alertname, model, batch]

receivers:
  - name: pager
  - name: tickets

# A cause holds back the pages that follow from it. Batches of ids are never inhibited:
# they might end before the inhibition does, and reach no one.
inhibit_rules:
  - source_matchers: [alertname = PredictionsStopped]
    target_matchers: [alertname = ActualsStopped]
    equal: [model]
  - source_matchers: [alertname = ModelErrorHigh, severity = page]
    target_matchers: [alertname = ModelBiased]
    equal: [model]
  - source_matchers: [alertname = MonitorFailing, severity = page]
    target_matchers: ['alertname =~ "PredictionsStopped|ActualsStopped"']
    equal: [model]
