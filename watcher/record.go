package watcher

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
)

// A write of the record alone restarts nothing, but it makes the Deployment
// controller rewrite a ReplicaSet, and runs every other mutating webhook. So these writes are spaced.
const (
	// writeInterval is the first pause after a run of writes. It doubles, as for rollouts.
	writeInterval = time.Second
	// repeatInterval is the same for writes of one and the same record, which something else must have replaced.
	repeatInterval = 30 * time.Second
	// restoreInterval is the longest pause before a record that was dropped is put back.
	restoreInterval = 5 * time.Second

	// refreshInterval spaces the writes that only note a new version of the same content.
	// They save one read after a restart, which is worth little if it serves many workloads.
	refreshInterval = 10 * time.Minute
	manyDependents  = 10
	sharedRefresh   = time.Hour
)

// recordWrites is the recent history of a workload's writes of the record alone.
type recordWrites struct {
	streak, repeats gate.Streak
	// last is the record of the last write, and contested whether an Event has said that it keeps being replaced.
	last      workload.Checksum
	contested bool
	// nextRefresh is the earliest time to note new versions,
	// and shared whether that was put off for a source with many dependents.
	nextRefresh time.Time
	shared      bool

	// unwritten is a record that stands in for the stored one, for as long as that is the one seen at unwrittenAt.
	unwritten   *api.Record
	unwrittenAt cache.Tick
	// mutates is whether the last dry run changed the pod template.
	mutates bool
}

// unwritten returns the record that the workload should have, if that is not the stored one.
func (r *reconciler) unwritten() *api.Record {
	h := r.state.records
	if h == nil {
		return nil
	}
	if h.unwrittenAt != r.workload.RecordSeen {
		h.unwritten = nil
	}
	return h.unwritten
}

// countDrop notes a write that has dropped the hash and the record.
func (r *reconciler) countDrop() {
	w, s := r.workload, r.state
	if w.LostRecord != nil && w.Hash == "" && w.RecordSeen != s.dropSeen {
		s.drops = s.drops.Add(time.Now())
		s.dropSeen = w.RecordSeen
	}
}

// record writes the record alone, or else goes by it from memory until it can be written.
func (r *reconciler) record(ctx context.Context, p *plan) error {
	if r.state.records == nil {
		r.state.records = &recordWrites{}
	}
	h, written := r.state.records, false
	if next := r.nextWrite(p); time.Now().Before(next) {
		r.requeueAt(next)
	} else {
		var err error
		if written, err = r.writeRecord(ctx, p); err != nil {
			return err
		}
	}
	h.unwritten = nil
	if !written {
		h.unwritten, h.unwrittenAt = p.Record, r.workload.RecordSeen
		if h.mutates {
			p.notices = append(p.notices, advice.RecordNotWritten())
		}
	}
	r.announce(p)
	if !written {
		p.Outcome = decide.Keep
	}
	return nil
}

// nextWrite is the earliest time for the plan's write.
func (r *reconciler) nextWrite(p *plan) time.Time {
	h := r.state.records
	now := time.Now()
	next := h.streak.Next(writeInterval)
	if until := h.repeats.Next(repeatInterval); now.Before(until) && h.last == workload.RecordSum(p.Record.String()) {
		next = api.Latest(next, until)
		if !h.contested && r.workload.Record != nil {
			h.contested = true
			r.warn(advice.RecordContested())
		}
	}
	switch {
	case r.workload.Record == nil:
		return slices.MinFunc([]time.Time{next, h.streak.Last.Add(restoreInterval)}, time.Time.Compare)
	case p.Reason == decide.VersionsMoved:
		if !h.shared && r.onlySharedMoved(p) {
			// The jitter spreads the writes of all those dependents.
			h.shared = true
			h.nextRefresh = now.Add(wait.Jitter(sharedRefresh, 1))
		}
		return api.Latest(next, h.nextRefresh)
	default:
		return next
	}
}

// onlySharedMoved reports whether every source with a new version has many dependents.
func (r *reconciler) onlySharedMoved(p *plan) bool {
	for i, use := range r.workload.Uses {
		stored, _ := r.workload.Record.Find(p.Record.Entries[i])
		_, dependents := r.cache.Source(use.Ref)
		if stored.Version != p.Record.Entries[i].Version && dependents <= manyDependents {
			return false
		}
	}
	return true
}

// writeRecord tries a dry run first, since another admission webhook or policy may change
// the pod template on any write, and so restart the pods.
func (r *reconciler) writeRecord(ctx context.Context, p *plan) (written bool, err error) {
	w, h := r.workload, r.state.records
	// Without these, a change after the next restart of restamp could be missed, which is worse than one rollout.
	essential := p.Reason == decide.FirstRecord || p.Reason == decide.SourcesMoved
	mode := asDryRun
	if essential {
		mode = forReal
	}
	patched, err := r.patch(ctx, p, mode)
	if err == nil && mode == asDryRun && r.state.lag.Load() == nil {
		mode, patched, err = r.afterDryRun(ctx, p, patched)
	}
	if err != nil {
		return false, err
	}

	now := time.Now()
	h.streak = h.streak.Add(writeInterval, now)
	h.shared = false
	h.mutates = patched.TemplateSum() != w.Template
	written = r.state.lag.Load() != nil
	if written { // Only a stored patch begins a lag.
		if h.last != patched.RecordSum() {
			h.last = patched.RecordSum()
			h.repeats = gate.Streak{}
		}
		h.repeats = h.repeats.Add(repeatInterval, now)
		h.contested = h.contested && h.repeats.Count > 1
	}
	h.nextRefresh = (time.Time{})
	if p.Reason == decide.VersionsMoved {
		h.nextRefresh = now.Add(refreshInterval)
	}
	if mode == forReal && h.mutates {
		h.mutates = false
		r.warn(advice.TemplateMutated())
	}
	return written, nil
}

// afterDryRun writes the record in a way that leaves the pod template alone, if there is one.
func (r *reconciler) afterDryRun(
	ctx context.Context,
	p *plan,
	tried *workload.Object,
) (patchMode, *workload.Object, error) {
	if tried.TemplateSum() == r.workload.Template {
		patched, err := r.patch(ctx, p, forReal)
		return forReal, patched, err
	}
	if !r.workload.Kind.BuiltIn() {
		return asDryRun, tried, nil
	}
	patched, err := r.patch(ctx, p, throughStatus)
	if apierrors.IsForbidden(err) {
		return asDryRun, tried, nil
	}
	return throughStatus, patched, err
}
