{{- if and (include "model-monitor.onSQLite" .) (not .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "model-monitor.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labels" . | nindent 4 }}
  annotations:
    # Baselines, acknowledgements and alert history cannot be computed again.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.persistence.size }}
{{- end }}
