{{/*
How the API server calls restamp. Every entry shares it, so that the admission check
fails whenever admission would. Takes the root context as "root", the "path", and any "sideEffects".
*/}}
{{- define "restamp.webhook.call" -}}
admissionReviewVersions: [v1]
failurePolicy: Ignore
sideEffects: {{ .sideEffects | default "None" }}
timeoutSeconds: {{ .root.Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: {{ include "restamp.fullname" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
    port: {{ .root.Values.service.port }}
    path: {{ .path }}
  {{- /* Otherwise the field is cert-manager's or restamp's; even an empty one would conflict on upgrade. */}}
  {{- with .root.Values.tls.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
{{- end -}}

{{/*
An entry that sends workloads. Takes the root context as "root", the "name", whether it covers
the kinds of "apps", the custom "kinds", and requirements on "namespaces" and "workloads" that
narrow the scope.
*/}}
{{- define "restamp.webhook.entry" -}}
{{- $scope := include "restamp.scope" .root | fromJson }}
{{- $namespaces := include "restamp.webhook.namespaces" . | fromJsonArray -}}
- name: {{ .name }}.restamp.io
  {{- include "restamp.webhook.call" (dict "root" .root "path" "/mutate") | nindent 2 }}
  reinvocationPolicy: IfNeeded
  rules:
    {{- if .apps }}
    - apiGroups: [apps]
      apiVersions: [v1]
      resources: [deployments, statefulsets, daemonsets]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    {{- end }}
    {{- range .kinds }}
    - apiGroups: [{{ quote .group }}]
      apiVersions: ["*"]
      resources: [{{ quote .resource }}]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    {{- end }}
  namespaceSelector:
    matchExpressions:
      {{- toYaml $namespaces | nindent 6 }}
  objectSelector:
    matchExpressions:
      {{- concat .workloads $scope.workloadSelector | toYaml | nindent 6 }}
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
