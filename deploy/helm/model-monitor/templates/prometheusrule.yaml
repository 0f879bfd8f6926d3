{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "model-monitor.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  {{- $groups := (.Files.Get "files/rules.yml" | fromYaml).groups }}
  groups:
    {{- required "files/rules.yml holds no rules: clone with symbolic links enabled" $groups | toYaml | nindent 4 }}
{{- end }}
