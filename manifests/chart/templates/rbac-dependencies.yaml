{{- /* The right to read sources outside the listed namespaces. With no list, the ClusterRole has it. */}}
{{- if and .Values.rbac.create (include "restamp.sources" .) }}
{{- $listed := (include "restamp.scope" . | fromJson).namespaces }}
{{- range include "restamp.scope.names" (dict "name" "dependencyNamespaces" "names" .Values.dependencyNamespaces) | fromJsonArray }}
{{- if and $listed (not (has . $listed)) }}
{{- $role := dict "root" $ "suffix" "dependencies" "namespace" . "kind" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "restamp.metadata" $role | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [{{ include "restamp.sources" $ }}]
    verbs: [get, list, watch]
---
{{ include "restamp.binding" $role }}
{{- end }}
{{- end }}
{{- end }}
