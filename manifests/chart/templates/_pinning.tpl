{{/* The resources that may be pinned, as a JSON list. An upgrade with --reuse-values may lack the value. */}}
{{- define "restamp.pinning" -}}
  {{- $pinning := .Values.pinning | default dict -}}
  {{- if and $pinning.secrets (not $pinning.enabled) -}}
    {{- fail "pinning.secrets has no effect without pinning.enabled: set both" -}}
  {{- end -}}
  {{- list (and $pinning.enabled "configmaps") (and $pinning.secrets "secrets") | compact | toJson -}}
{{- end -}}
