package source

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

// A Reader reads sources live, a bounded number at a time. It digests their data
// and drops it: no value is kept, logged or put in an error.
type Reader struct {
	client   kubernetes.Interface
	metadata metadata.Interface
	selector labels.Selector
	reads    *prometheus.CounterVec
	slots    *semaphore.Weighted

	mu      sync.Mutex
	waiting map[batchID]*batch
}

// NewReader returns a reader with at most concurrency sources, or pages of their metadata, in memory.
func NewReader(
	client kubernetes.Interface,
	metadata metadata.Interface,
	selector labels.Selector,
	concurrency int64,
	reads *prometheus.CounterVec,
) *Reader {
	return &Reader{
		client: client, metadata: metadata, selector: selector, reads: reads,
		slots: semaphore.NewWeighted(concurrency), waiting: map[batchID]*batch{},
	}
}

// A Snapshot is the metadata and the digests that one read of a source found.
type Snapshot struct {
	Presence Presence
	Meta     Meta
	// contents is sorted. It usually has one item, for which a map takes ten times the space.
	contents []selected
	// writers are the managers of its data, from the latest to the earliest.
	writers []metav1.ManagedFieldsEntry
	// denial is why RBAC withheld the source.
	denial error
}

type selected struct {
	Selection
	Content
}

func (r *Reader) read(ctx context.Context, key *digest.Key, ref api.Ref, selections []Selection) (*Snapshot, error) {
	count := func(result string) { r.reads.WithLabelValues(ref.Kind.String(), result).Inc() }
	object, data, err := Get(ctx, r.client, ref)
	switch {
	case apierrors.IsNotFound(err):
		count("missing")
		return &Snapshot{Presence: Missing}, nil
	case apierrors.IsForbidden(err):
		count("forbidden")
		return &Snapshot{Presence: Withheld, denial: fmt.Errorf("reading %s: %w", ref, err)}, nil
	case err != nil:
		count("error")
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	count("found")

	snapshot := &Snapshot{Meta: MetaOf(object, r.selector), writers: writersOf(object)}
	snapshot.Meta.Immutable = data.Immutable
	slices.SortFunc(selections, Selection.Compare)
	for _, selection := range slices.Compact(selections) {
		snapshot.contents = append(snapshot.contents, selected{selection, selection.Content(key, ref, data)})
	}
	return snapshot, nil
}

func (r *Snapshot) content(selection Selection) (Content, bool) {
	i, found := slices.BinarySearchFunc(r.contents, selection, selected.Compare)
	if !found {
		return Content{}, false
	}
	return r.contents[i].Content, true
}

// Covers reports whether the snapshot can answer for the selection.
func (r *Snapshot) Covers(selection Selection) bool {
	_, ok := r.content(selection)
	return ok || r.Presence != Present
}

// State answers for a use by a workload in home. To be denied a source in
// another namespace is an answer; to be denied one at home is a fault.
func (r *Snapshot) State(use Use, home string) (State, error) {
	if r.denial != nil && use.Namespace == home {
		return State{}, r.denial
	}
	content, _ := r.content(use.Selection)
	return State{Use: use, Depth: Read, Presence: r.Presence, Meta: r.Meta, Content: content, Snapshot: r}, nil
}

// Differs reports whether the source is known to have other content than a record's entry for the selection.
func (r *Snapshot) Differs(selection Selection, entry api.Entry) bool {
	content, covered := r.content(selection)
	now := api.Entry{Digest: content.Digest, Version: r.Meta.Version, Remainder: content.Remainder}
	return covered && !selection.Migrated(entry, content).SameContent(now) && !entry.SameRemainder(now)
}

// SameContent reports whether both snapshots have found the same content for the selection.
func (r *Snapshot) SameContent(other *Snapshot, selection Selection) bool {
	own, _ := r.content(selection)
	others, _ := other.content(selection)
	return own.Digest != "" && own.Digest == others.Digest
}
