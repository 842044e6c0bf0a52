package cluster

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// Get reads a workload, and says which installation serves it.
func (r *Reader) Get(ctx context.Context, t Target) (inspect.Standing, error) {
	o, err := r.objects.workloads.get(t.Name, func() (*workload.Object, error) {
		item, err := r.dynamic.Resource(t.Resource).Namespace(t.Namespace).Get(ctx, t.Name.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return decode(t.WorkloadKind, item)
	})
	if err != nil {
		return inspect.Standing{}, err
	}
	return r.Standing(ctx, o), nil
}

// EachWorkload visits the workloads of a namespace, or of all. It fails only if no kind can be listed.
func (r *Reader) EachWorkload(ctx context.Context, namespace string, visit func(*workload.Object)) error {
	kinds := r.Kinds()
	failures := map[*workload.Kind]error{}
	for _, kind := range kinds {
		if err := r.EachOfKind(ctx, kind, namespace, visit); err != nil {
			failures[kind] = err
		}
	}
	if len(failures) == len(kinds) {
		return failures[kinds[0]]
	}
	for kind, err := range failures {
		if !errors.Is(err, workload.ErrNotServed) {
			r.Unchecked.Addf("workloads of the kind %s: %s", kind, Why(err))
		}
	}
	return nil
}

// EachOfKind visits the workloads of one kind.
func (r *Reader) EachOfKind(
	ctx context.Context, kind *workload.Kind, namespace string, visit func(*workload.Object),
) error {
	if err := r.Locate(ctx, kind); err != nil {
		return err
	}
	list := r.dynamic.Resource(kind.Resource()).Namespace(namespace).List
	return feed.Each(ctx, list, paged(""), func(item *unstructured.Unstructured) error {
		o, err := decode(kind, item)
		if err != nil {
			return err
		}
		visit(o)
		return nil
	})
}

func decode(kind *workload.Kind, item *unstructured.Unstructured) (*workload.Object, error) {
	text, err := item.MarshalJSON()
	if err != nil {
		return nil, err
	}
	o, err := kind.Unmarshal(text)
	if err != nil {
		return nil, err
	}
	// The first call caches the record, and so must come before goroutines share the object.
	_, _ = o.Record()
	return o, nil
}

// Holder returns the workload that has the record: for an Argo Rollout with a workloadRef, the Deployment.
func (r *Reader) Holder(ctx context.Context, s inspect.Standing) (inspect.Standing, error) {
	name := s.Object.TemplateFrom()
	if name == "" {
		return s, nil
	}
	return r.Get(ctx, WorkloadTarget(r.kind((*workload.Kind).IsDeployment), s.View.Namespace, name))
}

// referrers lists the Argo Rollouts that run a Deployment's template.
func (r *Reader) referrers(ctx context.Context, s inspect.Standing) ([]*workload.View, error) {
	if !s.View.Kind.IsDeployment() {
		return nil, nil
	}
	namespace := s.View.Namespace
	all, err := r.objects.referrers.get(namespace, func() ([]*workload.View, error) {
		var views []*workload.View
		err := r.EachOfKind(ctx, r.kind((*workload.Kind).IsArgoRollout), namespace, func(o *workload.Object) {
			if o.TemplateFrom() != "" {
				views = append(views, r.Standing(ctx, o).View)
			}
		})
		return views, err
	})
	if errors.Is(err, workload.ErrNotServed) {
		return nil, nil
	}
	var referrers []*workload.View
	for _, rollout := range all {
		if rollout.TemplateFrom() == s.View.Name {
			referrers = append(referrers, rollout)
		}
	}
	return referrers, err
}
