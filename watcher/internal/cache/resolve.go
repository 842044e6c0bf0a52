package cache

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// maxAge is how long workloads share the read of an object whose changes no watch reports.
const maxAge = time.Second

// A read is a snapshot of a source, and when it was taken.
type read struct {
	*source.Snapshot
	key   api.KeyID
	began Tick
	ended time.Time
}

// A Resolver gathers what one reconcile knows of a workload's sources.
type Resolver struct {
	// States has an item for each of the workload's uses.
	States []source.State

	cache    *Cache
	workload *Workload
	key      *digest.Key
}

// Resolve finds the state of each of the workload's sources, without reading the data of any that may roll it.
func (c *Cache) Resolve(ctx context.Context, w *Workload, key *digest.Key) (*Resolver, error) {
	if err := c.search(ctx, w); err != nil {
		return nil, err
	}
	r := &Resolver{States: make([]source.State, len(w.Uses)), cache: c, workload: w, key: key}
	for i, use := range w.Uses {
		s, known := c.source(use.Ref)
		var err error
		switch {
		case s == nil:
			err = live.ErrOutdated
		case !known:
			err = r.lookUp(ctx, s, use)
		}
		switch {
		case err != nil:
		case use.Kind == api.SecretProviderClass:
			r.States[i], err = r.classState(ctx, use)
		default:
			r.readBeforeConsent(ctx, s, use)
			r.States[i], err = r.state(s, use)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Resolver) classState(ctx context.Context, use source.Use) (source.State, error) {
	meta, _ := r.cache.Source(use.Ref)
	mounts, err := r.cache.config.Classes.Mounts(ctx, r.workload.View, use, r.key)
	return source.ClassState(use, meta, mounts), err
}

func (c *Cache) source(ref api.Ref) (s *sourceEntry, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s = c.sources.Get(ref)
	return s, s != nil && s.known
}

// lookUp finds out whether a newly named source is in the watch, and at which version.
func (r *Resolver) lookUp(ctx context.Context, s *sourceEntry, use source.Use) error {
	s.requesting.Lock()
	defer s.requesting.Unlock()
	// The record does not hold consent, so a source in another namespace always takes a request.
	var meta source.Meta
	home := r.workload.Namespace
	if entry, _ := r.workload.Record.Find(use.Entry(home)); use.Namespace == home {
		meta = source.Meta{Version: entry.Version, Watch: entry.Watch, Selected: true}
	}
	if r.cache.setFirstMeta(s, meta, false) {
		return nil
	}

	object, err := r.cache.config.Metadata.Resource(use.Kind.API()).
		Namespace(use.Namespace).
		Get(ctx, use.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		meta = source.MetaOf(&object.ObjectMeta, use.Kind.Selector(r.cache.config.ConfigSelector))
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && use.Namespace != home:
		meta = source.Meta{}
	default:
		return fmt.Errorf("looking up %s: %w", use.Ref, err)
	}
	r.cache.setFirstMeta(s, meta, true)
	return nil
}

// setFirstMeta gives a source its metadata, unless an event has meanwhile. Metadata
// that is not certain is taken only if a recent event confirms it.
func (c *Cache) setFirstMeta(s *sourceEntry, meta source.Meta, certain bool) (known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if latest, asCreated := c.recent.recall(s.ref, meta); !s.known && (certain || latest) {
		s.known = true
		s.meta = meta
		s.asCreated = asCreated
		if !certain {
			s.confirmed = api.SecondOf(time.Now())
		}
	}
	return s.known
}

func (r *Resolver) state(s *sourceEntry, use source.Use) (source.State, error) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	switch {
	case r.canReuse(s, use):
		return r.stateAsRead(s, s.last, use)
	case s.meta.Selected:
		return source.State{Use: use, Depth: source.Listed, Meta: s.meta}, nil
	default:
		return source.State{Use: use, Depth: source.Unseen, Meta: source.Meta{Producer: s.meta.Producer}}, nil
	}
}

// stateAsRead is called with the cache locked.
func (r *Resolver) stateAsRead(s *sourceEntry, last *read, use source.Use) (source.State, error) {
	state, err := last.State(use, r.workload.Namespace)
	state.AsCreated = s.asCreated && state.Meta.Version == s.meta.Version
	if use.Namespace != r.workload.Namespace && s.beforeConsent != nil &&
		s.beforeConsent.SameContent(last.Snapshot, use.Selection) {
		state.Meta.Written = s.beforeConsent.Meta.Written
	}
	return state, err
}

// canReuse reports whether the source's last read is good for this reconcile. The cache is locked.
func (r *Resolver) canReuse(s *sourceEntry, use source.Use) bool {
	switch last := s.last; {
	case last == nil, last.key != r.key.ID(), !last.Covers(use.Selection):
		return false
	case last.began < r.workload.RecordSeen:
		// The webhook may have recorded newer content than this.
		return false
	case s.meta.Selected && last.Presence != source.Withheld:
		return last.began > s.delivered || last.Meta.Version == s.meta.Version
	default:
		return last.began > r.workload.entry.enqueued && time.Since(last.ended) < maxAge
	}
}

// Read fills in the content of a source, with no request if another dependent has just made one.
func (r *Resolver) Read(ctx context.Context, ref api.Ref) (err error) {
	s, _ := r.cache.source(ref)
	if s == nil {
		return live.ErrOutdated
	}
	s.requesting.Lock()
	defer s.requesting.Unlock()
	last, selections := r.selections(s)
	if last == nil {
		last = &read{key: r.key.ID(), began: r.cache.now()}
		if last.Snapshot, err = r.cache.config.Reader.Read(ctx, r.key, ref, selections); err != nil {
			return err
		}
		last.ended = time.Now()
	}

	// If an event has overtaken the read by now, it has queued another reconcile too.
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	s.last = last
	for i, use := range r.workload.Uses {
		if use.Ref == ref && err == nil {
			r.States[i], err = r.stateAsRead(s, last, use)
		}
	}
	return err
}

// selections returns the last read if that will do. Otherwise it lists what
// every dependent consumes of the source, so that one read serves them all.
func (r *Resolver) selections(s *sourceEntry) (reusable *read, selections []source.Selection) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	needsRead := func(use source.Use) bool { return use.Ref == s.ref && !r.canReuse(s, use) }
	if !slices.ContainsFunc(r.workload.Uses, needsRead) {
		return s.last, nil
	}
	add := func(view *workload.View) {
		for _, use := range view.Uses {
			if use.Ref == s.ref {
				selections = append(selections, use.Selection)
			}
		}
	}
	add(r.workload.View)
	for _, e := range s.dependents {
		add(e.view)
	}
	return nil, selections
}
