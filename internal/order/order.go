// Package order follows restamp.io/after: which workloads come before one, and whether any keeps its rollout waiting.
package order

import (
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// maxWorkloads bounds a search, since tenants draw the graph.
const maxWorkloads = 100

// A Finder returns the workload that has the stamp for a name, or nil if the installation rolls none of that name.
type Finder func(workload.Sibling) (*workload.View, error)

// Before returns the workloads that come before w, directly or through others. It leaves out
// a name that is unknown or leads back to w, and complains of it.
func Before(w *workload.View, find Finder) (before []*workload.View, complaints []string, err error) {
	for _, name := range w.After {
		reached, err := reach(name, find)
		complain := func(problem string) {
			complaints = append(complaints, fmt.Sprintf("%s: %s %s", api.AfterAnnotation, name, problem))
		}
		switch {
		case err != nil:
			return nil, nil, err
		case len(reached) == 0:
			complain("does not exist in this namespace, or restamp does not roll it, so nothing waits for it")
		case has(reached, w):
			complain("leads back to this workload, so nothing waits for it: break the cycle")
		case len(reached) == maxWorkloads:
			complain(fmt.Sprintf("leads to %d workloads or more, which is the limit, so nothing waits for it", maxWorkloads))
		default:
			before = append(before, reached...)
		}
	}
	return before, complaints, nil
}

// reach returns the named workload, and all that come before it.
func reach(first workload.Sibling, find Finder) (reached []*workload.View, err error) {
	for names := []workload.Sibling{first}; len(names) > 0 && len(reached) < maxWorkloads; names = names[1:] {
		w, err := find(names[0])
		if err != nil {
			return nil, err
		}
		if w != nil && !has(reached, w) {
			reached = append(reached, w)
			names = append(names, w.After...)
		}
	}
	return reached, nil
}

func has(all []*workload.View, w *workload.View) bool {
	return slices.ContainsFunc(all, func(other *workload.View) bool { return other.UID == w.UID })
}

// pending reports whether a workload has yet to bring a source's change to its pods. The source has been
// read, and follower is the record of the workload that asks.
func pending(first *workload.View, changed source.State, follower *api.Record, now time.Time) bool {
	ref := changed.Use.From(first.Namespace)
	for _, use := range first.Uses {
		entry, recorded := use.Find(first.Record, first.Namespace)
		if use.Ref != changed.Use.Ref || use.Excluded || !recorded {
			continue
		}
		owed := slices.Contains(first.Record.DueFor, ref) || slices.Contains(first.Record.Declined(), ref)
		if owed || outdated(first, use, entry, changed, follower) {
			return true
		}
		// A release may bring the content with a template of its own, so any rollout in progress counts.
		phase := rollout.Phase(first, now)
		hasContent := use.Kind != api.SecretProviderClass && changed.Presence == source.Present
		released := hasContent && !first.SpecWritten.Before(changed.Meta.Written)
		bringsIt := released || slices.Contains(first.Record.LastRollout().For, ref)
		if phase == workload.Rolling || bringsIt && (phase == workload.Failed || phase == workload.Paused) {
			return true
		}
	}
	return false
}

// outdated reports whether the workload is about to roll for the source.
func outdated(first *workload.View, use source.Use, entry api.Entry, changed source.State, follower *api.Record) bool {
	switch own, _ := follower.Find(entry); {
	case use.Kind == api.SecretProviderClass:
		// Its pods have the versions that the follower's had, and have yet to report the rotation.
		return entry.Watch == api.Watched && entry.Digest != "" && entry.Digest == own.Digest && !first.Progress.Phase.Idle()
	case changed.Presence != source.Present:
		return entry.Watch == api.Watched
	case !use.Condition.Met(changed.Meta), changed.Meta.Watch != api.Watched:
		return false
	case !changed.Snapshot.Covers(use.Selection):
		// The watcher has yet to read its keys.
		return entry.Version != changed.Meta.Version
	default:
		return changed.Snapshot.Differs(use.Selection, entry)
	}
}
