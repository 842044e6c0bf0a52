{{- if .Values.rbac.create }}
{{- $flags := include "restamp.features" . | fromJsonArray }}
{{- range include "restamp.pinning" . | fromJsonArray }}{{ $flags = concat $flags (list "pin" (print "pin=" .)) }}{{ end }}
{{- range $role := include "restamp.roles" . | fromYamlArray }}
{{- range $namespace := $role.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := include "restamp.metadata" (dict "root" $ "suffix" $role.suffix "namespace" $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- $metadata | nindent 2 }}
rules:
  {{- $granted := list }}
  {{- range $role.rules }}
  {{- $needed := empty .flags }}
  {{- range .flags }}{{ $needed = or $needed (has . $flags) }}{{ end }}
  {{- $rule := omit . "flags" "optional" }}
  {{- if and $needed (not (has $rule $granted)) }}
  {{- $granted = append $granted $rule }}
  - apiGroups: {{ toJson .apiGroups | replace "," ", " }}
    resources: {{ toJson .resources | replace "," ", " }}
    {{- with .resourceNames }}
    resourceNames: {{ toJson . }}
    {{- end }}
    verbs: {{ toJson .verbs | replace "," ", " }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ ($metadata | fromYaml).name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "restamp.serviceAccountName" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
