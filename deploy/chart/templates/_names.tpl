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

{{/* The name that the operator gives its Lease. It has no suffix if the first four controllers all run. */}}
{{- define "muster.lease" -}}
{{ ternary "muster-local" "muster-operator" .Values.namespaced }}
{{- $missing := list "minicluster" "call" "service" "batch" }}
{{- range .Values.controllers }}{{ $missing = without $missing . }}{{ end }}
{{- if $missing }}-{{ .Values.controllers | sortAlpha | join "-" }}{{ end }}
{{- end }}
