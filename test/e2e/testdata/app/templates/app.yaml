apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {{ toJson .Values.sourceLabels }}
data:
  greeting: {{ quote .Values.greeting }}
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  labels: {{ toJson .Values.sourceLabels }}
data:
  password: {{ b64enc .Values.password | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {{ toJson .Values.optIn.labels }}
  annotations:
    {{- range $key, $value := .Values.optIn.annotations }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
    {{- with .Values.settle }}
    restamp.io/settle: {{ . }}
    {{- end }}
    {{- with .Values.pin }}
    restamp.io/pin: {{ quote . }}
    {{- end }}
    {{- with .Values.changeCause }}
    kubernetes.io/change-cause: {{ quote . }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      {{- with .Values.gate }}
      schedulingGates: [{name: {{ quote . }}}]
      {{- end }}
      containers:
        - name: app
          image: {{ printf "app:%v" .Values.tag | quote }}
          envFrom:
            - configMapRef:
                name: settings
            - secretRef:
                name: db
