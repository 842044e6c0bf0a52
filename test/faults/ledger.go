package faults

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// A ledger knows which content each pod has read, and so which rollouts are owed and which are not.
type ledger struct {
	mu       sync.Mutex
	revision int64
	broken   error
	// clock dates each write as it arrives.
	clock func() time.Time

	sources   map[sourceName]*sourceHistory
	workloads map[string]*account
	// retiredKeys are those that no record may go on naming.
	retiredKeys map[string]bool
	// pods are by their workload, and then by name. jobs are all that some workload has owned.
	pods map[string]map[string]pod
	jobs map[types.UID]bool
	// deletedByUser are the pods that the campaign itself takes away.
	deletedByUser map[types.UID]bool
	// calledCurrent keeps each wrong answer of restamp status to one error.
	calledCurrent map[staleness]bool
	// revisions has the content of each pinned revision's first pod with copies.
	revisions map[revision]string
	page      page
}

// A page is what has happened since the last one was turned.
type page struct {
	// The missed workloads are those that are on old content at its end.
	mixes  [mixCount]counts
	extras []extra
	coverage
	// wrong are the faults of pinning, eviction, order and restamp status.
	wrong []error
}

// A sourceName is spelled as in the record: "secret/db".
type sourceName string

// A version is a UID and a resourceVersion.
type version struct{ UID, RV string }

type sourceHistory struct {
	now version
	// forImage is the image that its last change was released with, if any.
	forImage string
	data     map[version]map[string]string
	// written has the revision of the store at which each version came.
	written   map[version]int64
	writtenAt map[version]time.Time
	// gone is for a copy that has been deleted. A pod may have read it just before.
	gone bool
}

// at is the version that the source had at a revision of the store, or zero.
func (s *sourceHistory) at(revision int64) (then version) {
	for v, written := range s.written {
		if written <= revision && written > s.written[then] {
			then = v
		}
	}
	return then
}

func newLedger() *ledger {
	return &ledger{
		sources: map[sourceName]*sourceHistory{}, workloads: map[string]*account{}, retiredKeys: map[string]bool{},
		pods: map[string]map[string]pod{}, jobs: map[types.UID]bool{}, revisions: map[revision]string{},
		deletedByUser: map[types.UID]bool{}, calledCurrent: map[staleness]bool{}, clock: time.Now,
	}
}

// enter takes the store's next write.
func (l *ledger) enter(revision int64, object runtime.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revision = revision
	switch o := object.(type) {
	case *corev1.ConfigMap:
		l.enterSource(configMapNamed(o.Name), o.ObjectMeta, o.Data)
	case *corev1.Secret:
		data := map[string]string{}
		for key, value := range o.Data {
			data[key] = string(value)
		}
		l.enterSource(secretNamed(o.Name), o.ObjectMeta, data)
	case *appsv1.Deployment:
		l.enterWorkload(o.ObjectMeta, o.Spec.Template, byTemplate, 1)
	case *appsv1.StatefulSet:
		l.enterWorkload(o.ObjectMeta, o.Spec.Template, deliveryOf(o.ObjectMeta), int(*o.Spec.Replicas))
	case *appsv1.DaemonSet:
		l.enterWorkload(o.ObjectMeta, o.Spec.Template, deliveryOf(o.ObjectMeta), 1)
	case *batchv1.CronJob:
		l.enterCronJob(o)
	case *batchv1.Job:
		l.enterJob(o)
	case *corev1.Pod:
		l.enterPod(o)
	}
}

// remove takes the deletion of a key of the store. The only sources that go are copies.
func (l *ledger) remove(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	resource, name, _ := strings.Cut(strings.TrimPrefix(key, "/registry/"), "s/"+appNamespace+"/")
	if resource == "pod" {
		l.removePod(name)
	} else if s := l.sources[sourceName(resource+"/"+name)]; s != nil {
		s.gone = true
	}
}

func configMapNamed(name string) sourceName { return sourceName("configmap/" + name) }
func secretNamed(name string) sourceName    { return sourceName("secret/" + name) }

func (l *ledger) enterSource(name sourceName, meta metav1.ObjectMeta, data map[string]string) {
	s := l.sources[name]
	if s == nil {
		s = &sourceHistory{data: map[version]map[string]string{}, written: map[version]int64{}, writtenAt: map[version]time.Time{}}
		l.sources[name] = s
	}
	before := s.data[s.now]
	s.now, s.forImage = version{string(meta.UID), strconv.FormatInt(l.revision, 10)}, meta.Annotations[forImageKey]
	s.data[s.now], s.written[s.now] = data, l.revision
	s.writtenAt[s.now], s.gone = l.clock(), false

	var consumer *account
	for _, w := range l.workloads {
		if key, uses := w.uses[name]; uses && key.of(before) != key.of(data) {
			w.owed++
			consumer = w
		}
	}
	if consumer != nil {
		l.page.mixes[mixOf(consumer.app)].changes++
	}
}

func (l *ledger) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broken = err
}

func (l *ledger) reached(revision int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken == nil && l.revision < revision {
		return fmt.Errorf("the ledger is at revision %d of %d", l.revision, revision)
	}
	return l.broken
}

// keysInUse lists the keys that the records name.
func (l *ledger) keysInUse() map[string]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	keys := map[string]bool{}
	for _, w := range l.workloads {
		keys[w.lastKey] = true
	}
	return keys
}

func (l *ledger) retire(keys map[string]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retiredKeys = keys
}

// stale names the workloads whose pods have old content.
func (l *ledger) stale() error { return l.staleBeside(nil) }

// staleBeside leaves out the workloads of some apps.
func (l *ledger) staleBeside(except []*app) error {
	return l.check(except, func(*account) bool { return false })
}

// unsettled also names those whose record would make restamp act.
func (l *ledger) unsettled() error {
	return l.check(nil, func(w *account) bool {
		return l.isBehind(w) || w.record.isDue() || w.record.Rollout.isUnfinished() || l.retiredKeys[w.record.Key]
	})
}

func (l *ledger) check(except []*app, recordWanting func(*account) bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var errs []error
	for name, w := range l.workloads {
		if slices.ContainsFunc(except, func(a *app) bool { return a.name == w.app }) {
			continue
		}
		if l.hasMissed(w) {
			errs = append(errs, fmt.Errorf("%s has missed a rollout: it has the pods %+v, and the record %s", name, l.pods[name], w.recordText))
		} else if recordWanting(w) {
			errs = append(errs, fmt.Errorf("%s is left with the record %s", name, w.recordText))
		}
	}
	return errors.Join(errs...)
}

// hasMissed goes by what the pods have read, and not by the template or the record.
func (l *ledger) hasMissed(w *account) bool {
	if w.delivery == byJob {
		return l.lacksJob(w)
	}
	return l.countServing(w.name) < w.replicas || l.hasUnfinishedPods(w) || l.pinsOldContent(w.name, w)
}

func (l *ledger) turnPage() page {
	l.mu.Lock()
	defer l.mu.Unlock()
	turned := l.page
	l.page = page{}
	for _, w := range l.workloads {
		w.owed, w.jobsOwed, w.unstamped = 0, 0, false
		if l.hasMissed(w) {
			turned.mixes[mixOf(w.app)].missed++
		}
	}
	return turned
}
