apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "model-monitor.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labels" . | nindent 4 }}
data:
  monitor.yaml: |
    {{- include "model-monitor.config" . | nindent 4 }}
