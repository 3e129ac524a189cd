apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 8080 }
