package watcher

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// policyPoll is how often a namespace is read while it keeps a rollout waiting.
const policyPoll = 3 * time.Second

// policies are the holds and windows of namespaces. They are read just before a
// rollout and not watched: a hold set before a change then always holds it, and
// a Role is enough, since it can grant get on its own namespace.
type policies struct {
	mu    sync.Mutex
	known map[string]*namespacePolicy
}

type namespacePolicy struct {
	// asking guards the rest, and is held during a request so that workloads share it.
	asking sync.Mutex
	api.Policy
	began  tick
	ended  time.Time
	denied bool
}

// policyHomes names the namespace behind each of a workload's policies but its own.
func (w *watcher) policyHomes(id workload.ID) []string { return []string{id.Namespace, w.OwnNamespace} }

func (w *watcher) policiesOf(ctx context.Context, view *workload.View, since tick) ([]api.Policy, error) {
	homes := w.policyHomes(view.ID)
	all := append([]api.Policy{view.Policy}, make([]api.Policy, len(homes))...)
	var reading errgroup.Group
	for i, namespace := range homes {
		reading.Go(func() (err error) {
			all[i+1], err = w.policyOf(ctx, namespace, since)
			return err
		})
	}
	return all, reading.Wait()
}

// policyOf returns the namespace's policy as read after since.
func (w *watcher) policyOf(ctx context.Context, namespace string, since tick) (api.Policy, error) {
	p := w.policies.entry(namespace)
	p.asking.Lock()
	defer p.asking.Unlock()
	if p.began > since && time.Since(p.ended) < shelfLife {
		return p.Policy, nil
	}

	began := w.index.now()
	object, err := w.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		// What was last read stays in force.
		if !p.denied {
			w.Log.Warn("missing RBAC: holds and windows on this namespace have no effect", "verb", "get", "resource", "namespaces", "namespace", namespace)
		}
	case apierrors.IsNotFound(err):
		p.Policy = api.Policy{}
	case err != nil:
		return api.Policy{}, fmt.Errorf("reading the hold and window of namespace %s: %w", namespace, err)
	default:
		p.Policy = api.PolicyOf(object.Annotations)
	}
	p.began, p.ended, p.denied = began, time.Now(), apierrors.IsForbidden(err)
	return p.Policy, nil
}

func (ps *policies) entry(namespace string) *namespacePolicy {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.known[namespace] == nil {
		ps.known[namespace] = &namespacePolicy{}
	}
	return ps.known[namespace]
}

// forgetAllBut keeps memory from growing with every namespace that ever had a rollout.
func (ps *policies) forgetAllBut(keep func(namespace string) bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for namespace := range ps.known {
		if !keep(namespace) {
			delete(ps.known, namespace)
		}
	}
}

// pollPolicies has a waiting workload look again once a policy that bears on its wait has changed.
func (w *watcher) pollPolicies(ctx context.Context) {
	type belief struct {
		namespace string
		api.Policy
	}
	believers, inUse := map[belief][]workload.ID{}, map[string]bool{w.OwnNamespace: true}
	w.index.each(func(t *tracked) {
		inUse[t.view.Namespace] = true
		for i, namespace := range w.policyHomes(t.view.ID) {
			// Only lifting the hold ends a hold, while any nearer window replaces a window.
			if t.delay.Wait == api.WaitHold && i+1 == t.delay.Policy || t.delay.Wait == api.WaitWindow && i+1 <= t.delay.Policy {
				b := belief{namespace, t.policies[i+1]}
				believers[b] = append(believers[b], t.view.ID)
			}
		}
	})
	w.policies.forgetAllBut(func(namespace string) bool { return inUse[namespace] })

	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	since := w.index.now()
	for b, ids := range believers {
		// After an error, the next poll tries again.
		if policy, err := w.policyOf(ctx, b.namespace, since); err == nil && policy != b.Policy {
			for _, id := range ids {
				w.enqueue(id)
			}
		}
	}
}
