package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// Unpinned selects every pod that may have missed a pin.
const Unpinned = "!" + api.PinnedLabel

const repairTimeout = 30 * time.Second

// Pods is where the API serves them.
func Pods() schema.GroupVersionResource { return corev1.SchemeGroupVersion.WithResource("pods") }

// Missed reports whether the pod's revision has pins that the pod did not get, whether or not the webhook saw it.
func Missed(pod *metav1.ObjectMeta) bool {
	hasPins := metav1.HasAnnotation(*pod, api.PinsAnnotation)
	return hasPins && !metav1.HasLabel(*pod, api.PinnedLabel) && pod.DeletionTimestamp == nil
}

// Cause says why such a pod has missed its pins.
func Cause(pod *metav1.ObjectMeta) string {
	return cmp.Or(pod.Annotations[api.PinMissedAnnotation], "restamp's webhook was not called")
}

// Misses follows the pods that have missed their pins. It counts and reports them,
// and makes their revisions' copies while the sources still have the content. It holds nothing of other pods.
type Misses struct {
	pinner *Pinner
	feeds  feed.Client
	queue  workqueue.TypedRateLimitingInterface[types.UID]

	mu   sync.Mutex
	pods map[types.UID]*miss
}

type miss struct {
	// pod has only what leads to its revision.
	pod   metav1.ObjectMeta
	cause string
	// workload and revision are zero until they have been looked up.
	workload workload.ID
	revision string
}

// NewMisses returns one that knows none until it runs.
func NewMisses(pinner *Pinner, feeds feed.Client) *Misses {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](time.Second, time.Minute)
	queue := workqueue.NewTypedRateLimitingQueue(backoff)
	return &Misses{pinner: pinner, feeds: feeds, queue: queue, pods: map[types.UID]*miss{}}
}

// Run implements feature.Runner.
func (m *Misses) Run(ctx context.Context, cache feature.Cache) {
	scope := m.pinner.Scope
	targets := []feed.Target{{FieldSelector: scope.Exclusions("metadata.namespace").String()}}
	if len(scope.Namespaces) > 0 {
		targets = nil
		for _, namespace := range scope.Namespaces {
			targets = append(targets, feed.Target{Namespace: namespace})
		}
	}
	var running sync.WaitGroup
	for _, target := range targets {
		target.Resource, target.LabelSelector = Pods(), Unpinned
		sink := &missSink{misses: m, cache: cache, missed: sets.New[types.UID]()}
		running.Go(func() { feed.Run(ctx, m.feeds, target, sink, func() {}) })
	}
	running.Go(func() { m.work(ctx, cache) })
	<-ctx.Done()
	m.queue.ShutDown()
	running.Wait()
	m.feeds.Metrics.MissedPins.Set(0)
}

func (m *Misses) work(ctx context.Context, cache feature.Cache) {
	for uid, stopped := m.queue.Get(); !stopped; uid, stopped = m.queue.Get() {
		if m.repair(ctx, uid, cache) {
			m.queue.Forget(uid)
		} else {
			m.queue.AddRateLimited(uid)
		}
		m.queue.Done(uid)
	}
}

// repair makes the copies of the pod's revision, and reports whether nothing is left to try.
func (m *Misses) repair(ctx context.Context, uid types.UID, cache feature.Cache) (done bool) {
	m.mu.Lock()
	missed := m.pods[uid]
	m.mu.Unlock()
	if missed == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, repairTimeout)
	defer cancel()
	of, err := m.pinner.originOf(ctx, &missed.pod)
	if err != nil {
		return errors.Is(err, errUnmanaged) || errors.Is(err, errOtherShard)
	}

	id := workload.ID{Kind: of.holder.Kind, Namespace: of.Namespace, Name: of.holder.Metadata.Name}
	if cache.View(id) == nil {
		// It is out of scope, or the watch has yet to deliver it.
		return false
	}
	m.mu.Lock()
	isNew := missed.workload != id
	missed.workload, missed.revision = id, of.Name
	m.mu.Unlock()
	if isNew {
		cache.Enqueue(id)
	}
	errs := m.pinner.ensureAll(ctx, of, Copies(of.Revision), true)
	return !slices.ContainsFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, errContentLost) })
}

// Examine implements feature.Feature.
func (m *Misses) Examine(
	ctx context.Context,
	w *workload.View,
	_ feature.Cache,
) (findings feature.Findings, err error) {
	if w.Pins == "" {
		return findings, nil
	}
	if w.Record.RolledBack() {
		findings.WithoutCopy, err = m.pinner.WithoutCopy(ctx, w, *w.Record.Rollout)
	}

	causes := map[string]string{}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, missed := range m.pods {
		if missed.workload == w.ID {
			causes[missed.revision] = missed.cause
		}
	}
	for _, revision := range slices.Sorted(maps.Keys(causes)) {
		findings.Notices = append(findings.Notices, advice.Notice{
			Topic:   "PinMissed",
			Problem: "a pod of " + revision + " has started on live config in spite of the pins",
			Remedy:  causes[revision] + "; once that is mended, delete the pod (kubectl restamp explain names it)",
		})
	}
	return findings, err
}

// set takes nil for a pod that has not missed its pins, or has gone.
func (m *Misses) set(uid types.UID, pod *metav1.ObjectMeta) (affected workload.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.pods[uid]
	switch {
	case pod == nil && known != nil:
		affected = known.workload
		delete(m.pods, uid)
	case pod != nil && known == nil:
		const revisionLabel = appsv1.ControllerRevisionHashLabelKey
		m.pods[uid] = &miss{cause: fmt.Sprintf("%.500s", Cause(pod)), pod: metav1.ObjectMeta{
			Namespace:       pod.Namespace,
			OwnerReferences: pod.OwnerReferences,
			Labels:          map[string]string{revisionLabel: pod.Labels[revisionLabel]},
		}}
		m.queue.Add(uid)
	}
	m.feeds.Metrics.MissedPins.Set(float64(len(m.pods)))
	return affected
}

// A missSink takes in the pods of one feed.
type missSink struct {
	feed.MetadataSink
	misses *Misses
	cache  feature.Cache
	// unlisted are those of missed that the listing in progress has yet to deliver.
	missed, unlisted sets.Set[types.UID]
}

func (s *missSink) BeginList() { s.unlisted = s.missed.Clone() }

func (s *missSink) Deliver(change feed.Change, pod *feed.Metadata) {
	uid := pod.Metadata.UID
	s.unlisted.Delete(uid)
	if change != feed.Removed && Missed(pod.Meta()) {
		s.missed.Insert(uid)
		s.misses.set(uid, pod.Meta())
	} else if s.missed.Has(uid) {
		s.forget(uid)
	}
}

func (s *missSink) EndList() {
	for uid := range s.unlisted {
		s.forget(uid)
	}
	s.unlisted = nil
}

func (s *missSink) forget(uid types.UID) {
	s.missed.Delete(uid)
	if id := s.misses.set(uid, nil); id.Kind != nil {
		s.cache.Enqueue(id)
	}
}
