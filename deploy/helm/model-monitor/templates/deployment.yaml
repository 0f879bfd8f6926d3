{{- $onSQLite := include "model-monitor.onSQLite" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "model-monitor.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $onSQLite }}
    # The volume can be attached to one node at a time.
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "model-monitor.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "model-monitor.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        checksum/config: {{ include "model-monitor.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "model-monitor.selector" . | nindent 14 }}
      containers:
        - name: model-monitor
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --log-format, {{ .Values.logFormat }}]
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http
              containerPort: 10311
          # Five minutes, for a migration of the state.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # No subPath: Kubernetes never updates such a mount, so a rotated secret would be missed.
          volumeMounts:
            - {name: config, mountPath: /etc/model-monitor, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $onSQLite }}
            - {name: state, mountPath: /var/lib/model-monitor}
            {{- end }}
            {{- if .Values.secrets }}
            - {name: secrets, mountPath: /run/secrets/model-monitor, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "model-monitor.name" . }}
        - name: tmp
          emptyDir: {}
        {{- if $onSQLite }}
        - name: state
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "model-monitor.name" .) | quote }}
        {{- end }}
        {{- with .Values.secrets }}
        - name: secrets
          projected:
            defaultMode: 288  # 0440
            sources:
              {{- range $entry, $secret := . }}
              - secret:
                  name: {{ quote $secret.name }}
                  items:
                    - {key: {{ quote $secret.key }}, path: {{ quote $entry }}}
              {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
