// Package guest runs a real node for the local cluster: a kubelet, containerd and runc in a QEMU guest.
// It needs no container engine, KVM or root. None of those three ever runs on this machine itself.
//
// The guest and its control plane share a network namespace that has no way out. So all that has to be
// fetched comes first, in [Prepare]. Then [Isolate] starts the program again in that namespace, where it calls [Boot].
package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

const (
	qemu     = "qemu-system-x86_64"
	nodeName = "guest"
	// bootTimeout is generous because it only matters when something is wrong.
	bootTimeout = 6 * time.Minute
)

// Prepare gets all that Boot needs. It uses the network unless an earlier call has succeeded.
func Prepare(ctx context.Context, log io.Writer) (toolbox.GuestSystem, error) {
	if runtime.GOARCH != "amd64" {
		return toolbox.GuestSystem{}, errors.New("the real node needs an amd64 machine")
	}
	if _, err := exec.LookPath(qemu); err != nil {
		return toolbox.GuestSystem{}, fmt.Errorf("%s is missing: install the package qemu-system-x86", qemu)
	}
	box, err := toolbox.Open(log)
	if err != nil {
		return toolbox.GuestSystem{}, err
	}
	return box.GuestSystem(ctx)
}

// Options configure a node.
type Options struct {
	// Dir receives the files of the cluster and the guest.
	Dir string
	// Log receives progress.
	Log io.Writer
	// Images are the archives to import. The node can pull none.
	Images []string
}

// A Node is a running guest, and the cluster that it has joined.
type Node struct {
	*cluster.Cluster
	qemu *process.Daemon
}

// Boot starts a control plane and its node, and returns when that is ready. The caller must call Stop.
func Boot(ctx context.Context, opts Options) (*Node, error) {
	system, err := Prepare(ctx, opts.Log)
	if err != nil {
		return nil, err
	}
	if err := setUpNetwork(ctx, system.BusyBox); err != nil {
		return nil, err
	}
	c, err := cluster.Start(ctx, cluster.Options{
		Dir:      opts.Dir,
		Log:      opts.Log,
		RealNode: &cluster.RealNode{Name: nodeName, Services: services()},
	})
	if err != nil {
		return nil, err
	}
	n := &Node{Cluster: c}
	fmt.Fprintln(opts.Log, "Booting the node")
	if err := n.boot(ctx, system, opts.Images); err != nil {
		return nil, errors.Join(fmt.Errorf("booting the node: %w", err), n.Stop())
	}
	return n, nil
}

func (n *Node) boot(ctx context.Context, system toolbox.GuestSystem, images []string) error {
	initrd, err := writeInitrd(ctx, n.Cluster, system)
	if err != nil {
		return err
	}
	busyBox := filepath.Join(n.Dir, "busybox.tar")
	if err := writeBusyBoxImage(busyBox, system.BusyBox); err != nil {
		return err
	}

	args := []string{
		"-accel", "tcg", "-machine", "q35", "-smp", "2", "-m", "2048",
		"-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
		"-kernel", system.Kernel, "-initrd", initrd,
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off",
		"-netdev", userNetwork(), "-device", "virtio-net-pci,netdev=net,romfile=",
		// With a snapshot, the cached disk stays as it is.
		"-drive", "if=virtio,format=raw,snapshot=on,file=" + system.Disk,
	}
	for _, archive := range append([]string{busyBox}, images...) {
		args = append(args, "-drive", "if=virtio,format=raw,readonly=on,file="+archive)
	}
	path, err := exec.LookPath(qemu)
	if err != nil {
		return err
	}
	n.qemu, err = process.Start(process.Spec{
		Path:    path,
		Args:    args,
		Env:     []string{"TMPDIR=" + n.Dir},
		LogFile: filepath.Join(n.Dir, "console.log"),
	})
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := process.Await(ctx, n.ready, n.qemu); err != nil {
		return fmt.Errorf("%w\nThe guest's console:\n%s", err, n.Console())
	}
	return nil
}

func (n *Node) ready(ctx context.Context) error {
	node, err := n.Client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	if !slices.ContainsFunc(node.Status.Conditions, isReady) {
		return fmt.Errorf("the node has the conditions %v", node.Status.Conditions)
	}
	return nil
}

// Console returns all that the kernel, containerd and the kubelet have printed.
func (n *Node) Console() string { return n.qemu.Logs() }

// Stop ends the guest and the control plane. It reports those processes that had ended by themselves.
func (n *Node) Stop() error {
	var err error
	if n.qemu != nil {
		err = n.qemu.Alive()
		n.qemu.Kill()
	}
	return errors.Join(err, n.Cluster.Stop())
}
