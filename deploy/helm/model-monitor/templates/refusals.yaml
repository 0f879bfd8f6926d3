{{- /* Renders nothing. It stops an install with values that cannot work, or that would leak. */ -}}
{{- $config := .Values.config -}}

{{- if not .Values.image.repository -}}
{{- fail "set image.repository: build deploy/docker/Dockerfile and push it to your own registry" -}}
{{- end -}}

{{- if not $config.models -}}
{{- fail "set config.models: there is no model to monitor" -}}
{{- end -}}

{{- if and (gt (int .Values.replicas) 1) (include "model-monitor.onSQLite" .) -}}
{{- fail "replicas cannot share a SQLite state: set secrets.state to a PostgreSQL URL, or replicas to 1" -}}
{{- end -}}

{{- if and $config.state (not (hasPrefix "postgres" (toString $config.state))) -}}
{{- fail "config.state must be a PostgreSQL URL: remove it to keep the state on the chart's volume" -}}
{{- end -}}

{{- if $config.listen -}}
{{- fail "remove config.listen: the probes and the Service need the address that the chart sets" -}}
{{- end -}}

{{- range $setting, $_ := pick .Values.secrets "source" "state" "password" -}}
{{- if hasKey $config $setting -}}
{{- fail (printf "both config.%s and secrets.%s are set: remove one" $setting $setting) -}}
{{- end -}}
{{- end -}}

{{- $urls := pick $config "source" "state" "alertmanager" "external_url" -}}
{{- range $name, $model := $config.models -}}
{{- if not (or $model.source $config.source $.Values.secrets.source) -}}
{{- fail (printf "set secrets.source: the model %s has no database to read" $name) -}}
{{- end -}}
{{- $_ := set $urls (printf "models.%s.source" $name) $model.source -}}
{{- end -}}

{{- /* What stands in ${...} is a reference, and no secret, unless it has a default. */ -}}
{{- $reference := `\$\{(file:[^{}]*|\w+)\}` -}}
{{- $password := `(?i)://[^:/@ ]*:[^@ ]+@|[?&]\w*(password|pwd|secret|token)=[^&]` -}}
{{- range $setting, $url := $urls -}}
{{- if regexMatch $password (regexReplaceAll $reference (toString $url) "") -}}
{{- fail (printf "config.%s holds a password, which a ConfigMap would expose: move it to secrets" $setting) -}}
{{- end -}}
{{- end -}}
{{- if regexReplaceAll $reference (toString ($config.password | default "")) "" -}}
{{- fail "a ConfigMap would expose config.password: use secrets.password" -}}
{{- end -}}

{{- range $_, $entry := regexFindAll `\$\{file:/run/secrets/model-monitor/[^{}]*` (toJson $config) -1 -}}
{{- if not (hasKey $.Values.secrets (base $entry)) -}}
{{- fail (printf "config reads the secret %s: add it to secrets" (base $entry)) -}}
{{- end -}}
{{- end -}}
