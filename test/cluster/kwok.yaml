# What kwok does in place of a kubelet; simulation.go does the rest. Neither the node nor its pods get an
# address here, so `kubectl logs` and proxy have nothing to dial. A pod's
# patches carry its UID, so that a late one fails on a later pod of its name.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-joins
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: .status.phase, operator: NotIn, values: [Running]}
  next:
    statusTemplate: |
      phase: Running
      capacity: {cpu: 100k, memory: 1Pi, ephemeral-storage: 1Pi, pods: 1M}
      allocatable: {cpu: 100k, memory: 1Pi, ephemeral-storage: 1Pi, pods: 1M}
      conditions:
        - {type: Ready, status: "True", reason: Simulated, lastTransitionTime: {{ Now | Quote }} }
---
# Jobs and Helm hooks succeed.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-finishes
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: .spec.restartPolicy, operator: NotIn, values: [Always]}
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
  next:
    patches:
      - subresource: status
        template: |
          metadata: {uid: {{ Quote .metadata.uid }} }
          status:
            phase: Succeeded
            containerStatuses:
            {{ range .spec.containers }}
              - {name: {{ Quote .name }}, image: {{ Quote .image }}, ready: false, state: {terminated: {exitCode: 0, reason: Completed} } }
            {{ end }}
