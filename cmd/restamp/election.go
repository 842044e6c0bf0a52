package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/restamp/restamp/watcher"
)

// The timings of the Kubernetes controllers. A leader stops well before another may take over.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// A term is one spell as the leader. It is told how the one before ended, and says the same of itself.
type term func(context.Context, watcher.TermEnd) watcher.TermEnd

// campaign calls lead for each term that this replica wins, until ctx ends.
// Losing the Lease ends only lead's context, so the webhook goes on serving.
func (r *replica) campaign(ctx context.Context, lead term) error {
	host, _ := os.Hostname() // It only helps people to find the leader.
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, r.cluster.namespace, r.Instance,
		resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()}, r.cluster.config, renewDeadline)
	var end watcher.TermEnd
	for err == nil && ctx.Err() == nil {
		end, err = runTerm(ctx, lock, lead)
	}
	if err != nil {
		return err
	}
	if err := release(context.WithoutCancel(ctx), lock, end); err != nil {
		r.log.Warn("cannot release the lease", "lease", r.Instance, "error", err)
	}
	return nil
}

// runTerm waits for the Lease, and leads until it is lost. It returns only after lead has.
func runTerm(ctx context.Context, lock resourcelock.Interface, lead term) (end watcher.TermEnd, _ error) {
	ctx, endTerm := context.WithCancel(ctx)
	defer endTerm()
	won := make(chan struct{})
	yielding := &yieldingLock{Interface: lock, won: won, endTerm: endTerm}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          yielding,
		LeaseDuration: leaseDuration,
		RenewDeadline: renewDeadline,
		RetryPeriod:   retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(won) },
			OnStoppedLeading: endTerm,
		},
	})
	if err != nil {
		return end, err
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		elector.Run(ctx)
	}()
	select {
	case <-won:
		end = lead(ctx, *cmp.Or(yielding.lastTerm.Load(), &watcher.TermEnd{}))
	case <-ctx.Done():
	}
	<-stopped
	return end, nil
}

// A yieldingLock ends the term as soon as the Lease shows another holder. The
// elector alone would lead beside that one until its renew deadline had passed.
type yieldingLock struct {
	resourcelock.Interface
	won     <-chan struct{}
	endTerm func()
	// lastTerm is nil if nobody had held the Lease before this term.
	lastTerm atomic.Pointer[watcher.TermEnd]
}

func (l *yieldingLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	select {
	case <-l.won:
		if err == nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
			l.endTerm()
		}
	default:
		if err == nil && !record.RenewTime.IsZero() {
			handedOver := record.HolderIdentity == "" && record.AcquireTime.Equal(&record.RenewTime)
			l.lastTerm.Store(&watcher.TermEnd{At: record.RenewTime.Time, HandedOver: handedOver})
		}
	}
	return record, raw, err
}

// release lets another replica take over without waiting for the Lease to expire.
// The elector's ReleaseOnCancel would do so while rollouts were still being started.
// The time of renewal becomes that of the term's end, and an equal time of acquiring marks a clean handover.
func release(ctx context.Context, lock resourcelock.Interface, end watcher.TermEnd) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := lock.Get(ctx)
		if err != nil || record.HolderIdentity != lock.Identity() {
			return err
		}
		record.HolderIdentity = ""
		record.RenewTime = metav1.NewTime(cmp.Or(end.At, record.RenewTime.Time))
		if end.HandedOver {
			record.AcquireTime = record.RenewTime
		}
		return lock.Update(ctx, *record)
	})
}
