{{- /* Rights over users' objects: a Role in each listed namespace, or else one ClusterRole. */}}
{{- if .Values.rbac.create }}
{{- $scope := include "restamp.scope" . | fromJson }}
{{- $followsNamespaces := or $scope.namespaceSelector (and (not $scope.namespaces) (include "restamp.optIn" . | fromJsonArray | has "namespace")) }}
{{- $features := include "restamp.features" . | fromJsonArray }}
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
  {{- /* To tell an undo from other writes. */}}
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions]
    verbs: [list]
  {{- range include "restamp.otherKinds" $ | fromJsonArray }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ quote .resource }}]
    verbs: [list, watch, patch]
  {{- end }}
  {{- with include "restamp.sources" $ }}
  - apiGroups: [""]
    resources: [{{ . }}]
    verbs: [get, list, watch]
  {{- end }}
  {{- if has "csi" $features }}
  - apiGroups: [secrets-store.csi.x-k8s.io]
    resources: [secretproviderclasses, secretproviderclasspodstatuses]
    verbs: [get, list, watch]
  {{- end }}
  {{- if or (has "csi" $features) (has "evict" $features) }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- end }}
  {{- if has "evict" $features }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  {{- if has "jobs" $features }}
  {{- /* Deleting is for concurrencyPolicy: Replace, and for restamp's earlier copy of a Job. The status lists a CronJob's running Jobs. */}}
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, delete]
  - apiGroups: [batch]
    resources: [cronjobs/status]
    verbs: [patch]
  {{- end }}
  {{- with include "restamp.pinning" $ | fromJsonArray }}
  {{- /* For the copies, the revisions that own them and their workloads, the pods that miss them, and a StatefulSet's failed pods. */}}
  - apiGroups: [""]
    resources: [{{ join ", " . }}, pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions, deployments, statefulsets, daemonsets]
    verbs: [get]
  {{- range include "restamp.customKinds" $ | fromJsonArray }}
  {{- if and (eq .group "argoproj.io") (eq .kind "Rollout") }}
  - apiGroups: [argoproj.io]
    resources: [rollouts, experiments]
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
