{{- $name := include "restamp.fullname" . }}
{{- $modes := include "restamp.optIn" . | fromJsonArray }}
{{- $kinds := include "restamp.otherKinds" . | fromJsonArray }}
{{- /* Only whether the label exists: restamp reads the value, and warns if it cannot. */}}
{{- $labelled := list (dict "key" "restamp.io/enabled" "operator" "Exists") }}
{{- $unlabelled := list (dict "key" "restamp.io/enabled" "operator" "DoesNotExist") }}
{{- $templatePaths := list "spec.template" }}
{{- range $kinds }}{{ $templatePaths = append $templatePaths .templatePath | uniq }}{{ end }}
{{- $path := "" }}
{{- if eq (include "restamp.token.writer" .) "chart" }}
{{- $token := include "restamp.token" . }}
{{- $path = print "/" $token -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "restamp.metadata" (dict "root" . "name" (include "restamp.token.secretName" .)) | nindent 2 }}
data:
  token: {{ b64enc $token }}
---
{{ end -}}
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
  {{- include "restamp.webhook.entry" (dict "root" . "name" "labels" "path" $path "apps" true "kinds" $kinds "namespaces" list "workloads" $labelled) | nindent 2 }}
  {{- /* Each further entry takes only what those before it leave. */}}
  {{- $otherNamespaces := list }}
  {{- if has "namespace" $modes }}
    {{- $otherNamespaces = $unlabelled }}
    {{- include "restamp.webhook.entry" (dict "root" . "name" "namespaces" "path" $path "apps" true "kinds" $kinds "namespaces" $labelled "workloads" $unlabelled) | nindent 2 }}
  {{- end }}
  {{- if without $modes "namespace" }}
    {{- /* A condition holds for a whole entry, so each path to a pod template has its own. */}}
    {{- range $i, $templatePath := $templatePaths }}
      {{- $here := list }}
      {{- range $kinds }}{{ if eq .templatePath $templatePath }}{{ $here = append $here . }}{{ end }}{{ end }}
      {{- $entry := ternary "annotations" (print "annotations-" $i) (eq $i 0) }}
      {{- include "restamp.webhook.entry" (dict "root" $ "name" $entry "path" $path "apps" (eq $i 0) "kinds" $here "namespaces" $otherNamespaces "workloads" $unlabelled) | nindent 2 }}
    matchConditions:
      - name: may-have-opted-in
        expression: |-
          {{- include "restamp.optIn.condition" (dict "modes" $modes "templatePath" $templatePath) | nindent 10 }}
    {{- end }}
  {{- end }}
  {{- if include "restamp.pinning" . | fromJsonArray }}
  - name: pods.restamp.io
    {{- include "restamp.webhook.call" (dict "root" . "path" $path "sideEffects" "NoneOnDryRun") | nindent 4 }}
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
    {{- include "restamp.webhook.call" (dict "root" . "path" $path) | nindent 4 }}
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
  {{- /*
  Further calls, for a write that would restart its pods because the first call has failed. They come last, and need no token.
  They also carry an upgrade from a release that knows no token, whose replicas answer only on this path.
  The first has the name of that release's entry, and so keeps its caBundle, which a new entry gets only some seconds later.
  The second follows if one of those replicas closes its connection under the first.
  */}}
  {{- $optedIn := ternary $labelled list (empty $modes) }}
  {{- /* The API server fails a write after 34 seconds, so all three calls together must give up sooner. */}}
  {{- $timeout := min .Values.webhook.timeoutSeconds (div (sub 32 .Values.webhook.timeoutSeconds) 2) }}
  {{- range list "workloads" "workloads-again" }}
  {{- include "restamp.webhook.entry" (dict "root" $ "name" . "path" "/mutate" "timeout" $timeout "updatesOnly" true "apps" true "kinds" $kinds "namespaces" list "workloads" $optedIn) | nindent 2 }}
    matchConditions:
      - name: lost-its-hash
        expression: |-
          {{- include "restamp.webhook.lostHash" $templatePaths | nindent 10 }}
      {{- /* A call that lets the hash go, for an undo, leaves a new record. */}}
      - name: has-no-new-record
        expression: |-
          oldObject.metadata.?annotations[?'restamp.io/sources'].hasValue() &&
          (!object.metadata.?annotations[?'restamp.io/sources'].hasValue() ||
          object.metadata.annotations['restamp.io/sources'] == oldObject.metadata.annotations['restamp.io/sources'])
  {{- end }}
