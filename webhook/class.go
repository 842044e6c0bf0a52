package webhook

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// readClass looks at the pods only for restamp wait and restamp roll. Any other write leaves a rotation to the watcher.
func (s *stamper) readClass(
	ctx context.Context,
	key *digest.Key,
	r *request,
	view *workload.View,
	use source.Use,
) (source.State, error) {
	var meta source.Meta
	class, err := s.Metadata.Resource(use.Kind.API()).Namespace(use.Namespace).Get(ctx, use.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		meta = source.MetaOf(&class.ObjectMeta, use.Kind.Selector(s.ConfigSelector))
	case !apierrors.IsNotFound(err):
		return source.State{}, fmt.Errorf("looking up %s: %w", use.Ref, err)
	}
	if !r.checks && !r.rolls {
		return source.ClassState(use, meta, nil), nil
	}

	mounts, err := s.Classes.Mounts(ctx, view, use, key)
	return source.ClassState(use, meta, mounts), err
}
