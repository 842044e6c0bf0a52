package cache

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A namespacePolicy is a namespace's hold and window. It is read just before a
// rollout and not watched: a hold set before a change then always holds it, and
// a Role is enough, since it can grant get on its own namespace.
type namespacePolicy struct {
	namespace string
	// requesting guards the rest, and is held during a request so that workloads share it.
	requesting sync.Mutex
	api.Policy
	began  Tick
	ended  time.Time
	denied bool
}

// PolicyNamespaces names the namespace behind each of a workload's policies but its own.
func (c *Cache) PolicyNamespaces(id workload.ID) []string {
	return []string{id.Namespace, c.config.OwnNamespace}
}

// Policies returns the workload's own policy and those of its PolicyNamespaces, as read after its latest change.
func (c *Cache) Policies(ctx context.Context, w *Workload) ([]api.Policy, error) {
	c.mu.Lock()
	since := w.entry.enqueued
	c.mu.Unlock()
	namespaces := c.PolicyNamespaces(w.ID)
	all := append([]api.Policy{w.Policy}, make([]api.Policy, len(namespaces))...)
	var reading errgroup.Group
	for i, namespace := range namespaces {
		reading.Go(func() (err error) {
			all[i+1], err = c.Policy(ctx, namespace, since)
			return err
		})
	}
	return all, reading.Wait()
}

// Policy returns the namespace's policy as read after since, and at most maxAge ago.
func (c *Cache) Policy(ctx context.Context, namespace string, since Tick) (api.Policy, error) {
	c.mu.Lock()
	p := cmp.Or(c.policies.Get(namespace), &namespacePolicy{namespace: namespace})
	c.policies.Set(namespace, p)
	c.mu.Unlock()

	p.requesting.Lock()
	defer p.requesting.Unlock()
	if p.began > since && time.Since(p.ended) < maxAge {
		return p.Policy, nil
	}
	began := c.now()
	object, err := c.config.Metadata.Resource(api.Namespaces()).Get(ctx, namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		// What was last read stays in force.
		if !p.denied {
			c.config.Feeds.Log.Warn("missing RBAC: holds and windows on this namespace have no effect", "verb", "get", "resource", "namespaces", "namespace", namespace)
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

// prunePolicies keeps memory from growing with every namespace that ever had a rollout.
func (c *Cache) prunePolicies(context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inUse := sets.New(c.config.OwnNamespace)
	for e := range c.workloads.Values() {
		inUse.Insert(e.view.Namespace)
	}
	for p := range c.policies.Values() {
		if !inUse.Has(p.namespace) {
			c.policies.Delete(p.namespace)
		}
	}
}
