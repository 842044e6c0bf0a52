{{- /* Rights over restamp's own key, token, certificate and lease. RBAC cannot limit create to a name. */}}
{{- if .Values.rbac.create }}
{{- $role := dict "root" . "suffix" "state" "kind" "Role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "restamp.metadata" $role | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ .Release.Namespace | quote }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [restamp-key]
    verbs: [get]
  {{- with include "restamp.token.secretName" . }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ . }}]
    verbs: [get]
  {{- end }}
  {{- if eq .Values.tls.mode "self-managed" }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "restamp.fullname" . }}-certs]
    verbs: [get, update]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "restamp.fullname" . | quote }}]
    verbs: [get, update, patch]
---
{{ include "restamp.binding" $role }}
{{- end }}
