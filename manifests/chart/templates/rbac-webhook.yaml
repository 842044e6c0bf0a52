{{- /* The right to fill in the token and the CA bundle of restamp's own webhook configuration. */}}
{{- if and .Values.rbac.create (or (eq .Values.tls.mode "self-managed") (eq (include "restamp.token.writer" .) "restamp")) }}
{{- $role := dict "root" . "suffix" "webhook" "namespace" "" "kind" "ClusterRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "restamp.metadata" $role | nindent 2 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "restamp.fullname" . | quote }}]
    verbs: [get, patch]
---
{{ include "restamp.binding" $role }}
{{- end }}
