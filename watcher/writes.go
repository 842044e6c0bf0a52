package watcher

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/watcher/internal/cache"
)

// takeWrites adds what the watch has delivered to the writes that earlier reconciles have left open.
func (r *reconciler) takeWrites() {
	if r.restampedSinceWrites() {
		r.state.writes = nil
	}
	for _, write := range r.cache.TakeWrites(r.workload) {
		r.state.writes = r.state.writes.Add(write)
		r.state.writesTaken = api.SecondOf(time.Now())
		r.state.writesHash = r.workload.Hash
	}
}

// restampedSinceWrites reports whether a release has come after the open writes, so that its pods know nothing of them.
func (r *reconciler) restampedSinceWrites() bool {
	w, s := r.workload, r.state
	return s.writesTaken != 0 && s.writesTaken <= api.SecondOf(w.SpecWritten) && s.writesHash != w.Hash
}

// dated returns the sources with what is known of the time of their writes.
func (r *reconciler) dated(sources []source.State) []source.State {
	for i := range sources {
		s := &sources[i]
		s.Writes = source.Writes{Order: r.workload.OrderOf(s.Meta)}
		if j := slices.IndexFunc(r.state.writes, func(w cache.Write) bool { return w.Ref == s.Use.Ref }); j >= 0 {
			write := r.state.writes[j]
			s.Writes.Since = write.Since
			s.Writes.Uncompared = write.MayHide(*s, time.Now())
		}
		if r.workload.Inherited {
			r.addOutage(s)
		}
	}
	return sources
}

// keepOpenWrites forgets the writes that the plan has dealt with.
// It keeps those of content that differs from the record, so that it is known since when, should that change back.
func (r *reconciler) keepOpenWrites(p *plan) {
	r.state.writes = nil
	r.state.writesHash = r.workload.Hash
	if r.workload.Inherited {
		r.state.writesTaken = api.SecondOf(time.Now())
	}
	r.cache.SetCompared(r.workload)
	if p.Outcome == decide.Roll {
		return
	}
	for _, s := range p.Triggers {
		if s.Writes.Since != 0 && !slices.Contains(p.Doubted, s.Use.Ref) {
			r.state.writes = r.state.writes.Add(cache.Write{Ref: s.Use.Ref, Since: s.Writes.Since, Uncompared: true})
		}
	}
}
