# A selector is either a string, as for `kubectl get -l`, or a map with
# matchLabels and matchExpressions.

# How workloads opt in, besides the label restamp.io/enabled, which always works:
# annotation, namespace, reloader and wave.
optIn: [label]

# Let workloads pin their config to the revision, with restamp.io/pin.
pinning:
  # For ConfigMaps. It adds a webhook for pods, and the right to create ConfigMaps.
  enabled: false
  # For Secrets too. It adds the right to create Secrets.
  secrets: false

# Follow the SecretProviderClasses of the Secrets Store CSI driver. It adds the
# rights to read the driver's two kinds, and to list pods.
csi:
  enabled: false

jobs:
  # Run a Job for each change, for the Jobs and CronJobs with restamp.io/on-change: run.
  # It adds the rights to create and delete Jobs.
  enabled: false
  # Do so for those with Reloader's annotations too. It needs reloader in optIn.
  reloader: false

# Evict the pods of OnDelete workloads that have restamp.io/strategy: evict. It adds
# the rights to list and evict pods.
eviction:
  enabled: false

# Have apps take new files with no restart, with restamp.io/reload.
reload:
  # It adds the rights to annotate pods, and to forward to their ports.
  enabled: false
  # Let a reload be a command. It adds the right to exec in pods.
  exec: false
  # The longest that a kubelet leaves a volume's files as they are: one and a half times its syncFrequency.
  syncPeriod: 90s

# Let a rollout wait for another workload's, with restamp.io/after.
ordering:
  enabled: false

# Roll Argo Rollouts too.
argoRollouts:
  enabled: false
# More kinds that have a pod template. Their CRDs may be installed later.
#   - group: apps.kruise.io
#     kind: CloneSet
#     resource: clonesets          # defaults to the kind's plural
#     templatePath: spec.template  # the default
customKinds: []

# Which ConfigMaps and Secrets trigger rollouts. "" watches all of them.
configSelector: restamp.io/watch

# Leave a kind of source out, along with the right to read it.
ignoreConfigMaps: false
ignoreSecrets: false

# Roll nothing when a source that was absent is created, or an optional one is deleted.
ignoreCreated: false
ignoreDeleted: false

# How long a workload's config must stay unchanged before it rolls. 0 rolls at once.
settle: 5s
# The pause after five rollouts of a workload in quick succession. 0 turns it off.
minInterval: 30s
# How many rollouts may be in flight. 0 is any number.
maxRollouts: 50
# How long a rollout may make no progress before other namespaces stop waiting for its slot.
stuckAfter: 5m
# Report the rollouts that would start, and start none.
dryRun: false

notifications:
  # A Secret in the release's namespace that holds the address to post to. "" is off.
  secretName: ""
  secretKey: url
  # json, slack or teams.
  format: json
  events: [waiting, started, completed, failed, halted]
  # A private CA's certificates as PEM, trusted in addition to the public roots.
  # Changing it replaces restamp's pods.
  caBundle: ""

# Work in these namespaces only, with a Role in each in place of the ClusterRole.
# When empty, kube-system and the release's namespace are left out.
namespaces: []
# With `namespaces`: further ones whose ConfigMaps and Secrets restamp may read,
# for restamp.io/include. Nothing is rolled there.
dependencyNamespaces: []
# Namespaces to leave out.
excludeNamespaces: []
# Work only in namespaces that match. Cannot be combined with `namespaces`.
namespaceSelector:
# Of the workloads that opt in, handle only those that match.
workloadSelector:

# debug, info, warn or error.
logLevel: info
# json or text.
logFormat: json

# More flags for `restamp run`. They come last, and so override the chart's.
extraArgs: []
# Entries for the container's env.
extraEnv: []

# Every replica admits; the one that holds the lease rolls.
replicaCount: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
# A constraint without a labelSelector counts this release's pods.
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
# The Deployment's strategy. With hostNetwork it defaults to no surge.
strategy: {}

image:
  # No image is published: point this at one that you built.
  repository: restamp
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:...; used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The request covers 1,000 workloads, and the limit 10,000 with room to spare: see
# docs/performance.md. GOMEMLIMIT follows the limit.
resources:
  requests:
    # On a busy node this is the webhook's share, and every write to a workload waits for it.
    cpu: 100m
    memory: 48Mi
  limits:
    memory: 192Mi

# The timing of the probes. A replica on a saturated node answers slowly, and a restart would only add load.
livenessProbe:
  periodSeconds: 20
  timeoutSeconds: 15
  failureThreshold: 9
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 10
  failureThreshold: 6

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# These two meet the restricted Pod Security Standard. They fix no user: the image
# has one, and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  create: true
  # Defaults to <name>.
  name: ""
  annotations: {}
rbac:
  create: true

# For a control plane that cannot reach pod addresses, such as EKS with a custom CNI.
hostNetwork: false
# With hostNetwork it defaults to ClusterFirstWithHostNet.
dnsPolicy: ""

networkPolicy:
  enabled: false
  # Peers that may call the webhook; empty admits all. On AKS and GKE the API server
  # calls from konnectivity pods, not from its own address.
  webhookFrom: []
  # Peers that may scrape; empty admits all.
  metricsFrom: []
  # restamp calls only the API server, and the address for notifications, which also needs DNS.
  egress:
    - ports:
        - port: 443
        - port: 6443

webhook:
  # The port that the pod listens on.
  port: 9443
  # How long the API server waits before it admits a workload unstamped.
  timeoutSeconds: 5
  # The secret in the webhook's path, as from `openssl rand -hex 32`. Set it if you use
  # `namespaces` and render the chart without a cluster, as Argo CD does: see docs/security.md.
  token: ""

health:
  port: 8081

pprof:
  # Served on the pod's loopback address, for kubectl port-forward.
  enabled: false
  port: 6060

metrics:
  port: 8080
  # These two need the Prometheus Operator's CRDs. `labels` is for its selectors.
  serviceMonitor:
    enabled: false
    labels: {}
    # Defaults to Prometheus's own.
    interval: ""
  prometheusRule:
    enabled: false
    labels: {}
    # Names of alerts to leave out.
    disabled: []
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
    # Defaults to the release's.
    namespace: ""

service:
  # The port that the API server calls.
  port: 443
  # The host name of a restamp that runs outside the cluster. It makes the Service
  # an ExternalName, which maps no ports: that restamp must listen on service.port.
  externalName: ""

tls:
  # cert-manager: it issues the serving certificate and fills in the CA bundle.
  # self-managed: restamp does both.
  # secret: you supply both.
  mode: cert-manager
  # For mode cert-manager: your own issuer in place of the chart's CA, such as
  # {kind: ClusterIssuer, name: internal}. The kind defaults to Issuer.
  issuerRef: {}
  # For mode secret: a Secret in the release's namespace with tls.crt and tls.key,
  # valid for <name>.<namespace>.svc. Defaults to <name>-tls.
  secretName: ""
  # The CA's certificate as PEM: for mode secret, or for an issuer that writes no ca.crt.
  caBundle: ""
  # A CA's certificate as PEM. With it, a client certificate from that CA takes the place
  # of the webhook's token, so the API server must be given one: see docs/security.md.
  clientCA: ""

# Replaces <name>, which is otherwise made from the release's name.
fullnameOverride: ""
