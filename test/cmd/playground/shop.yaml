# An app to try restamp on. It has not opted in: docs/runbooks.md starts with that.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: shop
data:
  LOG_LEVEL: info
  POOL_SIZE: "10"
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: shop
stringData:
  password: first
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 4
  progressDeadlineSeconds: 20
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.com/web:1
          envFrom:
            - configMapRef: {name: shared}
            - secretRef: {name: db}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue
  namespace: shop
  annotations:
    restamp.io/progress-deadline: 20s
spec:
  replicas: 3
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
    spec:
      containers:
        - name: queue
          image: example.com/queue:1
          envFrom:
            - configMapRef: {name: shared}
---
# This one stays out, so only restamp audit speaks of its pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: report
  namespace: shop
  labels:
    restamp.io/enabled: "false"
spec:
  selector:
    matchLabels: {app: report}
  template:
    metadata:
      labels: {app: report}
    spec:
      containers:
        - name: report
          image: example.com/report:1
          envFrom:
            - secretRef: {name: db}
