{{- if .Values.crds }}
{{- range .Values.controllers }}
---
{{ $.Files.Get (printf "generated/%s.yaml" .) }}
{{- end }}
{{- end }}
