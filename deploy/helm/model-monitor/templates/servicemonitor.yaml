{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "model-monitor.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  # The rules and dashboards expect job="model-monitor", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "model-monitor.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # A target label such as "version" must not displace the monitor's own.
      honorLabels: true
{{- end }}
