{{- define "muster.selector" -}}
app.kubernetes.io/name: muster-operator
{{- end }}

{{- define "muster.labels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/instance: {{ .Release.Namespace | quote }}
app.kubernetes.io/part-of: muster
app.kubernetes.io/managed-by: Helm
{{- end }}

{{- define "muster.metadata" -}}
name: muster-operator
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "muster.labels" . | nindent 2 }}
{{- end }}

{{/* The name that the operator gives its Lease. */}}
{{- define "muster.lease" -}}
{{ ternary "muster-local" "muster-operator" .Values.namespaced }}
{{- if lt (len .Values.controllers) 4 }}-{{ .Values.controllers | sortAlpha | join "-" }}{{ end }}
{{- end }}
