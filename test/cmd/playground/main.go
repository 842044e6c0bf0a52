// Command playground runs restamp on a local cluster until it is interrupted, so
// that people can try their own manifests.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/restamp/restamp/test/cmd/internal/sandbox"
	"github.com/restamp/restamp/test/release"
	"github.com/restamp/restamp/test/toolbox"
)

const welcome = `
The playground is up. In another terminal:

  export KUBECONFIG=%q
  export PATH=%q:%q:"$PATH"
  kubectl get nodes
  kubectl apply -f test/cmd/playground/shop.yaml
  kubectl restamp status -n shop

Pods become ready and workloads roll, but no container runs.
A pod crashes if a key that it consumes has the value %q.
To change a chart value, run helm upgrade with --reuse-values.
%s
Ctrl-C stops the cluster and deletes all that is in it.
`

func main() {
	var set []string
	flag.Func("set", "a chart value as `key=value`, as for helm --set; may be repeated", func(value string) error {
		set = append(set, value)
		return nil
	})
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "playground: unexpected argument %q; chart values follow --set\n", flag.Arg(0))
		os.Exit(2)
	}
	if err := sandbox.Run(context.Background(), set, host); err != nil {
		fmt.Fprintln(os.Stderr, "playground:", err)
		os.Exit(1)
	}
}

func host(ctx context.Context, s sandbox.Sandbox) error {
	box, err := toolbox.Open(nil)
	if err != nil {
		return err
	}
	plugins := filepath.Join(s.Cluster.Dir, "plugins")
	if err := errors.Join(os.Mkdir(plugins, 0o700), os.Symlink(s.Binary, filepath.Join(plugins, "kubectl-restamp"))); err != nil {
		return err
	}
	fmt.Printf(welcome, s.Cluster.Kubeconfig, plugins, box.BinDir(), sandbox.BadValue, whereabouts(s.Restamp))
	for s.Alive() == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		if err := followUpgrade(ctx, &s); err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "playground: following helm upgrade, which needs --reuse-values:", err)
		}
	}
	return errors.New("a process has ended by itself") // taking the sandbox down adds which, and its log
}

// followUpgrade replaces the process as a rollout would replace the pod: the old one stays until the new one is ready.
func followUpgrade(ctx context.Context, s *sandbox.Sandbox) error {
	changed, err := s.Release.Follow(ctx)
	if err != nil || !changed {
		return err
	}
	next, err := s.Release.Start(ctx)
	if err != nil {
		return err
	}
	old := s.Restamp
	s.Restamp = next
	err = old.Stop()
	fmt.Print("\nrestamp runs with the new values.\n", whereabouts(next))
	return err
}

func whereabouts(replica *release.Replica) string {
	return fmt.Sprintf("restamp logs to %s\nand serves metrics on http://%s/metrics\n", replica.LogFile(), replica.MetricsAddr)
}
