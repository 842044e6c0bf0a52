{{- $name := include "restamp.fullname" . }}
{{- $modes := include "restamp.optIn" . | fromJsonArray }}
{{- $kinds := include "restamp.otherKinds" . | fromJsonArray }}
{{- /* Only whether the label exists: restamp reads the value, and warns if it cannot. */}}
{{- $labelled := list (dict "key" "restamp.io/enabled" "operator" "Exists") }}
{{- $unlabelled := list (dict "key" "restamp.io/enabled" "operator" "DoesNotExist") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "restamp.metadata" (dict "root" . "namespace" "") | nindent 2 }}
  annotations:
    {{- /* Otherwise AKS edits namespaceSelector, which then drifts from the chart. */}}
    admissions.enforcer/disabled: "true"
    {{- if and (eq .Values.tls.mode "cert-manager") (not .Values.tls.caBundle) }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
    {{- end }}
webhooks:
  {{- include "restamp.webhook.entry" (dict "root" . "name" "workloads" "apps" true "kinds" $kinds "namespaces" list "workloads" $labelled) | nindent 2 }}
  {{- /* Each further entry takes only what those before it leave. */}}
  {{- $otherNamespaces := list }}
  {{- if has "namespace" $modes }}
    {{- $otherNamespaces = $unlabelled }}
    {{- include "restamp.webhook.entry" (dict "root" . "name" "namespaces" "apps" true "kinds" $kinds "namespaces" $labelled "workloads" $unlabelled) | nindent 2 }}
  {{- end }}
  {{- if without $modes "namespace" }}
    {{- /* A condition holds for a whole entry, so each path to a pod template has its own. */}}
    {{- $paths := list "spec.template" }}
    {{- range $kinds }}{{ $paths = append $paths .templatePath }}{{ end }}
    {{- range $i, $path := uniq $paths }}
      {{- $here := list }}
      {{- range $kinds }}{{ if eq .templatePath $path }}{{ $here = append $here . }}{{ end }}{{ end }}
      {{- $entry := ternary "annotations" (print "annotations-" $i) (eq $i 0) }}
      {{- include "restamp.webhook.entry" (dict "root" $ "name" $entry "apps" (eq $i 0) "kinds" $here "namespaces" $otherNamespaces "workloads" $unlabelled) | nindent 2 }}
    matchConditions:
      - name: may-have-opted-in
        expression: |-
          {{- include "restamp.optIn.condition" (dict "modes" $modes "templatePath" $path) | nindent 10 }}
    {{- end }}
  {{- end }}
  {{- if include "restamp.pinning" . | fromJsonArray }}
  - name: pods.restamp.io
    {{- include "restamp.webhook.call" (dict "root" . "path" "/pin" "sideEffects" "NoneOnDryRun") | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        {{- include "restamp.webhook.namespaces" (dict "root" . "namespaces" list) | fromJsonArray | toYaml | nindent 8 }}
    matchConditions:
      - name: is-pinned
        expression: has(object.metadata.annotations) && 'restamp.io/pins' in object.metadata.annotations
  {{- end }}
  {{- /* Ignore hides a broken webhook, so restamp sends itself a dry run. Only that has the label. */}}
  - name: check.restamp.io
    {{- include "restamp.webhook.call" (dict "root" . "path" "/check") | nindent 4 }}
    rules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote .Release.Namespace }}
    objectSelector:
      matchLabels:
        restamp.io/check: {{ quote $name }}
