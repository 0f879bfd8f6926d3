{{- define "model-monitor.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end -}}
{{- end }}

{{- define "model-monitor.selector" -}}
app.kubernetes.io/name: model-monitor
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "model-monitor.labels" -}}
{{ include "model-monitor.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root context and the user's labels. The chart's own win. */}}
{{- define "model-monitor.labelsWith" -}}
{{ merge (include "model-monitor.labels" (first .) | fromYaml) (last . | default dict) | toYaml }}
{{- end }}

{{/* Empty when the state is in PostgreSQL. */}}
{{- define "model-monitor.onSQLite" -}}
{{ if not (or .Values.secrets.state .Values.config.state) }}true{{ end }}
{{- end }}

{{/* monitor.yaml */}}
{{- define "model-monitor.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $_ := set $config "listen" "0.0.0.0:10311" -}}
{{- if include "model-monitor.onSQLite" . -}}
{{- $_ := set $config "state" "sqlite:////var/lib/model-monitor/monitor.db" -}}
{{- end -}}
{{- range $setting, $_ := pick .Values.secrets "source" "state" "password" -}}
{{- $_ := set $config $setting (printf "${file:/run/secrets/model-monitor/%s}" $setting) -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}
