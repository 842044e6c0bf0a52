package reader

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// Matching finds the watched sources that a workload's patterns choose, by their metadata alone.
func (r *Reader) Matching(ctx context.Context, view *workload.View) ([]api.Ref, error) {
	// A page is held whole, and metadata can be as large as data.
	const pageSize = 50

	if len(view.Patterns) == 0 {
		return nil, nil
	}
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("listing the sources in %s: %w", view.Namespace, err)
	}
	defer r.slots.Release(1)

	var refs []api.Ref
	for _, patterns := range view.Patterns {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return r.metadata.Resource(patterns.Kind.API()).Namespace(view.Namespace).List(ctx, options)
		})
		pages.PageSize, pages.PageBufferSize = pageSize, 0
		err := pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: r.selector.String()}, func(item runtime.Object) error {
			object, _ := item.(*metav1.PartialObjectMetadata)
			if ref := (api.Ref{Namespace: view.Namespace, Kind: patterns.Kind, Name: object.Name}); len(refs) <= workload.MaxUses && view.Matches(ref) {
				refs = append(refs, ref)
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing %s in %s: %w", patterns.Kind.Resource(), view.Namespace, err)
		}
	}
	return refs, nil
}
