{{/* The arguments of the container, as a YAML list. */}}
{{- define "restamp.args" -}}
{{- $scope := include "restamp.scope" . | fromJson -}}
- run
- --own-namespace={{ .Release.Namespace }}
- --instance={{ include "restamp.fullname" . }}
- {{ print "--config-selector=" (include "restamp.configSelector" .) | quote }}
{{- with include "restamp.optIn" . | fromJsonArray }}
- --opt-in={{ join "," . }}
{{- end }}
{{- range include "restamp.customKinds" . | fromJsonArray }}
- --custom-kinds={{ .kind }}.{{ .group }}{{ if ne .templatePath "spec.template" }}={{ .templatePath }}{{ end }}
{{- end }}
- --settle={{ regexReplaceAll "^[0-9]+$" (include "restamp.text" .Values.settle) "${0}s" }}
- --min-interval={{ regexReplaceAll "^[0-9]+$" (include "restamp.text" .Values.minInterval) "${0}s" }}
- --max-rollouts={{ include "restamp.text" .Values.maxRollouts }}
{{- if not (kindIs "invalid" .Values.stuckAfter) }}
- --stuck-after={{ regexReplaceAll "^[0-9]+$" (include "restamp.text" .Values.stuckAfter) "${0}s" }}
{{- end }}
{{- with include "restamp.pinning" . | fromJsonArray }}
- --pin={{ join "," . }}
{{- end }}
{{- range include "restamp.features" . | fromJsonArray }}
- --{{ . }}
{{- end }}
{{- with .Values.reload }}
{{- if and .enabled (not (kindIs "invalid" .syncPeriod)) }}
- --reload-sync-period={{ regexReplaceAll "^[0-9]+$" (include "restamp.text" .syncPeriod) "${0}s" }}
{{- end }}
{{- end }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
{{- if .Values.notifications.secretName }}
- --notify-url-file=/etc/restamp/notifications/url
- --notify-format={{ .Values.notifications.format }}
- --notify-events={{ join "," .Values.notifications.events }}
{{- end }}
{{- with $scope.namespaces }}
- --namespaces={{ join "," . }}
{{- end }}
{{- with $scope.excluded }}
- --exclude-namespaces={{ join "," . }}
{{- end }}
{{- with $scope.namespaceSelector }}
- {{ print "--namespace-selector=" (include "restamp.selector.format" .) | quote }}
{{- end }}
{{- with $scope.workloadSelector }}
- {{ print "--workload-selector=" (include "restamp.selector.format" .) | quote }}
{{- end }}
{{- if include "restamp.tlsSecretName" . }}
- --cert-dir=/etc/restamp/tls
{{- end }}
{{- if .Values.tls.clientCA }}
- --client-ca-file=/etc/restamp/client-ca/ca.crt
{{- end }}
{{- if eq (include "restamp.token.writer" .) "chart" }}
- --token-secret={{ include "restamp.token.secretName" . }}
{{- end }}
- --webhook-bind-address=:{{ .Values.webhook.port }}
- --metrics-bind-address=:{{ .Values.metrics.port }}
- --health-probe-bind-address=:{{ .Values.health.port }}
{{- if .Values.pprof.enabled }}
- --pprof-bind-address=127.0.0.1:{{ .Values.pprof.port }}
{{- end }}
- --log-level={{ .Values.logLevel }}
- --log-format={{ .Values.logFormat }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end -}}

{{- define "restamp.configSelector" -}}
  {{- /* Null could mean "the default" or "everything", and the two are far apart. */ -}}
  {{- if kindIs "invalid" .Values.configSelector -}}
    {{- fail `configSelector is null: write "" to watch every source, or leave it out for the default` -}}
  {{- end -}}
  {{- include "restamp.selector.format" (include "restamp.selector.parse" (dict "name" "configSelector" "selector" .Values.configSelector) | fromJsonArray) -}}
{{- end -}}
