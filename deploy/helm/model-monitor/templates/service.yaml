apiVersion: v1
kind: Service
metadata:
  name: {{ include "model-monitor.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "model-monitor.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "model-monitor.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 10311
      targetPort: http
