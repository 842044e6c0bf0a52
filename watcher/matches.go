package watcher

import (
	"context"
	"maps"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// matches are the sources that a workload's patterns have found. Most workloads have none.
type matches struct {
	// delivered is the view without them.
	delivered *workload.View
	found     map[api.Ref]bool
	// searched is whether found is complete. Events then keep it so.
	searched bool
}

// widen returns the view with its matches. The index is locked.
func (x *index) widen(t *tracked, view *workload.View) *workload.View {
	if len(view.Patterns) == 0 {
		x.stopMatching(t)
		return view
	}
	if t.matches == nil || !t.matches.delivered.SamePatterns(view) {
		t.matches = &matches{found: map[api.Ref]bool{}}
		if x.matchers[view.Namespace] == nil {
			x.matchers[view.Namespace] = map[*tracked]struct{}{}
		}
		x.matchers[view.Namespace][t] = struct{}{}
	}
	t.matches.delivered = view
	return view.Including(slices.Collect(maps.Keys(t.matches.found)))
}

func (x *index) stopMatching(t *tracked) {
	if t.matches == nil {
		return
	}
	namespace := t.matches.delivered.Namespace
	if delete(x.matchers[namespace], t); len(x.matchers[namespace]) == 0 {
		delete(x.matchers, namespace)
	}
	t.matches = nil
}

// match tells the namespace's patterns that a source is in the watch, or no longer. The index is locked.
func (x *index) match(ref api.Ref, selected bool) {
	for t := range x.matchers[ref.Namespace] {
		m := t.matches
		switch {
		case m.found[ref] == selected, !m.delivered.Matches(ref):
			continue
		case !selected:
			delete(m.found, ref)
		case len(m.found) <= source.MaxUses:
			m.found[ref] = true
		}
		x.setView(t, x.widen(t, m.delivered))
	}
}

// search finds the sources that went by before the workload's patterns were known.
func (w *watcher) search(ctx context.Context, t *tracked) error {
	w.index.mu.Lock()
	m := t.matches
	if m == nil || m.searched {
		w.index.mu.Unlock()
		return nil
	}
	view := m.delivered
	w.index.mu.Unlock()

	refs, err := w.Reader.Matching(ctx, view.Namespace, view)
	if err != nil {
		return err
	}
	w.index.mu.Lock()
	defer w.index.mu.Unlock()
	if t.matches == m {
		m.searched = true
		for _, ref := range refs {
			m.found[ref] = true
		}
		w.index.setView(t, w.index.widen(t, m.delivered))
	}
	return nil
}
