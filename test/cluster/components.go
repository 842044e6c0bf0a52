package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

const (
	etcdDataDir    = "etcd"
	kwokStagesFile = "kwok.yaml"
	nodeName       = "kwok"

	// Nothing answers on a cluster IP here, and a usual range may belong to a
	// network that the machine is on. Linux refuses TCP to a multicast address
	// without sending a packet, so a webhook in someone's manifest leads nowhere.
	serviceRange = "239.192.0.0/16"
)

//go:embed kwok.yaml
var kwokStages []byte

func (c *Cluster) boot(ctx context.Context, opts Options) error {
	fmt.Fprintln(opts.Log, "Starting etcd and kube-apiserver in", c.Dir)
	if err := c.startAPI(ctx, opts); err != nil || opts.Bare {
		return err
	}
	fmt.Fprintln(opts.Log, "Starting kube-controller-manager and kube-scheduler")
	if err := c.startControllers(ctx); err != nil || !opts.simulatesNode() {
		return err
	}
	return c.startKwok(ctx)
}

func (c *Cluster) startAPI(ctx context.Context, opts Options) error {
	var err error
	if c.ports, err = loopback.ReserveN(3); err != nil {
		return err
	}
	apiPort, extraArgs := c.ports[0].Number, opts.APIServerArgs
	if opts.RealNode != nil {
		apiPort, extraArgs = servicePort, append(opts.RealNode.apiServerArgs(), extraArgs...)
	} else {
		extraArgs = append([]string{"--authorization-mode=RBAC"}, extraArgs...)
	}
	etcd, etcdPeer := "http://"+c.ports[1].Addr(), "http://"+c.ports[2].Addr()
	c.EtcdURL = etcd
	if err := c.createCredentials("https://"+net.JoinHostPort(loopback.Host, strconv.Itoa(apiPort)), opts.RealNode); err != nil {
		return err
	}
	if err := os.WriteFile(c.path(auditPolicyFile), auditPolicy, 0o600); err != nil {
		return err
	}

	if err := c.launch(toolbox.Etcd,
		"--data-dir="+c.path(etcdDataDir),
		"--listen-client-urls="+etcd,
		"--advertise-client-urls="+etcd,
		"--listen-peer-urls="+etcdPeer,
		"--initial-advertise-peer-urls="+etcdPeer,
		"--initial-cluster=default="+etcdPeer,
		"--unsafe-no-fsync",
		"--quota-backend-bytes=8589934592",
		// A lone member still waits out an election before it serves.
		"--heartbeat-interval=20",
		"--election-timeout=100",
		"--log-level=warn",
	); err != nil {
		return err
	}
	if err := c.launch(toolbox.APIServer, append([]string{
		"--etcd-servers=" + etcd,
		"--bind-address=" + loopback.Host,
		"--secure-port=" + strconv.Itoa(apiPort),
		"--advertise-address=" + loopback.Host,
		"--endpoint-reconciler-type=none", // endpoints may not be on loopback
		"--service-cluster-ip-range=" + serviceRange,
		"--tls-cert-file=" + c.path(servingCertFile),
		"--tls-private-key-file=" + c.path(servingKeyFile),
		"--token-auth-file=" + c.path(tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(signingKeyFile),
		"--service-account-signing-key-file=" + c.path(signingKeyFile),
		"--allow-privileged",
		// Parallel tests share a client, whose watches fill the default of 100. At
		// the limit, the API server now and then resets a valid request.
		"--http2-max-streams-per-connection=4000",
		// Only the node lifecycle controller, which is off, would lift the taint.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--audit-policy-file=" + c.path(auditPolicyFile),
		"--audit-log-path=" + c.path(auditLogFile),
		"--audit-log-maxsize=1000000", // megabytes: never rotate under the reader
	}, extraArgs...)...); err != nil {
		return err
	}
	return process.Await(ctx, c.apiReady, c.daemons...)
}

func (c *Cluster) apiReady(ctx context.Context) error {
	if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return err
	}
	_, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	return err
}

func (c *Cluster) startControllers(ctx context.Context) error {
	shared := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=5000", "--kube-api-burst=10000"}
	if err := errors.Join(
		c.launch(toolbox.ControllerManager, append([]string{
			"--root-ca-file=" + c.path(caFile),
			"--service-account-private-key-file=" + c.path(signingKeyFile),
			// Without it the node needs no heartbeat, so a busy or suspended
			// machine evicts no pod.
			"--controllers=*,-node-lifecycle-controller",
			// The default is under /usr, and is created if it is missing.
			"--flex-volume-plugin-dir=" + c.path("flexvolume"),
		}, shared...)...),
		c.launch(toolbox.Scheduler, shared...),
	); err != nil {
		return err
	}
	return process.Await(ctx, c.controllersReady, c.daemons...)
}

func (c *Cluster) controllersReady(ctx context.Context) error {
	// No pod is admitted to a namespace before its ServiceAccount exists.
	_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}

func (c *Cluster) startKwok(ctx context.Context) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name:   nodeName,
		Labels: map[string]string{corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux"},
	}}
	if _, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := os.WriteFile(c.path(kwokStagesFile), kwokStages, 0o600); err != nil {
		return err
	}
	if err := c.launch(toolbox.Kwok, "--kubeconfig="+c.Kubeconfig, "--config="+c.path(kwokStagesFile), "--manage-all-nodes"); err != nil {
		return err
	}
	return process.Await(ctx, c.kwokReady, c.daemons...)
}

func (c *Cluster) kwokReady(ctx context.Context) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if node.Status.Phase != corev1.NodeRunning {
		return errors.New("kwok has not taken up the node")
	}
	return nil
}

func (c *Cluster) launch(tool toolbox.Tool, args ...string) error {
	daemon, err := process.Start(process.Spec{
		Path:    c.tools[tool],
		Args:    args,
		Env:     append([]string{"HOME=" + c.path(homeDir)}, c.env...),
		LogFile: c.path(string(tool) + ".log"),
	})
	if err != nil {
		return fmt.Errorf("starting %s: %w", tool, err)
	}
	c.daemons = append(c.daemons, daemon)
	return nil
}
