// Package sandbox gives a command a local cluster with restamp running on it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/release"
)

const namespace = "restamp-system"

// BadValue makes a pod crash that consumes a key with it.
const BadValue = "crash"

// ErrInterrupted means that a signal cut the work short.
var ErrInterrupted = errors.New("interrupted")

// A Sandbox is a running cluster and its one replica of restamp.
type Sandbox struct {
	Cluster *cluster.Cluster
	Release *release.Release
	Restamp *release.Replica
	// Binary is the program that the replica runs.
	Binary string
}

// Run sets up a sandbox, calls use, and takes it all down again. set holds
// arguments of helm --set. Ctrl-C, SIGTERM and a closed terminal end use's context.
func Run(ctx context.Context, set []string, use func(context.Context, Sandbox) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := run(ctx, set, use)
	if err != nil && ctx.Err() != nil {
		return ErrInterrupted // says more than whichever step it happened to break
	}
	return err
}

func run(ctx context.Context, set []string, use func(context.Context, Sandbox) error) (err error) {
	fmt.Fprintln(os.Stderr, "Building restamp")
	binary, err := release.Build(ctx, false)
	if err != nil {
		return err
	}
	simulation := cluster.Simulation{CrashesOn: BadValue, ReportsReads: true}
	c, err := cluster.Start(ctx, cluster.Options{Log: os.Stderr, Simulation: simulation})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(os.Stderr, "\nStopping the cluster")
		err = errors.Join(err, c.Stop())
	}()

	fmt.Fprintln(os.Stderr, "Installing the chart in", namespace, "and starting restamp")
	r, err := release.Install(ctx, c, release.Options{Namespace: namespace, Binary: binary, Set: set})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	replica, err := r.Start(ctx)
	if err != nil {
		return err
	}
	return use(ctx, Sandbox{Cluster: c, Release: r, Restamp: replica, Binary: binary})
}

// Alive returns nil while every process runs, and otherwise how they ended.
func (s Sandbox) Alive() error { return errors.Join(s.Cluster.Alive(), s.Restamp.Alive()) }
