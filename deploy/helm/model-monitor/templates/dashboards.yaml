{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := base $path | trimSuffix ".json" | replace "_" "-" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "model-monitor.name" $ }}-dashboard-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labelsWith" (list $ $.Values.dashboards.labels) | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- /* The sidecar puts every chart's files in one folder, so the key needs a prefix. */}}
  model-monitor-{{ $name }}.json: {{ $.Files.Get $path | toJson }}
{{- else }}
{{- fail "files/dashboards holds no dashboards: clone with symbolic links enabled" }}
{{- end }}
{{- end }}
