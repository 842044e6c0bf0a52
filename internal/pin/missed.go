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
	"k8s.io/utils/ptr"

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
	queue  workqueue.TypedRateLimitingInterface[revisionID]

	mu        sync.Mutex
	revisions map[revisionID]*miss
}

// A revisionID is what a pod's metadata says of its revision.
type revisionID struct {
	owner types.UID
	label string
}

// A miss is a revision of which some pods have missed their pins.
type miss struct {
	pods int
	// first has only what leads from the first of them to the revision, and cause is that pod's.
	first metav1.ObjectMeta
	cause string
	// workload and name are zero until they have been looked up.
	workload workload.ID
	name     string
}

// NewMisses returns one that knows none until it runs.
func NewMisses(pinner *Pinner, feeds feed.Client) *Misses {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[revisionID](time.Second, time.Minute)
	queue := workqueue.NewTypedRateLimitingQueue(backoff)
	return &Misses{pinner: pinner, feeds: feeds, queue: queue, revisions: map[revisionID]*miss{}}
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
		target.Resource = Pods()
		target.LabelSelector = Unpinned
		sink := &missSink{misses: m, cache: cache, missed: map[types.UID]revisionID{}}
		running.Go(func() { feed.Run(ctx, m.feeds, target, sink, func() {}) })
	}
	running.Go(func() { m.work(ctx, cache) })
	<-ctx.Done()
	m.queue.ShutDown()
	running.Wait()
	m.feeds.Metrics.MissedPins.Set(0)
}

func (m *Misses) work(ctx context.Context, cache feature.Cache) {
	for rev, stopped := m.queue.Get(); !stopped; rev, stopped = m.queue.Get() {
		if m.repair(ctx, rev, cache) {
			m.queue.Forget(rev)
		} else {
			m.queue.AddRateLimited(rev)
		}
		m.queue.Done(rev)
	}
}

// repair makes the copies of the revision, and reports whether nothing is left to try.
func (m *Misses) repair(ctx context.Context, rev revisionID, cache feature.Cache) (done bool) {
	m.mu.Lock()
	missed := m.revisions[rev]
	m.mu.Unlock()
	if missed == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, repairTimeout)
	defer cancel()
	of, err := m.pinner.originOf(ctx, &missed.first)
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
	missed.workload, missed.name = id, of.Name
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
	for _, missed := range m.revisions {
		if missed.workload == w.ID {
			causes[missed.name] = missed.cause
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

func (m *Misses) add(pod *metav1.ObjectMeta) revisionID {
	const label = appsv1.ControllerRevisionHashLabelKey
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
	id := revisionID{owner: owner.UID, label: pod.Labels[label]}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.revisions[id] == nil {
		first := metav1.ObjectMeta{
			Namespace:       pod.Namespace,
			OwnerReferences: []metav1.OwnerReference{owner},
			Labels:          map[string]string{label: id.label},
		}
		m.revisions[id] = &miss{first: first, cause: fmt.Sprintf("%.500s", Cause(pod))}
		m.queue.Add(id)
	}
	m.revisions[id].pods++
	m.feeds.Metrics.MissedPins.Inc()
	return id
}

// remove returns the workload if that was the revision's last such pod, and else zero.
func (m *Misses) remove(id revisionID) workload.ID {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.feeds.Metrics.MissedPins.Dec()
	missed := m.revisions[id]
	missed.pods--
	if missed.pods > 0 {
		return workload.ID{}
	}
	delete(m.revisions, id)
	return missed.workload
}

// A missSink takes in the pods of one feed.
type missSink struct {
	feed.MetadataSink
	misses *Misses
	cache  feature.Cache
	missed map[types.UID]revisionID
	// unlisted are those of missed that the listing in progress has yet to deliver.
	unlisted sets.Set[types.UID]
}

func (s *missSink) BeginList() { s.unlisted = sets.KeySet(s.missed) }

func (s *missSink) Deliver(change feed.Change, pod *feed.Metadata) {
	uid := pod.Metadata.UID
	s.unlisted.Delete(uid)
	_, known := s.missed[uid]
	missed := change != feed.Removed && Missed(pod.Meta())
	switch {
	case missed && !known:
		s.missed[uid] = s.misses.add(pod.Meta())
	case known && !missed:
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
	if affected := s.misses.remove(s.missed[uid]); affected.Kind != nil {
		s.cache.Enqueue(affected)
	}
	delete(s.missed, uid)
}
