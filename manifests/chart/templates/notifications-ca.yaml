{{- with .Values.notifications.caBundle -}}
{{- if not (contains "-----BEGIN CERTIFICATE-----" .) -}}
  {{- fail "notifications.caBundle must hold the CA's certificate as PEM, not base64: --set-file notifications.caBundle=ca.crt" -}}
{{- end -}}
{{- if contains "PRIVATE KEY-----" . -}}
  {{- fail "notifications.caBundle holds a private key, which would end up in a ConfigMap: give only certificates" -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "restamp.metadata" (dict "root" $ "suffix" "notifications-ca") | nindent 2 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
