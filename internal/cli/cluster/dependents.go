package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// Dependents reads a source's metadata, and describes each workload that consumes it, whether or not that has opted in.
func (r *Reader) Dependents(ctx context.Context, source Target) (inspect.Dependents, error) {
	object, readErr := r.Meta(ctx, source)
	all := inspect.Dependents{Source: source.Ref(), Presence: inspect.Present, Object: object, Now: r.Now}
	switch {
	case apierrors.IsNotFound(readErr):
		all.Presence = inspect.Missing
	case readErr != nil:
		all.Presence = inspect.PresenceUnknown
		r.Unchecked.Addf("its hold, its limit and its dependents in other namespaces: %s", Why(readErr))
	}

	err := r.addDependents(ctx, &all)
	if err == nil && all.Presence == inspect.Missing && len(all.Workloads) == 0 {
		// Nothing has that name or refers to it, so it is a typo.
		err = readErr
	}
	return all, err
}

// addDependents looks in every namespace if the source consents to others, and the caller may.
func (r *Reader) addDependents(ctx context.Context, all *inspect.Dependents) error {
	add := func(object *workload.Object) {
		s := r.Standing(ctx, object)
		r.NoteIgnoredKinds(s)
		if len(s.UsesOf(all.Source)) > 0 {
			r.objects.workloads.offer(s.Name(), object)
			all.Workloads = append(all.Workloads, inspect.DescribedWorkload{Standing: s, Description: r.Describe(ctx, s)})
		}
	}
	if all.ReachesOtherNamespaces() {
		err := r.EachWorkload(ctx, metav1.NamespaceAll, add)
		if !apierrors.IsForbidden(err) {
			return err
		}
		r.Unchecked.Addf("its dependents in other namespaces: %s", Why(err))
	}
	return r.EachWorkload(ctx, all.Source.Namespace, add)
}

// ConfirmAll has the webhook settle each description that is in doubt. One that it does not settle stays as it is.
func (r *Reader) ConfirmAll(ctx context.Context, all inspect.Dependents) {
	for i, one := range all.Workloads {
		all.Workloads[i].Description, _ = r.Confirm(ctx, one.Standing, one.Description, &Comparison{})
	}
}
