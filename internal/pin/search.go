package pin

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// copiesOf names every revision's copy of the pin. A copy's name follows from its owner and its pin.
func copiesOf(ctx context.Context, client metadata.Interface, of api.Ref, pin api.Pin) (names []string, err error) {
	list := client.Resource(of.Kind.API()).Namespace(of.Namespace).List
	options := metav1.ListOptions{LabelSelector: api.CopyLabel, Limit: 100}
	err = feed.Each(ctx, list, options, func(object *metav1.PartialObjectMetadata) error {
		for _, owner := range object.OwnerReferences {
			if object.Name == copyName(of.Name, owner.UID, pin) {
				names = append(names, object.Name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the copies of %s: %w", of, err)
	}
	return names, nil
}

// WithoutCopy names those of the sources that an undo has pinned to earlier content, of which no copy exists.
// The live source no longer has that content, so new pods get the live one in spite of the pin.
func WithoutCopy(
	ctx context.Context,
	client metadata.Interface,
	w *workload.View,
	undo api.Rollout,
) (refs []string, _ error) {
	for _, pin := range w.Pins.Parse().Sources {
		of, err := api.ParseRef(pin.Ref, w.Namespace)
		if err != nil || of.Namespace != w.Namespace || !slices.Contains(undo.PinnedToOld, pin.Ref) {
			continue
		}
		copies, err := copiesOf(ctx, client, of, pin)
		if err != nil {
			return nil, err
		}
		if len(copies) == 0 {
			refs = api.Union(refs, []string{pin.Ref})
		}
	}
	return refs, nil
}
