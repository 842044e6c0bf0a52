package watcher

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// shelfLife is how long workloads share the read of an object whose changes no watch reports.
const shelfLife = time.Second

// A reading is a read of a source, placed in time.
type reading struct {
	*source.Snapshot
	key   api.KeyID
	began tick
	ended time.Time
}

// A look gathers what one review knows of a workload's sources.
type look struct {
	*watcher
	tracked *tracked
	view    *workload.View
	key     *digest.Key
	// states has an item for each of the view's uses.
	states []source.State
}

// errMovedOn ends a review whose workload no longer names a source. Another review is queued.
var errMovedOn = apierrors.NewConflict(corev1.Resource("workload"), "", nil)

// glance fills the states without reading any data.
func (l *look) glance(ctx context.Context) error {
	l.states = make([]source.State, len(l.view.Uses))
	for i, use := range l.view.Uses {
		n, known := l.index.node(use.Ref)
		if n == nil {
			return errMovedOn
		}
		if !known {
			if err := l.locate(ctx, n, use); err != nil {
				return err
			}
		}
		var err error
		if l.states[i], err = l.sight(n, use); err != nil {
			return err
		}
	}
	return nil
}

// locate finds out whether a newly named source is in the watch, and at which version.
func (l *look) locate(ctx context.Context, n *node, use source.Use) error {
	n.asking.Lock()
	defer n.asking.Unlock()
	// The record does not hold consent, so a source elsewhere is always looked up.
	if use.Namespace == l.view.Namespace {
		stored, _ := api.ParseRecord(l.view.Record)
		entry, _ := stored.Find(use.Entry(l.view.Namespace))
		if l.index.place(n, use.Ref, source.Meta{Version: entry.Version, Watch: entry.Watch, Selected: true}, false) {
			return nil
		}
	}

	var meta source.Meta
	object, err := l.Metadata.Resource(use.Kind.API()).Namespace(use.Namespace).Get(ctx, use.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		meta = source.MetaOf(&object.ObjectMeta, l.ConfigSelector)
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && use.Namespace != l.view.Namespace:
	default:
		return fmt.Errorf("looking up %s: %w", use.Ref, err)
	}
	l.index.place(n, use.Ref, meta, true)
	return nil
}

// sight says what the index knows of a use.
func (l *look) sight(n *node, use source.Use) (source.State, error) {
	l.index.mu.Lock()
	defer l.index.mu.Unlock()
	switch {
	case l.serves(n, use):
		return l.sightRead(n, use)
	case n.meta.Selected:
		return source.State{Use: use, Depth: source.Listed, Meta: n.meta}, nil
	default:
		return source.State{Use: use, Depth: source.Unseen, Meta: source.Meta{Producer: n.meta.Producer}}, nil
	}
}

func (l *look) sightRead(n *node, use source.Use) (source.State, error) {
	s, err := n.last.State(use, l.view.Namespace)
	s.AsCreated = n.asCreated && s.Meta.Version == n.meta.Version
	return s, err
}

// serves reports whether the node's last reading is good for this review.
func (l *look) serves(n *node, use source.Use) bool {
	r := n.last
	switch {
	case r == nil, r.key != l.key.ID(), !r.Covers(use.Selection):
		return false
	case r.began < l.tracked.recordSeen:
		// The webhook may have recorded newer content than this.
		return false
	case n.meta.Selected && r.Presence != source.Withheld:
		return r.began > n.heard || r.Meta.Version == n.meta.Version
	default:
		return r.began > l.tracked.poked && time.Since(r.ended) < shelfLife
	}
}

// read brings the states of the sources to full depth.
func (l *look) read(ctx context.Context, refs []api.Ref) error {
	for _, ref := range refs {
		if err := l.readOne(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

func (l *look) readOne(ctx context.Context, ref api.Ref) error {
	n, _ := l.index.node(ref)
	if n == nil {
		return errMovedOn
	}
	n.asking.Lock()
	defer n.asking.Unlock()
	if selections, began := l.wanted(n, ref); len(selections) > 0 {
		result, err := l.Reader.Read(ctx, l.key, ref, selections)
		if err != nil {
			return err
		}
		l.index.mu.Lock()
		n.last = &reading{Snapshot: result, key: l.key.ID(), began: began, ended: time.Now()}
		l.index.mu.Unlock()
	}

	// If an event has overtaken the reading by now, it has queued another review too.
	l.index.mu.Lock()
	defer l.index.mu.Unlock()
	for i, use := range l.view.Uses {
		if use.Ref == ref {
			var err error
			if l.states[i], err = l.sightRead(n, use); err != nil {
				return err
			}
		}
	}
	return nil
}

// wanted lists what every dependent selects, so that one read serves them all.
// It lists nothing if another's read already serves this review.
func (l *look) wanted(n *node, ref api.Ref) (selections []source.Selection, began tick) {
	l.index.mu.Lock()
	defer l.index.mu.Unlock()
	served := true
	for _, use := range l.view.Uses {
		if use.Ref == ref {
			served = served && l.serves(n, use)
			selections = append(selections, use.Selection)
		}
	}
	if served {
		return nil, 0
	}
	for t := range n.dependents {
		for _, use := range t.view.Uses {
			if use.Ref == ref {
				selections = append(selections, use.Selection)
			}
		}
	}
	return selections, l.index.tick()
}
