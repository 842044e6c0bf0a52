{{/*
Who puts the token into the webhook's paths: "restamp", "chart", or nobody where a client certificate takes its place.
Whoever may write the paths may redirect any admission, so an installation that is confined to namespaces does not gain that right.
*/}}
{{- define "restamp.token.writer" -}}
  {{- $confined := and (include "restamp.scope" . | fromJson).namespaces (ne .Values.tls.mode "self-managed") -}}
  {{- if and .Values.tls.clientCA .Values.webhook.token -}}
    {{- fail "webhook.token has no effect with tls.clientCA: unset one" -}}
  {{- else if .Values.tls.clientCA -}}
  {{- else if or .Values.webhook.token $confined -}}
    chart
  {{- else -}}
    restamp
  {{- end -}}
{{- end -}}

{{/* The Secret that has the token, or nothing. Helm would refuse to take over restamp's, so the chart's has another name. */}}
{{- define "restamp.token.secretName" -}}
  {{- with include "restamp.token.writer" . -}}
    {{- include "restamp.fullname" $ }}{{ ternary "-chart-token" "-token" (eq . "chart") -}}
  {{- end -}}
{{- end -}}

{{/* The token for the chart to write: the value, or the one in use, or a new one. Only the last differs from call to call. */}}
{{- define "restamp.token" -}}
  {{- $token := .Values.webhook.token -}}
  {{- range list "-chart-token" "-token" -}}
    {{- if not $token -}}
      {{- $secret := lookup "v1" "Secret" $.Release.Namespace (print (include "restamp.fullname" $) .) -}}
      {{- $token = dig "data" "token" "" $secret | b64dec -}}
    {{- end -}}
  {{- end -}}
  {{- $token | default (randBytes 32 | sha256sum) | trim | lower -}}
{{- end -}}
