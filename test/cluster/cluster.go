// Package cluster runs a real Kubernetes control plane on loopback: etcd,
// kube-apiserver, kube-controller-manager and kube-scheduler, with kwok standing
// in for a node. It needs neither a container engine nor root. Pods become ready
// and workloads roll, but no container runs, unless the caller brings a [RealNode].
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

// startTimeout is generous because it only matters when something is wrong. It
// does not include getting the tools.
const startTimeout = 3 * time.Minute

// Options configure a cluster. The zero value gives a whole, silent one.
type Options struct {
	// Dir receives the data, credentials and logs, and is kept. If it is empty,
	// a temporary folder is used, which Stop removes.
	Dir string
	// Log receives progress. The components log to files in Dir.
	Log io.Writer
	// Bare starts only etcd and the API server.
	Bare bool
	// Simulation adjusts the simulated node.
	Simulation Simulation
	// RealNode, if set, takes the place of the simulated node.
	RealNode *RealNode
	// APIServerArgs follow the API server's own flags.
	APIServerArgs []string
	// Env, as KEY=value, is for every component.
	Env []string
}

func (o Options) simulatesNode() bool { return !o.Bare && o.RealNode == nil }

// A Cluster is a running control plane. Its methods may be called concurrently.
type Cluster struct {
	// Config is an administrator's, with no client-side rate limit.
	Config *rest.Config
	// Client uses Config.
	Client kubernetes.Interface
	// Kubeconfig is the path of a file with the same rights as Config.
	Kubeconfig string
	// KubeletKubeconfig is the path of a file for the kubelet of a real node.
	KubeletKubeconfig string
	// Dir holds the cluster's files.
	Dir string
	// EtcdURL is where the store answers, without credentials.
	EtcdURL string

	temporary  bool
	simulation Simulation
	env        []string
	tools      map[toolbox.Tool]string
	ports      loopback.Ports
	daemons    []*process.Daemon
	audit      auditLog
	stop       func() error
	// cancel ends the goroutines that run beside the daemons.
	cancel context.CancelFunc
}

// Start gets the tools, starts a cluster and returns when it is ready. The
// context bounds only that; the cluster runs until Stop, or until this process
// ends in any way.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Log == nil {
		opts.Log = io.Discard
	}
	tools, err := getTools(ctx, opts)
	if err != nil {
		return nil, err
	}
	c := &Cluster{tools: tools, temporary: opts.Dir == "", simulation: opts.Simulation, env: opts.Env}
	c.stop = sync.OnceValue(c.shutDown)
	if c.Dir, err = makeDir(opts.Dir); err != nil {
		return nil, err
	}
	c.audit.path = c.path(auditLogFile)

	running, stopRunning := context.WithCancel(context.WithoutCancel(ctx))
	c.cancel = stopRunning
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.boot(ctx, opts); err != nil {
		_ = c.Stop() // could only repeat err
		return nil, fmt.Errorf("starting the cluster: %w", err)
	}
	if opts.simulatesNode() {
		go c.simulateKubelet(running)
	}
	return c, nil
}

// Alive returns nil while every process of the cluster runs, and otherwise how
// they ended.
func (c *Cluster) Alive() error {
	var errs []error
	for _, d := range c.daemons {
		errs = append(errs, d.Alive())
	}
	return errors.Join(errs...)
}

// CrashAPIServer kills the API server. The function that it returns starts it
// again and waits until it is ready. Neither may run beside Alive or Stop.
func (c *Cluster) CrashAPIServer() (restart func(context.Context) error) {
	const apiServer = 1 // It is launched after etcd.
	c.daemons[apiServer].Kill()
	return func(ctx context.Context) error {
		daemon, err := c.daemons[apiServer].Again()
		if err != nil {
			return err
		}
		c.daemons[apiServer] = daemon
		return process.Await(ctx, c.apiReady, c.daemons...)
	}
}

// Stop ends every process of the cluster. It reports those that had ended by
// themselves, and may be called more than once.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) shutDown() error {
	c.cancel()
	err := c.Alive()
	// There is nothing to save, and the API server takes its time over SIGTERM.
	for _, d := range slices.Backward(c.daemons) {
		d.Kill()
	}
	c.ports.Release()
	if c.temporary {
		err = errors.Join(err, os.RemoveAll(c.Dir))
	}
	return err
}

func getTools(ctx context.Context, opts Options) (map[toolbox.Tool]string, error) {
	box, err := toolbox.Open(opts.Log)
	if err != nil {
		return nil, err
	}
	needed := []toolbox.Tool{toolbox.APIServer, toolbox.Kubectl, toolbox.Helm, toolbox.Etcd}
	if !opts.Bare {
		needed = append(needed, toolbox.ControllerManager, toolbox.Scheduler)
	}
	if opts.simulatesNode() {
		needed = append(needed, toolbox.Kwok)
	}
	paths := map[toolbox.Tool]string{}
	for _, tool := range needed {
		if paths[tool], err = box.Path(ctx, tool); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func makeDir(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "restamp-cluster-")
	}
	if _, err := os.Stat(filepath.Join(dir, etcdDataDir)); err == nil {
		return "", fmt.Errorf("%s already holds a cluster's data", dir)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }
