package audit

import (
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pods"
)

// A standing is the field of the Summary that counts a workload. They go from the best to the worst.
type standing uint8

const (
	fresh standing = iota
	unchecked
	sameSecond
	refreshed
	inDoubt
	stale
)

func (k groupKey) standing() standing {
	switch {
	case k.verdict == pods.Stale:
		return stale
	case k.reason == SameSecond:
		return sameSecond
	case k.refreshed:
		return refreshed
	default:
		return inDoubt
	}
}

func (a *Audit) worsen(owner inspect.Name, s standing) { a.standing[owner] = max(a.standing[owner], s) }

func (a *Audit) summary() Summary {
	var counts [stale + 1]int
	for _, s := range a.standing {
		counts[s]++
	}
	return Summary{
		Pods:       a.podCount,
		Workloads:  len(a.standing),
		Stale:      counts[stale],
		InDoubt:    counts[inDoubt],
		Refreshed:  counts[refreshed],
		SameSecond: counts[sameSecond],
		Unchecked:  counts[unchecked],
		Fresh:      counts[fresh],
	}
}
