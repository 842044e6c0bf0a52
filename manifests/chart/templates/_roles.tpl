{{/*
The roles that restamp needs, as a YAML list. rbac.yaml grants them, and the Deployment's annotation
lists them for restamp doctor. Each has its "rules", and is a Role in each of its "namespaces", or a
ClusterRole if it has none. The one that is "inScope" is needed only where restamp rolls workloads.

A rule with "flags" is needed only if restamp runs with one of those, and the verbs of the rule with
"everyKind" are needed for each kind of workload. So doctor also knows what a flag in extraArgs needs.
restamp still works without a rule that is "optional", unless another rule asks for the same right.
*/}}
{{- define "restamp.roles" -}}
{{- $listed := (include "restamp.scope" . | fromJson).namespaces -}}
- inScope: true
  namespaces: {{ toJson $listed }}
  rules:
    {{- include "restamp.rules.scope" . | nindent 4 }}
- suffix: state
  namespaces: [{{ quote .Release.Namespace }}]
  rules:
    {{- include "restamp.rules.state" . | nindent 4 }}

{{- /* To fill in the token and the CA bundle of restamp's own webhook configuration. */}}
{{- if or (eq .Values.tls.mode "self-managed") (eq (include "restamp.token.writer" .) "restamp") }}
- suffix: webhook
  rules:
    - apiGroups: [admissionregistration.k8s.io]
      resources: [mutatingwebhookconfigurations]
      resourceNames: [{{ include "restamp.fullname" . | quote }}]
      verbs: [get, patch]
{{- end }}

{{- /* To find enrolled namespaces, which no Role can grant. */}}
{{- if and $listed (include "restamp.optIn" . | fromJsonArray | has "namespace") }}
- suffix: namespaces
  rules:
    - apiGroups: [""]
      resources: [namespaces]
      verbs: [list, watch]
{{- end }}

{{- /* To read sources outside the listed namespaces. With no list, the ClusterRole has that right. */}}
{{- $outside := list }}
{{- range include "restamp.scope.names" (dict "name" "dependencyNamespaces" "names" .Values.dependencyNamespaces) | fromJsonArray }}
  {{- if and $listed (not (has . $listed)) }}{{ $outside = append $outside . }}{{ end }}
{{- end }}
{{- if and $outside (include "restamp.sources" .) }}
- suffix: dependencies
  namespaces: {{ toJson $outside }}
  rules:
    - apiGroups: [""]
      resources: [{{ include "restamp.sources" . }}]
      verbs: [get, list, watch]
{{- end }}
{{- end -}}

{{/* The rights over users' objects. */}}
{{- define "restamp.rules.scope" -}}
{{- $scope := include "restamp.scope" . | fromJson }}
{{- $followsNamespaces := or $scope.namespaceSelector (and (not $scope.namespaces) (include "restamp.optIn" . | fromJsonArray | has "namespace")) -}}
- everyKind: true
  apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets]
  verbs: [list, watch, patch]
# For the record, where another webhook would change the pod template on any other write.
- optional: true
  apiGroups: [apps]
  resources: [deployments/status, statefulsets/status, daemonsets/status]
  verbs: [patch]
# To tell an undo from other writes, and the pods of one revision from another's.
- apiGroups: [apps]
  resources: [replicasets, controllerrevisions]
  verbs: [list]
{{- range include "restamp.otherKinds" . | fromJsonArray }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ quote .resource }}]
  verbs: [list, watch, patch]
{{- end }}
{{- with include "restamp.sources" . }}
- apiGroups: [""]
  resources: [{{ . }}]
  verbs: [get, list, watch]
{{- end }}
# To judge which content pods have, and to replace those of a starting release.
- optional: true
  apiGroups: [""]
  resources: [pods]
  verbs: [list]
- optional: true
  apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]

- flags: [csi]
  apiGroups: [secrets-store.csi.x-k8s.io]
  resources: [secretproviderclasses, secretproviderclasspodstatuses]
  verbs: [get, list, watch]
- flags: [csi, evict, pin, reload]
  apiGroups: [""]
  resources: [pods]
  verbs: [list]
# Pinning evicts a StatefulSet's failed pods.
- flags: [evict, pin]
  apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]

# An annotation makes the kubelet refresh a pod's files. The call then goes through the API server.
- flags: [reload]
  apiGroups: [""]
  resources: [pods]
  verbs: [patch]
- flags: [reload]
  apiGroups: [""]
  resources: [pods/portforward]
  verbs: [create]
- flags: [reload-exec]
  apiGroups: [""]
  resources: [pods/exec]
  verbs: [create]

# Deleting is for concurrencyPolicy: Replace, and for restamp's earlier copy of a Job.
- flags: [jobs]
  apiGroups: [batch]
  resources: [jobs]
  verbs: [get, create, delete]
# The status lists a CronJob's running Jobs.
- flags: [jobs]
  apiGroups: [batch]
  resources: [cronjobs/status]
  verbs: [patch]

# For the copies, the revisions that own them and their workloads, and the pods that miss them.
- flags: [pin=configmaps]
  apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- flags: [pin=secrets]
  apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- flags: [pin]
  apiGroups: [apps]
  resources: [replicasets, controllerrevisions, deployments, statefulsets, daemonsets]
  verbs: [get]
{{- range include "restamp.customKinds" . | fromJsonArray }}
{{- if and (eq .group "argoproj.io") (eq .kind "Rollout") }}
- flags: [pin]
  apiGroups: [argoproj.io]
  resources: [rollouts, experiments]
  verbs: [get]
{{- end }}
{{- end }}
- flags: [pin]
  apiGroups: [""]
  resources: [pods]
  verbs: [watch]

- apiGroups: [""]
  resources: [events]
  verbs: [create]
# For holds and windows. In a Role, get covers the Role's own namespace.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get{{ if $followsNamespaces }}, list, watch{{ end }}]
{{- end -}}

{{/* The rights over restamp's own key, token, certificate and lease. RBAC cannot limit create to a name. */}}
{{- define "restamp.rules.state" -}}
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
{{- end -}}
