# A kind without a schema or a controller. Each test puts a group of its own in place of GROUP.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: swarms.GROUP
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Swarm, plural: swarms}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v2
      served: false
      storage: false
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
