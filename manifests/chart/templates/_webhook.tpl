{{/*
How the API server calls restamp. Every entry shares it, so that the admission check
fails whenever admission would. Takes the root context as "root", and any "path", "timeout" and "sideEffects".
*/}}
{{- define "restamp.webhook.call" -}}
admissionReviewVersions: [v1]
failurePolicy: Ignore
sideEffects: {{ .sideEffects | default "None" }}
timeoutSeconds: {{ .timeout | default .root.Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: {{ include "restamp.fullname" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
    port: {{ .root.Values.service.port }}
    {{- /* Otherwise restamp writes the field, with its token. */}}
    {{- with .path }}
    path: {{ quote . }}
    {{- end }}
  {{- /* Otherwise the field is cert-manager's or restamp's; even an empty one would conflict on upgrade. */}}
  {{- with .root.Values.tls.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
{{- end -}}

{{/*
An entry that sends workloads. Takes the root context as "root", the "name", the "path", any "timeout", whether it covers
the kinds of "apps", the custom "kinds", and requirements on "namespaces" and "workloads" that
narrow the scope. With "updatesOnly", it is called once for an update, and not for a create.
*/}}
{{- define "restamp.webhook.entry" -}}
{{- $scope := include "restamp.scope" .root | fromJson }}
{{- $namespaces := include "restamp.webhook.namespaces" . | fromJsonArray -}}
- name: {{ .name }}.restamp.io
  {{- include "restamp.webhook.call" (dict "root" .root "path" .path "timeout" .timeout) | nindent 2 }}
  {{- $operations := ternary "UPDATE" "CREATE, UPDATE" (hasKey . "updatesOnly") }}
  {{- if not .updatesOnly }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  rules:
    {{- if .apps }}
    - apiGroups: [apps]
      apiVersions: [v1]
      resources: [deployments, statefulsets, daemonsets]
      operations: [{{ $operations }}]
      scope: Namespaced
    {{- end }}
    {{- range .kinds }}
    - apiGroups: [{{ quote .group }}]
      apiVersions: ["*"]
      resources: [{{ quote .resource }}]
      operations: [{{ $operations }}]
      scope: Namespaced
    {{- end }}
  namespaceSelector:
    matchExpressions:
      {{- toYaml $namespaces | nindent 6 }}
  {{- with concat .workloads $scope.workloadSelector }}
  objectSelector:
    matchExpressions:
      {{- toYaml . | nindent 6 }}
  {{- end }}
{{- end -}}

{{/* The requirements on namespaces, as a JSON list. Takes the root context as "root", and more of them as "namespaces". */}}
{{- define "restamp.webhook.namespaces" -}}
  {{- $scope := include "restamp.scope" .root | fromJson -}}
  {{- $namespaces := concat $scope.namespaceSelector .namespaces | default list -}}
  {{- range $operator, $names := dict "In" $scope.namespaces "NotIn" $scope.excluded -}}
    {{- if $names -}}
      {{- $namespaces = append $namespaces (dict "key" "kubernetes.io/metadata.name" "operator" $operator "values" $names) -}}
    {{- end -}}
  {{- end -}}
  {{- toJson $namespaces -}}
{{- end -}}

{{/*
CEL for whether a write has dropped the hash. Takes the paths to pod templates.
*/}}
{{- define "restamp.webhook.lostHash" -}}
  {{- $tests := list -}}
  {{- range . -}}
    {{- $hash := "" -}}
    {{- range concat (splitList "." .) (list "metadata" "annotations" "restamp.io/hash") }}{{ $hash = printf "%s[?'%s']" $hash . }}{{ end -}}
    {{- $tests = append $tests (printf "oldObject%s.hasValue() &&\n!object%s.hasValue()" $hash $hash) -}}
  {{- end -}}
  {{- join " ||\n" $tests -}}
{{- end -}}
