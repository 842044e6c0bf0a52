{{- include "restamp.ports.check" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "restamp.metadata" (dict "root" .) | nindent 2 }}
  annotations:
    {{- /* For restamp doctor, whether or not the chart creates the roles. */}}
    chart.restamp.io/roles: |-
      {{- include "restamp.roles" . | fromYamlArray | toJson | nindent 6 }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- with include "restamp.strategy" . }}
  strategy:
    {{- . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "restamp.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "restamp.labels" . | nindent 8 }}
        {{- with include "restamp.podLabels" . }}{{ . | nindent 8 }}{{ end }}
      {{- with include "restamp.podAnnotations" . }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "restamp.serviceAccountName" . | quote }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.dnsPolicy | default (ternary "ClusterFirstWithHostNet" "" .Values.hostNetwork) }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- include "restamp.textMap" . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- include "restamp.spread" . | nindent 8 }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: restamp
          image: {{ include "restamp.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "restamp.args" . | nindent 12 }}
          {{- with include "restamp.env" . }}
          env:
            {{- . | nindent 12 }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.webhook.port }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            - name: health
              containerPort: {{ .Values.health.port }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            {{- range $field, $number := .Values.livenessProbe }}
            {{ $field }}: {{ int $number }}
            {{- end }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            {{- range $field, $number := .Values.readinessProbe }}
            {{ $field }}: {{ int $number }}
            {{- end }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- $tls := include "restamp.tlsSecretName" . }}
      {{- $notifications := .Values.notifications.secretName }}
      {{- if or $tls $notifications .Values.tls.clientCA .Values.notifications.caBundle }}
          volumeMounts:
            {{- if $tls }}
            - name: tls
              mountPath: /etc/restamp/tls
              readOnly: true
            {{- end }}
            {{- if .Values.tls.clientCA }}
            - name: client-ca
              mountPath: /etc/restamp/client-ca
              readOnly: true
            {{- end }}
            {{- if .Values.notifications.caBundle }}
            - name: notifications-ca
              mountPath: /etc/restamp/notifications-ca
              readOnly: true
            {{- end }}
            {{- if $notifications }}
            - name: notifications
              mountPath: /etc/restamp/notifications
              readOnly: true
            {{- end }}
      volumes:
        {{- if $tls }}
        - name: tls
          secret:
            secretName: {{ quote $tls }}
        {{- end }}
        {{- if .Values.tls.clientCA }}
        - name: client-ca
          configMap:
            name: {{ include "restamp.fullname" . }}-client-ca
        {{- end }}
        {{- if .Values.notifications.caBundle }}
        - name: notifications-ca
          configMap:
            name: {{ include "restamp.fullname" . }}-notifications-ca
        {{- end }}
        {{- if $notifications }}
        - name: notifications
          secret:
            secretName: {{ quote $notifications }}
            items:
              - key: {{ quote .Values.notifications.secretKey }}
                path: url
            {{- /* Rollouts must not wait for a chat's address. */}}
            optional: true
        {{- end }}
      {{- end }}
