package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// A Selection is workloads by name, as the dependents of sources, or by their labels.
// With none of these, it is all that have opted in.
type Selection struct {
	// Namespace is empty for all.
	Namespace string
	Targets   []Target
	Labels    labels.Selector
}

// ErrNamesOrSelector is for a command line that has both, or that needs one and has neither.
var ErrNamesOrSelector = errors.New("either name workloads and sources, such as deploy/web or secret/db, " +
	"or select workloads with -l")

// IsEverything reports whether the selection has neither a name nor a selector.
func (s Selection) IsEverything() bool { return len(s.Targets) == 0 && s.Labels.Empty() }

// Validate refuses a selection that Find cannot take.
func (s Selection) Validate() error {
	switch {
	case len(s.Targets) > 0 && !s.Labels.Empty():
		return ErrNamesOrSelector
	case slices.ContainsFunc(s.Targets, Target.IsNamespace):
		return errors.New("this command takes a namespace as -n NAME")
	}
	return nil
}

// Find fails unless each name finds a workload, since a typo must not pass for success.
func (r *Reader) Find(ctx context.Context, s Selection) ([]inspect.Standing, error) {
	var named []inspect.Standing
	var sources []api.Ref
	for _, target := range s.Targets {
		if target.IsSource() {
			sources = append(sources, target.Ref())
			continue
		}
		standing, err := r.Get(ctx, target)
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("found no %s in namespace %s", target.Local(), target.Namespace)
		}
		if err != nil {
			return nil, err
		}
		named = append(named, standing)
	}
	if len(named) > 0 && len(sources) == 0 {
		return named, nil
	}

	listed, err := r.listOptedIn(ctx, s, sources)
	if err != nil {
		return nil, err
	}
	for _, ref := range sources {
		if !slices.ContainsFunc(listed, func(one inspect.Standing) bool { return len(one.UsesOf(ref)) > 0 }) {
			return nil, fmt.Errorf("found no opted-in workload that consumes %s", ref)
		}
	}
	isNamed := func(one inspect.Standing) bool {
		return slices.ContainsFunc(s.Targets, func(target Target) bool { return target.Name == one.Name() })
	}
	return append(named, slices.DeleteFunc(listed, isNamed)...), nil
}

// listOptedIn lists the workloads that match the selection's labels and, if there are sources, consume one.
func (r *Reader) listOptedIn(ctx context.Context, s Selection, sources []api.Ref) ([]inspect.Standing, error) {
	var found []inspect.Standing
	err := r.EachWorkload(ctx, s.Namespace, func(o *workload.Object) {
		if !s.Labels.Matches(labels.Set(o.Metadata.Labels)) {
			return
		}
		one := r.Standing(ctx, o)
		if one.OptedIn() && (len(sources) == 0 || len(one.UsesOf(sources...)) > 0) {
			found = append(found, one)
			r.objects.workloads.offer(one.Name(), o)
		}
	})
	return found, err
}

// FindSome is Find for a command to which a selector that matches nothing is an error.
func (r *Reader) FindSome(ctx context.Context, s Selection) ([]inspect.Standing, error) {
	found, err := r.Find(ctx, s)
	if err == nil && len(found) == 0 {
		return nil, fmt.Errorf("found no opted-in workload that matches %s", s.Labels)
	}
	return found, err
}
