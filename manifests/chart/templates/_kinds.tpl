{{/* The custom kinds, as a JSON list in which each has a group, kind, resource and templatePath. */}}
{{- define "restamp.customKinds" -}}
  {{- $given := .Values.customKinds | default list -}}
  {{- if .Values.argoRollouts.enabled -}}
    {{- $given = prepend $given (dict "group" "argoproj.io" "kind" "Rollout") -}}
  {{- end -}}
  {{- $kinds := list -}}
  {{- $seen := list -}}
  {{- range $given -}}
    {{- $name := print .kind "." .group -}}
    {{- if has (lower $name) $seen -}}
      {{- fail (printf "customKinds: %s is switched on twice" $name) -}}
    {{- end -}}
    {{- $seen = append $seen (lower $name) -}}
    {{- $resource := .resource | default (include "restamp.plural" (lower .kind)) -}}
    {{- $path := .templatePath | default "spec.template" | trimPrefix "." -}}
    {{- $kinds = append $kinds (dict "group" .group "kind" .kind "resource" $resource "templatePath" $path) -}}
  {{- end -}}
  {{- toJson $kinds -}}
{{- end -}}

{{- define "restamp.plural" -}}
  {{- if regexMatch "(s|x|z|ch|sh)$" . }}{{ . }}es
  {{- else if regexMatch "[^aeiou]y$" . }}{{ trimSuffix "y" . }}ies
  {{- else }}{{ . }}s
  {{- end -}}
{{- end -}}

{{/* The kinds of workload besides those of the group apps, in the same form. */}}
{{- define "restamp.otherKinds" -}}
  {{- $kinds := include "restamp.customKinds" . | fromJsonArray -}}
  {{- if include "restamp.features" . | fromJsonArray | has "jobs" -}}
    {{- $kinds = append $kinds (dict "group" "batch" "kind" "Job" "resource" "jobs" "templatePath" "spec.template") -}}
    {{- $kinds = append $kinds (dict "group" "batch" "kind" "CronJob" "resource" "cronjobs" "templatePath" "spec.jobTemplate.spec.template") -}}
  {{- end -}}
  {{- toJson $kinds -}}
{{- end -}}
