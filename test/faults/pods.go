package faults

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/cluster"
)

// A pod is the ledger's view of one.
type pod struct {
	uid types.UID
	// asOf is the revision of the store whose content it has at the least.
	asOf     int64
	template templateID
	// ofRelease is whether someone other than restamp had written the workload's template when it was created.
	ofRelease bool
	// read is what the node gave its containers, by the live source. It is empty until they have started.
	read map[sourceName]reading
	// created and reported bound what its status can tell of when it read: the second is when it turned ready.
	created, reported           time.Time
	ready, evicted, terminating bool
}

func (p pod) String() string {
	const format = "{%v, read %v between %s and %s, ready: %t}"
	return fmt.Sprintf(format, p.template, p.read, p.created.Format(time.StampMilli), p.reported.Format(time.StampMilli), p.ready)
}

// A templateID tells an app's pod templates apart.
type templateID struct {
	hash, image string
	containers  int
}

func idOf(meta metav1.ObjectMeta, spec corev1.PodSpec) templateID {
	return templateID{meta.Annotations[hashKey], spec.Containers[0].Image, len(spec.Containers)}
}

// A reading is the content that a pod has of a source, or of its copy.
type reading struct {
	key     consumedKey
	content string
}

func (l *ledger) enterPod(stored *corev1.Pod) {
	name := stored.Labels[podLabel]
	w := l.workloads[name]
	if l.pods[name] == nil {
		l.pods[name] = map[string]pod{}
	}
	before, known := l.pods[name][stored.Name]
	if !known {
		before = pod{
			uid: stored.UID, asOf: l.revision, created: l.clock(),
			template: idOf(stored.ObjectMeta, stored.Spec), ofRelease: w.released,
		}
		l.judgePins(stored)
	}
	p := before
	p.ready = isReady(stored)
	p.terminating = stored.DeletionTimestamp != nil
	p.evicted = p.evicted || isEvicted(stored)
	if !before.ready {
		p.reported = l.clock()
	}
	if len(p.read) == 0 && w.delivery != byJob {
		l.enterReads(&p, stored)
	}
	l.pods[name][stored.Name] = p

	switch {
	case w.delivery == byEviction && p.terminating && !before.terminating && !l.deletedByUser[p.uid]:
		l.judgeEviction(w, stored)
	case w.delivery == byTemplate && p.evicted && !before.evicted:
		l.judgeEarlyEviction(stored.Name, p)
	case w.delivery == byJob && stored.Status.Phase == corev1.PodSucceeded:
		w.delivered = max(w.delivered, p.asOf)
	}
	l.noteDelivery(name)
}

func (l *ledger) enterReads(p *pod, stored *corev1.Pod) {
	p.read = map[sourceName]reading{}
	uses := usesOf(stored.Spec)
	for _, read := range cluster.ReadsOf(stored) {
		name, then := sourceName(read.Source), version{string(read.UID), read.ResourceVersion}
		s := l.sources[name]
		p.read[originalOf(name)] = reading{uses[name], uses[name].of(s.data[then])}
		p.asOf = max(p.asOf, s.written[then])
	}
}

func isEvicted(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
}

func isReady(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (l *ledger) removePod(podName string) {
	for name, pods := range l.pods {
		if _, has := pods[podName]; has {
			delete(pods, podName)
			l.noteDelivery(name)
		}
	}
}

// noteDelivery takes a workload whose pods are all up to have the content of the oldest.
func (l *ledger) noteDelivery(name string) {
	w := l.workloads[name]
	if w.delivery == byJob || l.countServing(name) < w.replicas {
		return
	}
	oldest := l.revision
	for _, p := range l.pods[name] {
		if !p.terminating {
			oldest = min(oldest, p.asOf)
		}
	}
	w.delivered = max(w.delivered, oldest)
}

func (l *ledger) countServing(name string) (n int) {
	for _, p := range l.pods[name] {
		if p.ready && !p.terminating {
			n++
		}
	}
	return n
}

// oldSources names those of which the pod has other content than the present.
func (l *ledger) oldSources(p pod) (names []sourceName) {
	for name, read := range p.read {
		if s := l.sources[name]; read.content != read.key.of(s.data[s.now]) {
			names = append(names, name)
		}
	}
	return names
}

// hasUnfinishedPods reports whether some pod has old content, has yet to start, or has yet to give way to a new template's.
func (l *ledger) hasUnfinishedPods(w *account) bool {
	for _, p := range l.pods[w.name] {
		isOutgoing := w.delivery == byTemplate && w.replaces(p)
		if !p.terminating && (isOutgoing || len(p.read) == 0 || len(l.oldSources(p)) > 0) {
			return true
		}
	}
	return false
}

// replaces reports whether the pod is going with no further rollout.
func (w *account) replaces(p pod) bool {
	if w.delivery == byEviction {
		return w.record.Rollout.isUnfinished() && p.template.hash != w.rolledTo
	}
	return p.template != idOf(w.template.ObjectMeta, w.template.Spec)
}

// staying lists the pods that only another rollout would replace.
func (l *ledger) staying(w *account) (pods []pod) {
	for _, p := range l.pods[w.name] {
		if w.delivery != byJob && !p.terminating && !w.replaces(p) {
			pods = append(pods, p)
		}
	}
	return pods
}

// A finding is what the staying pods of a workload have read.
type finding uint8

const (
	// nothingYet is for Jobs, and for a workload of which some pod has yet to start.
	nothingYet finding = iota
	presentContent
	otherContent
)

func (l *ledger) podsHave(w *account) finding {
	started := 0
	for _, p := range l.staying(w) {
		if len(l.oldSources(p)) > 0 {
			return otherContent
		}
		if len(p.read) > 0 {
			started++
		}
	}
	if started == 0 || started < w.replicas {
		return nothingYet
	}
	return presentContent
}
