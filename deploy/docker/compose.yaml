# The simulated bookstore on PostgreSQL, with Prometheus, Alertmanager and Grafana.
# docs/docker.md says how to make the three passwords.
name: model-monitor

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/docker.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image sets up the database, only its Unix socket answers.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shop]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  monitor:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    command:
      - demo
      - --folder=/var/lib/model-monitor/demo
      - --listen=0.0.0.0:10311
      - --source=postgresql://shop@postgres:5432/shop
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?see docs/docker.md}
      MODEL_MONITOR_PASSWORD: ${MODEL_MONITOR_PASSWORD:?see docs/docker.md}
      MODEL_MONITOR_CONFIG: /var/lib/model-monitor/demo/monitor.yaml
    ports: ["127.0.0.1:10311:10311"]
    volumes:
      - monitor:/var/lib/model-monitor
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?see docs/docker.md}
      # Everything with which Grafana calls out by itself.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  postgres:
  monitor:
  prometheus:
  alertmanager:
  grafana:
