package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/proxy"
	"github.com/restamp/restamp/test/release"
)

const (
	appNamespace = "shop"
	ownNamespace = "restamp"
	replicaCount = 2
	settle       = time.Second
	// patience outlasts restamp's longest back-off, and a failover.
	patience = 100 * time.Second
)

// A site is a cluster, with restamp behind a proxy and a ledger on its store.
type site struct {
	cluster  *cluster.Cluster
	dynamic  dynamic.Interface
	ledger   *ledger
	saboteur saboteur
	proxy    *proxy.Proxy
	binary   string
	release  *release.Release
	replicas []*release.Replica
	closers  []func() error

	// skew is how far the node's clock is ahead, as a duration.
	skew *atomic.Int64
	// warmUntil has, for some images, the time before which no pod of theirs turns ready.
	warmUntil sync.Map

	// mayBeUnattended is whether a write may now pass both the webhook and the watcher unseen.
	mayBeUnattended atomic.Bool
	// apiServerDown excuses the writes that fail meanwhile, unless a webhook fails them.
	apiServerDown atomic.Bool
	mu            sync.Mutex
	rejections    []error
}

// openSite starts a cluster that has neither restamp nor the apps.
func (c *campaign) openSite(ctx context.Context) (err error) {
	s := &site{ledger: newLedger(), binary: c.binary, skew: &c.nodeSkew}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	dir, err := os.MkdirTemp(c.Dir, "cluster-")
	if err != nil {
		return err
	}
	node := cluster.Simulation{
		Skew:         func() time.Duration { return time.Duration(s.skew.Load()) },
		WarmsUp:      s.warmsUp,
		ReportsReads: true,
	}
	if s.cluster, err = cluster.Start(ctx, cluster.Options{Dir: dir, Log: c.Log, Simulation: node}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.cluster.Stop)
	quiet := rest.CopyConfig(s.cluster.Config)
	quiet.WarningHandler = rest.NoWarnings{}
	if s.dynamic, err = dynamic.NewForConfig(quiet); err != nil {
		return err
	}
	if s.proxy, err = proxy.Start(s.cluster.Config, s.saboteur.intercept); err != nil {
		return err
	}
	s.onClose(s.proxy.Close)
	s.onClose(follow(ctx, s.cluster.EtcdURL, s.ledger))
	for _, name := range []string{appNamespace, ownNamespace} {
		if _, err := s.cluster.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	c.site = s
	return nil
}

func (s *site) onClose(closer func()) {
	s.closers = append(s.closers, func() error { closer(); return nil })
}

func (s *site) close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}

// install keeps the chart's defaults, but for the deliberate delays and the features that the apps use.
func (s *site) install(ctx context.Context) (err error) {
	set := []string{
		"settle=" + settle.String(), "minInterval=0", "logLevel=debug",
		"pinning.enabled=true", "pinning.secrets=true", "eviction.enabled=true", "jobs.enabled=true", "ordering.enabled=true",
	}
	if s.release, err = release.Install(ctx, s.cluster, release.Options{Namespace: ownNamespace, Binary: s.binary, Proxy: s.proxy, Set: set}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.release.Close)
	s.onClose(s.keepAsking(ctx))
	return s.replenish(ctx)
}

// replenish starts replicas in place of those that were killed.
func (s *site) replenish(ctx context.Context) error {
	for len(s.replicas) < replicaCount {
		replica, err := s.release.Start(ctx)
		if err != nil {
			return err
		}
		s.replicas = append(s.replicas, replica)
	}
	return nil
}

func await(ctx context.Context, what string, condition func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := process.Await(ctx, condition); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// awaitLeader looks among the given replicas.
func awaitLeader(ctx context.Context, replicas ...*release.Replica) (leader *release.Replica, err error) {
	err = await(ctx, "a leader with all its watches", func(ctx context.Context) error {
		const watches = 8
		for _, leader = range replicas {
			if metrics, err := leader.Metrics(ctx); err == nil && metrics.Sum("restamp_leader") == 1 && metrics.Sum("restamp_watches") == watches {
				return nil
			}
		}
		return errors.New("there is none")
	})
	return leader, err
}

// unattended is for a fault that can take the leader and the webhook away at once. Call the result when it is over.
func (s *site) unattended() (over func()) {
	s.mayBeUnattended.Store(true)
	return func() { s.mayBeUnattended.Store(false) }
}

// awaitHealth keeps one fault from reaching into the next. A replica that has ended by itself fails it.
func (s *site) awaitHealth(ctx context.Context) error {
	for _, replica := range s.replicas {
		if err := errors.Join(replica.Alive(), await(ctx, "readiness", replica.Ready)); err != nil {
			return err
		}
	}
	_, err := awaitLeader(ctx, s.replicas...)
	return errors.Join(err, await(ctx, "admission", s.release.Admits))
}

// awaitRest waits until the ledger has seen every write so far, and finds nothing wanting.
func (s *site) awaitRest(ctx context.Context, wanting func(*ledger) error) error {
	marker := corev1apply.ConfigMap("marker", appNamespace).WithData(map[string]string{"at": time.Now().String()})
	written, err := s.cluster.Client.CoreV1().ConfigMaps(appNamespace).Apply(ctx, marker, metav1.ApplyOptions{FieldManager: author})
	if err != nil {
		return err
	}
	revision, err := strconv.ParseInt(written.ResourceVersion, 10, 64)
	if err != nil {
		return err
	}
	return await(ctx, "the rollouts", func(context.Context) error {
		if err := s.ledger.reached(revision); err != nil {
			return err
		}
		return wanting(s.ledger)
	})
}
