# The demo's alerts show in Alertmanager's page and wake no one.
# To be notified, start from ../prometheus/alertmanager.yml.
route:
  receiver: nobody
  group_by: [alertname, model]
receivers:
  - name: nobody
