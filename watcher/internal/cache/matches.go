package cache

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// matches are the sources that a workload's patterns have found. Most workloads have no patterns.
type matches struct {
	// delivered is the view without them.
	delivered *workload.View
	found     sets.Set[api.Ref]
	// searched is whether found is complete. Events then keep it so.
	searched bool
}

// withMatches returns the view with a use for each of its matches. The cache is locked.
func (c *Cache) withMatches(e *workloadEntry, view *workload.View) *workload.View {
	if len(view.Patterns) == 0 {
		c.stopMatching(e)
		return view
	}
	if e.matches == nil || !e.matches.delivered.SamePatterns(view) {
		e.matches = &matches{found: sets.New[api.Ref]()}
		if c.matchers[view.Namespace] == nil {
			c.matchers[view.Namespace] = sets.New[*workloadEntry]()
		}
		c.matchers[view.Namespace].Insert(e)
	}
	e.matches.delivered = view
	return view.Including(e.matches.found.UnsortedList())
}

func (c *Cache) stopMatching(e *workloadEntry) {
	e.matches = nil
	if c.matchers[e.view.Namespace].Delete(e).Len() == 0 {
		delete(c.matchers, e.view.Namespace)
	}
}

// match tells the namespace's patterns that a source is in the watch, or no longer. The cache is locked.
func (c *Cache) match(ref api.Ref, selected bool) {
	for e := range c.matchers[ref.Namespace] {
		m := e.matches
		switch {
		case m.found.Has(ref) == selected, !m.delivered.Matches(ref):
			continue
		case !selected:
			m.found.Delete(ref)
		case len(m.found) <= source.MaxUses:
			m.found.Insert(ref)
		}
		c.setView(e, c.withMatches(e, m.delivered))
	}
}

// search lists the sources whose events came before the workload's patterns were known.
func (c *Cache) search(ctx context.Context, w *Workload) error {
	c.mu.Lock()
	m := w.entry.matches
	searched := m == nil || m.searched
	c.mu.Unlock()
	if searched {
		return nil
	}

	refs, err := c.config.Reader.Matching(ctx, w.Namespace, w.View)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.entry.matches == m && m.delivered.SamePatterns(w.View) {
		m.searched = true
		m.found.Insert(refs...)
		c.setView(w.entry, c.withMatches(w.entry, m.delivered))
	}
	if !w.entry.view.SameSettings(w.View) {
		return live.ErrOutdated
	}
	return nil
}
