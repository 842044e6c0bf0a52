{{/* Fails if two of the pod's servers would listen on one port. */}}
{{- define "restamp.ports.check" -}}
  {{- $owners := dict -}}
  {{- range $server := list "metrics" "health" "webhook" (ternary "pprof" "" .Values.pprof.enabled) | compact -}}
    {{- $port := include "restamp.text" (get $.Values $server).port -}}
    {{- with get $owners $port -}}
      {{- fail (printf "%s.port cannot be %s: that is %s.port" $server $port .) -}}
    {{- end -}}
    {{- $owners = set $owners $port $server -}}
  {{- end -}}
{{- end -}}

{{- define "restamp.strategy" -}}
  {{- if .Values.strategy -}}
    {{- toYaml .Values.strategy -}}
  {{- else if .Values.hostNetwork -}}
    {{- /* A surge pod may find its ports taken on every node. */ -}}
    {{- dict "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" 1) | toYaml -}}
  {{- end -}}
{{- end -}}

{{/* The spread constraints. One without a selector counts this release's pods. */}}
{{- define "restamp.spread" -}}
  {{- $own := dict "labelSelector" (dict "matchLabels" (include "restamp.selectorLabels" . | fromYaml)) -}}
  {{- $constraints := list -}}
  {{- range .Values.topologySpreadConstraints -}}
    {{- $constraints = append $constraints (ternary . (merge (deepCopy .) $own) (hasKey . "labelSelector")) -}}
  {{- end -}}
  {{- toYaml $constraints -}}
{{- end -}}

{{- define "restamp.podLabels" -}}
  {{- range $key, $_ := include "restamp.labels" . | fromYaml -}}
    {{- if hasKey ($.Values.podLabels | default dict) $key -}}
      {{- fail (printf "podLabels: the chart sets %s itself" $key) -}}
    {{- end -}}
  {{- end -}}
  {{- with .Values.podLabels }}{{ include "restamp.textMap" . }}{{ end -}}
{{- end -}}

{{- define "restamp.podAnnotations" -}}
  {{- $annotations := deepCopy (.Values.podAnnotations | default dict) -}}
  {{- /* Go reads its root certificates once, so a changed CA needs new pods. */ -}}
  {{- with .Values.notifications.caBundle -}}
    {{- $annotations = set $annotations "checksum/notifications-ca" (sha256sum .) -}}
  {{- end -}}
  {{- with $annotations }}{{ include "restamp.textMap" . }}{{ end -}}
{{- end -}}

{{/* The container's env, as a YAML list: the chart's own variables, then extraEnv. */}}
{{- define "restamp.env" -}}
  {{- $env := deepCopy (.Values.extraEnv | default list) -}}
  {{- $given := dict -}}
  {{- range $env }}{{ $given = set $given (toString .name) . }}{{ end -}}
  {{- /* Go trusts the files in these folders in addition to the image's public roots. */ -}}
  {{- if .Values.notifications.caBundle -}}
    {{- $folder := "/etc/restamp/notifications-ca" -}}
    {{- with $given.SSL_CERT_DIR -}}
      {{- if .valueFrom -}}
        {{- fail "notifications.caBundle adds a folder to SSL_CERT_DIR, so extraEnv must give that variable a value, not valueFrom" -}}
      {{- end -}}
      {{- $_ := set . "value" (list .value $folder | compact | join ":") -}}
    {{- else -}}
      {{- $env = prepend $env (dict "name" "SSL_CERT_DIR" "value" $folder) -}}
    {{- end -}}
  {{- end -}}
  {{- /* Tied to the limit, so that raising one raises the other. */ -}}
  {{- if and (dig "limits" "memory" "" (.Values.resources | default dict)) (not $given.GOMEMLIMIT) -}}
    {{- $env = prepend $env (dict "name" "GOMEMLIMIT" "valueFrom" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1"))) -}}
  {{- end -}}
  {{- with $env }}{{ toYaml . }}{{ end -}}
{{- end -}}
