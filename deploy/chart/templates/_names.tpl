{{- define "muster.selector" -}}
app.kubernetes.io/name: muster-operator
{{- end }}

{{- define "muster.ownLabels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/instance: {{ .Release.Namespace | quote }}
app.kubernetes.io/part-of: muster
app.kubernetes.io/managed-by: Helm
{{- end }}

{{/* A user's label never replaces one of Muster's own, since selectors depend on those. */}}
{{- define "muster.labels" -}}
{{ merge (include "muster.ownLabels" . | fromYaml) (.labels | default dict) (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* Takes a list of two maps, and gives the first with the fields of the second in place of its own. */}}
{{- define "muster.overridden" -}}
{{- $result := first . }}
{{- range $field, $value := last . }}{{ $_ := set $result $field $value }}{{ end }}
{{- toJson $result }}
{{- end }}

{{/* Takes the root context, or one with `labels` added. */}}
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
