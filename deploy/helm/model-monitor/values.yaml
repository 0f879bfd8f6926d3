image:
  # Required. Build the image from deploy/docker/Dockerfile and push it to your own registry.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The content of monitor.yaml. It is stored in a ConfigMap, so it may hold no password.
# The chart sets `listen`, and `state` unless that is PostgreSQL.
config: {}

# Keys of your own Secrets, each mounted as the file /run/secrets/model-monitor/ENTRY.
# The entries source, state and password fill in the settings of those names. Use any other
# in `config` as ${file:/run/secrets/model-monitor/ENTRY}.
secrets: {}
#  source: {name: model-monitor, key: source}      # the URL of the database to read
#  state: {name: model-monitor, key: state}        # a PostgreSQL URL, in place of the volume
#  password: {name: model-monitor, key: password}  # switches the status page on

# More than one needs the state in PostgreSQL.
replicas: 1

# The volume of a SQLite state. It is kept when the release is uninstalled.
persistence:
  size: 5Gi
  # Empty means the cluster's default. SQLite needs block storage, not NFS.
  storageClass: ""
  existingClaim: ""

# text or json
logFormat: json

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# One ConfigMap for each dashboard, for Grafana's sidecar to load.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Made only for more than one replica.
podDisruptionBudget:
  enabled: true

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10311
  runAsGroup: 10311
  fsGroup: 10311
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

serviceAccountName: ""
priorityClassName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
env: []
extraVolumes: []
extraVolumeMounts: []
