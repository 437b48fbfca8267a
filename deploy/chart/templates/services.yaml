apiVersion: v1
kind: Service
metadata:
  name: muster-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    app.kubernetes.io/component: webhook
spec:
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    # The same as the container's, as Muster registers the port that it listens on.
    - name: webhook
      port: 9443
      targetPort: webhook
---
apiVersion: v1
kind: Service
metadata:
  name: muster-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8081
      targetPort: metrics
