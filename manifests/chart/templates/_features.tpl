{{/* The names of the flags that the values switch on, as a JSON list. An upgrade with --reuse-values may lack any of the values. */}}
{{- define "restamp.features" -}}
  {{- $v := .Values -}}
  {{- $jobs := $v.jobs | default dict -}}
  {{- $reload := $v.reload | default dict -}}
  {{- $csi := ($v.csi | default dict).enabled -}}
  {{- $pinned := include "restamp.pinning" . | fromJsonArray -}}
  {{- if and $jobs.reloader (not (and $jobs.enabled (include "restamp.optIn" . | fromJsonArray | has "reloader"))) -}}
    {{- fail "jobs.reloader has no effect without jobs.enabled, and reloader in optIn: set all three" -}}
  {{- else if and $reload.exec (not $reload.enabled) -}}
    {{- fail "reload.exec has no effect without reload.enabled: set both" -}}
  {{- else if and $v.ignoreConfigMaps $v.ignoreSecrets (not $csi) -}}
    {{- fail "ignoreConfigMaps and ignoreSecrets leave nothing to watch: unset one" -}}
  {{- else if or (and $v.ignoreConfigMaps (has "configmaps" $pinned)) (and $v.ignoreSecrets (has "secrets" $pinned)) -}}
    {{- fail "pinning needs to read the kind of source that ignoreConfigMaps or ignoreSecrets leaves out: unset one" -}}
  {{- end -}}
  {{- list
    (and $v.ignoreConfigMaps "ignore-configmaps") (and $v.ignoreSecrets "ignore-secrets")
    (and $v.ignoreCreated "ignore-created") (and $v.ignoreDeleted "ignore-deleted")
    (and $csi "csi") (and $jobs.enabled "jobs") (and $jobs.reloader "reloader-jobs")
    (and ($v.eviction | default dict).enabled "evict") (and ($v.ordering | default dict).enabled "order")
    (and $reload.enabled "reload") (and $reload.exec "reload-exec")
    | compact | toJson -}}
{{- end -}}

{{/* The resources of the sources that restamp may read, joined for a YAML list. */}}
{{- define "restamp.sources" -}}
  {{- list (and (not .Values.ignoreConfigMaps) "configmaps") (and (not .Values.ignoreSecrets) "secrets") | compact | join ", " -}}
{{- end -}}
