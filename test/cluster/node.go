package cluster

import (
	"crypto/rand"
	"net"
	"net/netip"
	"strconv"
)

// servicePort is that of the Service kubernetes.
const servicePort = 443

// A RealNode is one that the caller starts, in place of the simulated one. It has no kube-proxy,
// so the API server listens on the port of its Service. The cluster then needs a network namespace of its own.
type RealNode struct {
	Name string
	// Services is the range of cluster IPs. The node must lead its first address to loopback.
	Services netip.Prefix
}

// apiAddress is where the node and its pods find the API server.
func (n *RealNode) apiAddress() string { return n.Services.Addr().Next().String() }

// apiServerArgs follow the usual ones, and so override the range of Services.
func (n *RealNode) apiServerArgs() []string {
	return []string{
		"--service-cluster-ip-range=" + n.Services.String(),
		// It then calls a webhook's pod, and not its Service.
		"--enable-aggregator-routing",
		"--kubelet-preferred-address-types=InternalIP",
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
	}
}

// admitKubelet writes the kubelet's kubeconfig, and returns its line for the API server's file of tokens.
func (c *Cluster) admitKubelet(n *RealNode) (string, error) {
	token := rand.Text()
	server := "https://" + net.JoinHostPort(n.apiAddress(), strconv.Itoa(servicePort))
	c.KubeletKubeconfig = c.path("kubeconfig-kubelet")
	return token + ",system:node:" + n.Name + ",node,system:nodes\n", c.writeKubeconfig(c.KubeletKubeconfig, server, "", token)
}
