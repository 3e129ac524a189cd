{{- if (.Values.serviceMonitor).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "muster.metadata" (dict "Release" .Release "Values" .Values "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  endpoints:
    - port: http
      # The label `namespace` of a run's metrics is that of the Call or the Batch, and not the operator's.
      honorLabels: true
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "muster.metadata" (dict "Release" .Release "Values" .Values "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "generated/alerts.yaml" | nindent 2 }}
{{- end }}
