package pin

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/scope"
)

// Unpinned selects every pod that may have missed a pin.
const Unpinned = "!" + api.PinnedLabel

// Pods is where the API serves them.
func Pods() schema.GroupVersionResource { return corev1.SchemeGroupVersion.WithResource("pods") }

// Missed reports whether the pod's revision has pins that the pod did not get, whether or not the webhook saw it.
func Missed(pod *metav1.ObjectMeta) bool {
	return metav1.HasAnnotation(*pod, api.PinsAnnotation) && !metav1.HasLabel(*pod, api.PinnedLabel) && pod.DeletionTimestamp == nil
}

// CountMissed keeps the number of such pods in the gauge until ctx ends. It holds nothing of other pods.
func CountMissed(ctx context.Context, feeds feed.Client, within scope.Scope, gauge prometheus.Gauge) {
	targets := []feed.Target{{FieldSelector: within.Exclusions("metadata.namespace").String()}}
	if len(within.Namespaces) > 0 {
		targets = nil
		for _, namespace := range within.Namespaces {
			targets = append(targets, feed.Target{Namespace: namespace})
		}
	}
	var running sync.WaitGroup
	for _, target := range targets {
		target.Resource, target.LabelSelector = Pods(), Unpinned
		running.Go(func() { feed.Run(ctx, feeds, target, &counter{gauge: gauge, missed: sets.New[types.UID]()}, func() {}) })
	}
	running.Wait()
	gauge.Set(0)
}

// A counter adds one feed's pods to the gauge.
type counter struct {
	feed.MetadataSink
	gauge prometheus.Gauge
	// unlisted are those of missed that the listing in progress has yet to deliver.
	missed, unlisted sets.Set[types.UID]
}

func (c *counter) BeginList() { c.unlisted = c.missed.Clone() }

func (c *counter) Deliver(change feed.Change, pod *feed.Metadata) {
	c.unlisted.Delete(pod.Metadata.UID)
	c.set(pod.Metadata.UID, change != feed.Removed && Missed(pod.Meta()))
}

func (c *counter) EndList() {
	for uid := range c.unlisted {
		c.set(uid, false)
	}
	c.unlisted = nil
}

func (c *counter) set(uid types.UID, missed bool) {
	before := c.missed.Len()
	if c.missed.Delete(uid); missed {
		c.missed.Insert(uid)
	}
	c.gauge.Add(float64(c.missed.Len() - before))
}
