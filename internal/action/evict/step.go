package evict

import (
	"cmp"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/workload"
)

// A Set is a StatefulSet's or DaemonSet's pods, and what its spec asks of them.
type Set struct {
	Pods     []Pod
	Desired  int
	MinReady time.Duration
	// Deadline is how long a new pod may be missing or unready, or an old one may fail to go, as on a node that is down.
	Deadline time.Duration
	// Progressed is no earlier than when the last pod went.
	Progressed time.Time
}

// Step says how the rollout stands, and which pod to evict now, if any.
// It follows from the pods alone, so a new leader carries on.
func (s Set) Step(now time.Time) (workload.Phase, *Pod) {
	// Names differ in their ordinals, so the shorter has the lower one.
	pods := slices.SortedFunc(slices.Values(s.Pods), func(a, b Pod) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	find := func(matches func(Pod) bool) *Pod {
		if i := slices.IndexFunc(pods, matches); i >= 0 {
			return new(pods[i])
		}
		return nil
	}

	replacing := func(p Pod) bool { return p.Terminating || !p.Old && !p.Ready }
	overdue := func(p Pod) bool { return replacing(p) && now.Sub(p.Since) >= s.Deadline }
	justReady := func(p Pod) bool { return !p.Old && s.MinReady > 0 && now.Sub(p.Since) < s.MinReady }
	unready := find(func(p Pod) bool { return p.Old && !p.Ready })

	switch {
	case find(overdue) != nil:
		return workload.Failed, nil
	case find(replacing) != nil, find(justReady) != nil:
		return workload.Rolling, nil
	case unready != nil:
		// It serves nothing, and may be what the change mends.
		// The lowest goes first, since a StatefulSet creates no pod above an unready one.
		return workload.Rolling, unready
	case len(pods) < s.Desired && now.Sub(s.Progressed) >= s.Deadline:
		return workload.Failed, nil
	case len(pods) < s.Desired:
		return workload.Rolling, nil
	}
	slices.Reverse(pods)
	if old := find(func(p Pod) bool { return p.Old }); old != nil {
		return workload.Rolling, old
	}
	return workload.Complete, nil
}
