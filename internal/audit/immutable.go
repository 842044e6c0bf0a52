package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// A kubelet keeps an immutable source for as long as any of its pods names it. So once the source has been deleted and
// created again, each pod hands the old content on to the next that overlaps with it, however new that one is.
// Whether that has happened depends on all the pods of a node, so it is judged after the last has passed.

// sameRelease is how long before a source a revision may be created by the command that creates both.
const sameRelease api.Second = 2

// A nodeSource is a source as one node holds it.
type nodeSource struct {
	api.Ref
	node string
}

// noteHolder counts the pod among the holders of each immutable source that it names, consumed or not.
func (a *Audit) noteHolder(pod *corev1.Pod) {
	if len(a.holders) == 0 {
		return
	}
	a.holders.Add(pod)
	named := source.Named(pod.Namespace, &pod.Spec)
	slices.SortFunc(named, api.Ref.Compare)
	for _, ref := range slices.Compact(named) {
		if _, immutable := a.holders[ref]; immutable {
			a.holderCounts[nodeSource{ref, pod.Spec.NodeName}]++
		}
	}
}

// mayBeCached reports whether a node may have older content of the source than the API server.
func (a *Audit) mayBeCached(ref api.Ref) bool {
	_, immutable := a.holders[ref]
	return immutable || slices.ContainsFunc(a.recorded[ref], func(u *recordedUse) bool { return u.entry.CachedOn != "" })
}

// NeedsRevisions reports, after the last pod, whether the report depends on AddRevision.
func (a *Audit) NeedsRevisions() bool {
	return slices.ContainsFunc(a.deferred, func(o observation) bool {
		return o.workload != nil && o.workload.created+sameRelease < a.sources[o.source].created() && a.mayInherit(o)
	})
}

// AddRevision takes in a ReplicaSet or ControllerRevision. One that
// names a source and is older shows that another source had the name before.
func (a *Audit) AddRevision(meta *metav1.ObjectMeta, pod *corev1.PodSpec) {
	for _, ref := range source.Named(meta.Namespace, pod) {
		_, immutable := a.holders[ref]
		if immutable && api.SecondOf(meta.CreationTimestamp.Time)+sameRelease < a.sources[ref].created() {
			a.nameReused[ref] = true
		}
	}
}

// mayInherit reports whether the pod may have overlapped on its node with one that has gone, unseen by restamp.
func (a *Audit) mayInherit(o observation) bool {
	// These controllers wait until a pod has gone before they create its successor.
	waits := o.owner.Kind == statefulSetKind || o.owner.Kind == daemonSetKind
	if waits && a.holderCounts[nodeSource{o.source, o.node}] == 1 {
		return false
	}
	return !slices.ContainsFunc(a.recorded[o.source], func(u *recordedUse) bool {
		return u.entry.Watch == api.Watched && u.entry.UID == a.sources[o.source].UID
	})
}

// judgeByNode has the last word on a consumer of a source that may be cached.
func (a *Audit) judgeByNode(o observation) judgement {
	s := a.sources[o.source]
	for _, recorded := range a.recorded[o.source] {
		nodes := recorded.entry.CachedOn
		switch {
		case !nodes.Has(o.node):
		case nodes != api.AnyNode && covers(o.keys, recorded.keys):
			return judged(pods.Stale, CachedOnNode, s.created())
		default:
			return judged(max(o.verdict, pods.InDoubt), CachedOnNode, s.created())
		}
	}

	oldest, held := a.holders[o.source][o.node]
	switch {
	case o.vouchedFor:
		return o.judgement
	case held && api.SecondOf(oldest) < s.created():
		return judged(max(o.verdict, pods.InDoubt), CachedOnNode, s.created())
	case a.nameReused[o.source] && a.mayInherit(o):
		return judged(max(o.verdict, pods.InDoubt), NameReused, s.created())
	default:
		return o.judgement
	}
}
