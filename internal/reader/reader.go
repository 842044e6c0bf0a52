// Package reader is the only code that sees a source's data. It reads live,
// digests, and lets go: no value is kept, logged or put in an error.
package reader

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
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
)

// A Reader reads sources, a bounded number at a time.
type Reader struct {
	client   kubernetes.Interface
	metadata metadata.Interface
	selector labels.Selector
	reads    *prometheus.CounterVec
	slots    *semaphore.Weighted

	mu      sync.Mutex
	waiting map[batchID]*batch
}

// New returns a reader with at most concurrency sources, or pages of their metadata, in memory.
func New(client kubernetes.Interface, metadata metadata.Interface, selector labels.Selector, concurrency int64, reads *prometheus.CounterVec) *Reader {
	return &Reader{
		client: client, metadata: metadata, selector: selector, reads: reads,
		slots: semaphore.NewWeighted(concurrency), waiting: map[batchID]*batch{},
	}
}

// A Reading is what remains of one read.
type Reading struct {
	Presence decide.Presence
	Meta     source.Meta
	// contents is sorted. It usually has one item, for which a map takes ten times the space.
	contents []selected
	// denial is why RBAC withheld the source.
	denial error
}

type selected struct {
	source.Selection
	digest.Content
}

func (r *Reader) read(ctx context.Context, key *digest.Key, ref api.Ref, selections []source.Selection) (*Reading, error) {
	count := func(result string) { r.reads.WithLabelValues(ref.Kind.String(), result).Inc() }
	object, data, err := r.get(ctx, ref)
	switch {
	case apierrors.IsNotFound(err):
		count("missing")
		return &Reading{Presence: decide.Missing}, nil
	case apierrors.IsForbidden(err):
		count("forbidden")
		return &Reading{Presence: decide.Withheld, denial: fmt.Errorf("reading %s: %w", ref, err)}, nil
	case err != nil:
		count("error")
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	count("found")

	reading := &Reading{Meta: source.MetaOf(object, r.selector)}
	slices.SortFunc(selections, source.Selection.Compare)
	for _, selection := range slices.Compact(selections) {
		reading.contents = append(reading.contents, selected{selection, key.Content(ref, selection, data)})
	}
	return reading, nil
}

func (r *Reader) get(ctx context.Context, ref api.Ref) (*metav1.ObjectMeta, map[string][]byte, error) {
	if ref.Kind == api.Secret {
		secret, err := r.client.CoreV1().Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, nil, err
		}
		return &secret.ObjectMeta, secret.Data, nil
	}
	configMap, err := r.client.CoreV1().ConfigMaps(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	data := configMap.BinaryData
	if data == nil {
		data = make(map[string][]byte, len(configMap.Data))
	}
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return &configMap.ObjectMeta, data, nil
}

func (r *Reading) content(selection source.Selection) (digest.Content, bool) {
	i, found := slices.BinarySearchFunc(r.contents, selection, selected.Compare)
	if !found {
		return digest.Content{}, false
	}
	return r.contents[i].Content, true
}

// Covers reports whether the reading can answer for the selection.
func (r *Reading) Covers(selection source.Selection) bool {
	_, ok := r.content(selection)
	return ok || r.Presence != decide.Present
}

// Sighting answers for a use by a workload in home. To be denied a source in
// another namespace is an answer; to be denied one at home is a fault.
func (r *Reading) Sighting(use source.Use, home string) (decide.Sighting, error) {
	if r.denial != nil && use.Namespace == home {
		return decide.Sighting{}, r.denial
	}
	content, _ := r.content(use.Selection)
	return decide.Sighting{Use: use, Depth: decide.Read, Presence: r.Presence, Meta: r.Meta, Content: content}, nil
}
