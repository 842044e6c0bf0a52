{{- /* Rights over users' objects: a Role in each listed namespace, or else one ClusterRole. */}}
{{- if .Values.rbac.create }}
{{- $scope := include "restamp.scope" . | fromJson }}
{{- $followsNamespaces := or $scope.namespaceSelector (and (not $scope.namespaces) (include "restamp.optIn" . | fromJsonArray | has "namespace")) }}
{{- range $namespace := $scope.namespaces | default (list "") }}
{{- $role := dict "root" $ "namespace" $namespace "kind" (ternary "ClusterRole" "Role" (empty $namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
metadata:
  {{- include "restamp.metadata" $role | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list, watch, patch]
  {{- range include "restamp.customKinds" $ | fromJsonArray }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ quote .resource }}]
    verbs: [list, watch, patch]
  {{- end }}
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
  {{- with include "restamp.pinning" $ | fromJsonArray }}
  {{- /* For the copies, the revisions that own them and their workloads, the pods that miss them, and a StatefulSet's rollback. */}}
  - apiGroups: [""]
    resources: [{{ join ", " . }}, pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions, deployments, statefulsets, daemonsets]
    verbs: [get]
  {{- range include "restamp.customKinds" $ | fromJsonArray }}
  {{- if and (eq .group "argoproj.io") (eq .kind "Rollout") }}
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get]
  {{- end }}
  {{- end }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- /* For holds and windows. In a Role, get covers the Role's own namespace. */}}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get{{ if $followsNamespaces }}, list, watch{{ end }}]
---
{{ include "restamp.binding" $role }}
{{- end }}
{{- end }}
