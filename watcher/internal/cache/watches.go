package cache

import (
	"context"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/internal/feed"
)

// startTimeout keeps one listing that hangs from stalling every workload.
const startTimeout = 30 * time.Second

// Start opens the watches, which last until ctx ends. It returns once each listing has
// succeeded or failed: a reconcile before then would look up one by one what they are about to deliver.
func (c *Cache) Start(ctx context.Context) {
	scope := c.config.Scope
	c.clusterWide = scope.ClusterWide() || len(scope.Namespaces) == 0 && c.mayWatchEverywhere(ctx)
	c.startSources = func(namespace string) *sourceWatch { return c.watchSources(ctx, namespace) }
	for _, kind := range c.config.Kinds {
		if !kind.BuiltIn() && !kind.RunsJobs() {
			c.discoveries[kind] = &discovery{}
		}
	}
	c.running.Go(func() { wait.UntilWithContext(ctx, c.prunePolicies, time.Minute) })

	tried, done := context.WithTimeout(ctx, startTimeout)
	defer done()
	c.running.Go(func() {
		defer done()
		if c.config.NamespaceLabel {
			<-c.watchEnrolled(ctx)
		}
		namespaces := scope.Namespaces
		if c.clusterWide {
			namespaces = []string{metav1.NamespaceAll}
		}
		if !scope.NamespaceSelector.Empty() {
			c.watchSelected(ctx)
		}
		var opened []<-chan struct{}
		for _, namespace := range namespaces {
			opened = append(opened, c.watchNamespace(ctx, namespace))
		}
		awaitAll(opened)
	})
	<-tried.Done()
}

// Wait returns once the watches have ended, and empties the cache.
func (c *Cache) Wait() {
	c.running.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeWorkloads(func(*workloadEntry) bool { return true })
}

// mayWatchEverywhere tells a ClusterRole from a Role in each namespace that the selector matches.
func (c *Cache) mayWatchEverywhere(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	resources := []schema.GroupVersionResource{c.config.Kinds[0].Resource()}
	for _, kind := range c.config.SourceKinds() {
		resources = append(resources, kind.API())
	}
	for _, resource := range resources {
		review, err := c.config.Client.AuthorizationV1().
			SelfSubjectAccessReviews().
			Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{
					ResourceAttributes: &authorizationv1.ResourceAttributes{
						Verb:     "watch",
						Group:    resource.Group,
						Resource: resource.Resource,
					},
				},
			}, metav1.CreateOptions{})
		// Without an answer, go by the chart, which grants a ClusterRole.
		if err == nil && !review.Status.Allowed {
			return false
		}
	}
	return true
}

// watchNamespace follows the workloads and sources of a namespace, or of all, until ctx
// ends. Each namespace has its own watches, so that missing RBAC in one stalls no other.
// The channel is closed once their listings have succeeded or failed.
func (c *Cache) watchNamespace(ctx context.Context, namespace string) <-chan struct{} {
	var workloads []<-chan struct{}
	for _, kind := range c.config.Kinds {
		workloads = append(workloads, c.watchWorkloads(ctx, namespace, kind))
	}
	tried := make(chan struct{})
	c.running.Go(func() {
		// Workloads come first, so that the cache knows which sources to keep.
		awaitAll(workloads)
		c.mu.Lock()
		sources := c.retainSources(namespace)
		c.mu.Unlock()
		awaitAll(sources.tried)
		close(tried)

		<-ctx.Done()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.releaseSources(namespace)
	})
	return tried
}

// follow runs a feed in the background, and returns a channel that it closes by calling tried.
func (c *Cache) follow(run func(tried func())) <-chan struct{} {
	tried := make(chan struct{})
	closeOnce := sync.OnceFunc(func() { close(tried) })
	c.running.Go(func() {
		defer closeOnce()
		run(closeOnce)
	})
	return tried
}

func awaitAll(channels []<-chan struct{}) {
	for _, closed := range channels {
		<-closed
	}
}

func (c *Cache) target(resource schema.GroupVersionResource, namespace, selector string) feed.Target {
	target := feed.Target{Resource: resource, Namespace: namespace, LabelSelector: selector}
	if namespace == metav1.NamespaceAll {
		target.FieldSelector = c.config.Scope.Exclusions("metadata.namespace").String()
	}
	return target
}
