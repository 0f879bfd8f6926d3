# Leave this file out if your Grafana already has a Prometheus data source.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: model-monitor-prometheus
    type: prometheus
    access: proxy
    url: ${PROMETHEUS_URL}
