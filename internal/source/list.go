package source

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
)

// MaxUses bounds the reads for one workload, and the size of its record.
const MaxUses = 500

// A Matcher chooses sources by name.
type Matcher interface {
	// MatchedKinds are those of which it may choose any.
	MatchedKinds() []api.SourceKind
	Matches(api.Ref) bool
}

// Matching finds the watched sources of a namespace that the matcher chooses, by their metadata alone.
func (r *Reader) Matching(ctx context.Context, namespace string, matcher Matcher) ([]api.Ref, error) {
	// A page is held whole, and metadata can be as large as data.
	const pageSize = 50

	kinds := matcher.MatchedKinds()
	if len(kinds) == 0 {
		return nil, nil
	}
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("listing the sources in %s: %w", namespace, err)
	}
	defer r.slots.Release(1)

	var refs []api.Ref
	for _, kind := range kinds {
		list := r.metadata.Resource(kind.API()).Namespace(namespace).List
		options := metav1.ListOptions{LabelSelector: r.selector.String(), Limit: pageSize}
		err := feed.Each(ctx, list, options, func(object *metav1.PartialObjectMetadata) error {
			ref := api.Ref{Namespace: namespace, Kind: kind, Name: object.Name}
			if len(refs) <= MaxUses && matcher.Matches(ref) && !metav1.HasLabel(object.ObjectMeta, api.CopyLabel) {
				refs = append(refs, ref)
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing %s in %s: %w", kind.Resource(), namespace, err)
		}
	}
	return refs, nil
}
