{{- if .Values.crds }}
{{- $optional := .Files.Get "generated/optional.yaml" | fromYaml }}
{{- range .Values.controllers }}
{{- /* A CRD that is still Frisbee's own is passed over, as `muster install` does. */}}
{{- $found := dict }}
{{- with get $optional . }}{{ $found = lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" . }}{{ end }}
{{- if or (not $found) (eq (dig "metadata" "labels" "app.kubernetes.io/part-of" "" $found) "muster") }}
---
{{ $.Files.Get (printf "generated/%s.yaml" .) }}
{{- end }}
{{- end }}
{{- end }}
