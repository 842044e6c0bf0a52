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
	"github.com/restamp/restamp/internal/setting"
)

// A namespacePolicy is a namespace's hold and window. It is read just before a
// rollout and not watched: a hold set before a change then always holds it, and
// a Role is enough, since it can grant get on its own namespace.
type namespacePolicy struct {
	namespace string
	// requesting guards the rest, and is held during a request so that workloads share it.
	requesting sync.Mutex
	rule       setting.Rule
	began      Tick
	ended      time.Time
	denied     bool
}

// NamespaceRules returns those of the workload's namespace and of restamp's,
// as read after the workload's latest change.
func (c *Cache) NamespaceRules(ctx context.Context, w *Workload) ([]setting.Rule, error) {
	c.mu.Lock()
	since := w.entry.enqueued
	c.mu.Unlock()
	namespaces := []string{w.Namespace, c.config.OwnNamespace}
	rules := make([]setting.Rule, len(namespaces))
	var reading errgroup.Group
	for i, namespace := range namespaces {
		reading.Go(func() (err error) {
			rules[i], err = c.NamespaceRule(ctx, namespace, since)
			return err
		})
	}
	return rules, reading.Wait()
}

// NamespaceRule returns the namespace's rule as read after since, and at most maxAge ago.
func (c *Cache) NamespaceRule(ctx context.Context, namespace string, since Tick) (setting.Rule, error) {
	none := setting.NamespaceRule(&metav1.ObjectMeta{Name: namespace})
	c.mu.Lock()
	p := cmp.Or(c.policies.Get(namespace), &namespacePolicy{namespace: namespace, rule: none})
	c.policies.Set(namespace, p)
	c.mu.Unlock()

	p.requesting.Lock()
	defer p.requesting.Unlock()
	if p.began > since && time.Since(p.ended) < maxAge {
		return p.rule, nil
	}
	began := c.now()
	object, err := c.config.Metadata.Resource(api.Namespaces()).Get(ctx, namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		// What was last read stays in force.
		if !p.denied {
			c.config.Feeds.Log.Warn("missing RBAC: holds and windows on this namespace have no effect",
				"verb", "get", "resource", "namespaces", "namespace", namespace)
		}
	case apierrors.IsNotFound(err):
		p.rule = none
	case err != nil:
		return none, fmt.Errorf("reading the hold and window of namespace %s: %w", namespace, err)
	default:
		p.rule = setting.NamespaceRule(&object.ObjectMeta)
	}
	p.began = began
	p.ended = time.Now()
	p.denied = apierrors.IsForbidden(err)
	return p.rule, nil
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
