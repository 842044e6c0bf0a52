apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# The guest has no systemd, DNS or use for iptables.
cgroupDriver: cgroupfs
resolvConf: ""
makeIPTablesUtilChains: false
# The API server has no certificate to show the kubelet, and nobody else can reach it.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# An image that is removed could not be pulled again.
imageGCHighThresholdPercent: 100
