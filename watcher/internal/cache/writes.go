package cache

import (
	"slices"
	"strconv"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A version that nobody has compared counts as a possible change if it stood for this long. Tools often
// write a source twice in a row, and to doubt every pod that was starting then would restart them for nothing.
const shortestVersion = time.Second

// A Write stands for those of one source since a workload's record was last found to match it.
type Write struct {
	Ref api.Ref
	// Since is no later than the first of them.
	Since api.Second
	// Uncompared is whether a version before the latest may have had other content than the record's.
	Uncompared bool
	// wasMissing is the same for a time without the source. deletion is whether that is all that has happened.
	wasMissing, deletion bool
	// seen is when the watch delivered the first. first and last are the seconds of the first and the last.
	seen        time.Time
	first, last api.Second
}

// MayHide reports whether a container can have read a version of the source, or its absence, that nobody has compared.
func (w Write) MayHide(s source.State, now time.Time) bool {
	// A read may find a later version than the watch has delivered.
	if written := api.SecondOf(s.Meta.Written); written > w.last {
		w.deletion = w.deletion && s.Meta.Untouched
		w = w.then(Write{seen: now, last: written})
	}
	// No container starts without a source that it requires.
	return w.Uncompared || w.wasMissing && !s.Use.Gates
}

// then adds a later write.
func (w Write) then(next Write) Write {
	stood := w.stoodUntil(next)
	w.Uncompared = w.Uncompared || next.Uncompared || stood && !w.deletion
	w.wasMissing = w.wasMissing || next.wasMissing || stood && w.deletion
	w.deletion = false
	w.last = max(w.last, next.last)
	return w
}

func (w Write) stoodUntil(next Write) bool {
	// Delayed events arrive together, and then only their own whole seconds tell how far apart they were.
	// Neighbouring seconds can hold two writes in a row, but an event on time then comes early in the second of them.
	lateNeighbour := next.last-w.first == 1 && next.seen.Sub(next.last.Time()) >= shortestVersion/2
	return next.seen.Sub(w.seen) >= shortestVersion || next.last-w.first > 1 || lateNeighbour
}

// Writes has at most one item for each source.
type Writes []Write

// Add takes in a later write.
func (all Writes) Add(next Write) Writes {
	i := slices.IndexFunc(all, func(w Write) bool { return w.Ref == next.Ref })
	if i < 0 {
		return append(all, next)
	}
	all[i] = all[i].then(next)
	all[i].Since = min(all[i].Since, next.Since)
	return all
}

// TakeWrites returns the writes of the workload's sources that the watch has delivered since the last call.
func (c *Cache) TakeWrites(w *Workload) Writes {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := w.entry.writes
	w.entry.writes = nil
	return writes
}

// Backlog returns the writes that no reconcile has taken,
// and whether some workload has yet to be listed, or to be compared by this leader.
func (c *Cache) Backlog() (writes []Write, inherited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inherited = c.workloads.Len() == 0
	for e := range c.workloads.Values() {
		writes = append(writes, e.writes...)
		inherited = inherited || e.inherited
	}
	return writes, inherited
}

// writeOf describes an event. After a listing, missedSince is when the watch was last open, and else zero.
func writeOf(ref api.Ref, before, after source.Meta, missedSince time.Time) Write {
	w := Write{Ref: ref, seen: time.Now()}
	switch {
	case !missedSince.IsZero():
		w.Since = api.SecondOf(missedSince)
		w.Uncompared = api.SecondOf(after.Written) >= w.Since
	case after.Written.After(before.Written) && (!before.Written.IsZero() || after.Untouched):
		w.Since = api.SecondOf(after.Written)
	default:
		// The write has not moved the source's time, as one that only removes a key does not.
		w.Since = max(api.SecondOf(after.Written), api.SecondOf(w.seen)-pods.Skew)
		w.deletion = after.IsZero()
	}
	w.first, w.last = w.Since, w.Since
	return w
}

// A templateWrite is the write that gave a workload its present pod template.
type templateWrite struct {
	// version is the workload's resourceVersion after it, or zero if the watch did not deliver that very write.
	version uint64
	// released is when the watch delivered it, if it was a release: someone's change to an existing workload.
	released api.Second
}

func (t templateWrite) next(previous, view *workload.View, listed bool) templateWrite {
	if previous.UID != "" && previous.Template == view.Template && previous.Hash == view.Hash {
		return t
	}
	if listed {
		return templateWrite{}
	}
	next := templateWrite{version: numberOf(view.ResourceVersion)}
	last := view.Record.LastRollout()
	applied := last.Applied && !last.Forced && !last.At.Equal(previous.Record.LastRollout().At)
	if previous.UID != "" && (previous.Template != view.Template || applied) && !view.Record.RolledBack() {
		next.released = api.SecondOf(time.Now())
	}
	return next
}

// numberOf is zero for a resourceVersion that is no number.
func numberOf(resourceVersion string) uint64 {
	n, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return n
}

// Released is when the workload got its pod template from a release, or zero if it is not known to have.
func (w *Workload) Released() api.Second { return w.template.released }

// OrderOf says whether a source's last write came before the workload's pod template.
//
// Kubernetes promises no order between the resourceVersions of two resources, but they come from one counter unless
// the resources are in different etcd clusters. Numbers that are close together, from the same second, rule that out.
func (w *Workload) OrderOf(meta source.Meta) source.Order {
	const writesInASecond = 10_000
	version := numberOf(meta.ResourceVersion)
	templateWritten := api.SecondOf(api.Latest(w.SpecWritten, w.Record.LastRollout().At))
	rewritten := w.SpecWritten.After(w.Created)
	switch template := w.template.version; {
	case template == 0 && rewritten && !meta.Written.IsZero() && !meta.Written.After(w.SpecWritten):
		return source.MaybeBeforeTemplate
	case version == 0, version >= template:
		return source.AfterTemplate
	case template-version < writesInASecond && templateWritten == api.SecondOf(meta.Written):
		return source.JustBeforeTemplate
	default:
		return source.MaybeBeforeTemplate
	}
}
