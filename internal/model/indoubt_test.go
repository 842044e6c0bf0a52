package model

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/pods"
)

// This file says, from the truth, which containers nobody could show to be fresh from what the API tells.

const (
	mostSkew = time.Duration(pods.Skew) * time.Second
	// margin is what a careful reader adds to a time: its whole second, and the skew.
	margin = time.Second + mostSkew
)

// A span is a stretch of time. The zero time is before everything.
type span struct{ from, until time.Time }

func (s span) overlaps(other span) bool {
	return !s.from.After(other.until) && !other.from.After(s.until)
}

func (s span) join(other span) span {
	if other.from.Before(s.from) {
		s.from = other.from
	}
	if other.until.After(s.until) {
		s.until = other.until
	}
	return s
}

// noteImpairment is called before time passes, and after a fault that takes none.
func (w *world) noteImpairment(lasts time.Duration) {
	// A new leader looks back by the longest settle time, and a retry may come late.
	w.impaired = append(w.impaired, span{time.Now().Add(-10*settle - margin), time.Now().Add(lasts + quiet)})
}

func (w *world) isImpaired() bool {
	for _, log := range w.logs {
		if log.lags() {
			return true
		}
	}
	return w.replica == nil || w.listsFail
}

// mayHaveRead is when the pod's status allows that its container read. The node's clock adds a skew of its own.
func (p *pod) mayHaveRead() span {
	s := span{p.created.Add(-time.Second), time.Now()}
	if exited := p.exited.Add(-margin - mostSkew); exited.After(s.from) {
		s.from = exited
	}
	if p.phase >= started {
		s.until = p.started.Add(margin + mostSkew)
	}
	return s
}

// murky is the time in which the source had other content than today's, or restamp cannot tell that it had not.
// It reports whether there is any since restamp stamped the template.
func (w *world) murky(a *app, i int) (all span, exists bool) {
	c, use, known := w.sources[i], a.written.uses[i], a.written.known[i]
	now, _ := use.content(c.now())
	// Events from before that may still be on their way.
	for known > 0 && c.states[known].unseen {
		known--
	}
	if a.written.missed {
		all, exists = span{until: c.now().at}, true
	}
	for k := known; k < len(c.states); k++ {
		s := span{c.states[k].at, c.states[min(k+1, len(c.states)-1)].at}
		content, _ := use.content(c.states[k])
		inOutage := slices.ContainsFunc(w.impaired, span{s.from, s.from}.overlaps)
		if content == now && (k == known || c.states[k].compared && !inOutage) {
			continue
		}
		if k == known || a.written.optedIn {
			s.from = time.Time{}
		}
		if !exists {
			all, exists = s, true
		}
		all = all.join(s)
	}

	for grown := exists; grown; {
		before := all
		for _, outage := range w.impaired {
			if outage.overlaps(all) {
				all = all.join(outage)
			}
		}
		grown = all != before
	}
	return span{all.from.Add(-margin), all.until.Add(margin)}, exists
}

// inDoubt is true of every stale pod too, but for one that has its content from a node's cache or from before an opt-in.
func (w *world) inDoubt(a *app, p *pod) bool {
	for i, c := range w.sources {
		use := p.revision.uses[i]
		murky, exists := w.murky(a, i)
		now, _ := use.content(c.now())
		copied, _ := use.content(c.states[max(p.revision.pinned[i], 0)])
		if p.names(i) && exists && murky.overlaps(p.mayHaveRead()) || p.revision.pinned[i] >= 0 && copied != now {
			return true
		}
	}
	return false
}

func (w *world) hasPodInDoubt(a *app) bool {
	return slices.ContainsFunc(a.presentPods(), func(p *pod) bool { return w.inDoubt(a, p) })
}
