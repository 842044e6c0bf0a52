# A pod that someone started by hand. No workload owns it, so nothing rolls it.
apiVersion: v1
kind: Pod
metadata:
  name: report
spec:
  containers:
    - name: report
      image: example.com/report:1.0
      envFrom:
        - secretRef: {name: db}
