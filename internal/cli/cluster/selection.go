package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// A Selection is objects by name, and workloads by their kind and labels.
// With none of these, it is all workloads that have opted in.
type Selection struct {
	// Namespace is empty for all.
	Namespace string
	Targets   []Target
	// Kinds is empty for any.
	Kinds  []*workload.Kind
	Labels labels.Selector
	// All is whether the command line asks for everything in so many words.
	All bool
	// NotOptedIn also takes the workloads that have not opted in.
	NotOptedIn bool
}

// IsEmpty reports whether the command line selects in no way.
func (s Selection) IsEmpty() bool { return len(s.Targets) == 0 && s.Labels.Empty() && !s.All }

// Require refuses an empty selection.
func (s Selection) Require() error {
	if s.IsEmpty() {
		return errors.New("either name workloads and sources, such as deploy/web or secret/db, " +
			"or select with -l, --all, -f or -k")
	}
	return nil
}

// Validate refuses a selection that Find cannot take.
func (s Selection) Validate() error {
	if slices.ContainsFunc(s.Targets, Target.IsNamespace) {
		return errors.New("this command takes a namespace as -n NAME")
	}
	return nil
}

// RequireValid is both.
func (s Selection) RequireValid() error { return errors.Join(s.Require(), s.Validate()) }

// Bounds words the namespace and the labels, to end a sentence.
func (s Selection) Bounds() string {
	if s.Labels.Empty() {
		return inspect.Within(s.Namespace)
	}
	return fmt.Sprintf("that matches %s %s", s.Labels, inspect.Within(s.Namespace))
}

// Sources are those among the targets.
func (s Selection) Sources() (sources []api.Ref) {
	for _, target := range s.Targets {
		if target.IsSource() {
			sources = append(sources, target.Ref())
		}
	}
	return sources
}

// Has reports whether the object is among the targets.
func (s Selection) Has(name inspect.Name) bool {
	return slices.ContainsFunc(s.Targets, func(target Target) bool { return target.Name == name })
}

// OnlyNames reports whether the command line names each workload.
func (s Selection) OnlyNames() bool {
	standsForOthers := func(t Target) bool { return t.Implied || !t.IsWorkload() }
	return !s.ByLabels() && !slices.ContainsFunc(s.Targets, standsForOthers)
}

// ByLabels reports whether it takes workloads by their kind and labels, or takes them all.
func (s Selection) ByLabels() bool { return len(s.Targets) == 0 || len(s.Kinds) > 0 }

// Matches reports whether it takes the workload in that way.
func (s Selection) Matches(o *workload.Object) bool {
	ofKind := len(s.Kinds) == 0 || inspect.HasKind(s.Kinds, o.Kind)
	return s.ByLabels() && ofKind && s.Labels.Matches(labels.Set(o.Metadata.Labels))
}

func (s Selection) takes(one inspect.Standing) bool { return one.OptedIn() || s.NotOptedIn }

// namespaces are those to list. A manifest's source stands for the dependents beside it.
func (s Selection) namespaces() (namespaces []string) {
	if s.ByLabels() {
		namespaces = []string{s.Namespace}
	}
	for _, target := range s.Targets {
		switch {
		case !target.IsSource():
		case target.Implied && s.Namespace != metav1.NamespaceAll:
			namespaces = api.Union(namespaces, []string{target.Namespace})
		default:
			namespaces = api.Union(namespaces, []string{s.Namespace})
		}
	}
	return namespaces
}

// Find returns the selected workloads, and takes a source for its dependents.
// It fails unless each name finds a workload, since a typo must not pass for success.
func (r *Reader) Find(ctx context.Context, s Selection) ([]inspect.Standing, error) {
	found, err := r.getNamed(ctx, s)
	if err != nil {
		return nil, err
	}
	sources := s.Sources()
	for _, namespace := range s.namespaces() {
		err := r.EachWorkload(ctx, namespace, func(o *workload.Object) {
			if s.Has(inspect.NameOf(o)) || len(sources) == 0 && !s.Matches(o) {
				return
			}
			if one := r.Standing(ctx, o); s.takes(one) && (s.Matches(o) || len(one.UsesOf(sources...)) > 0) {
				found = append(found, one)
				r.objects.workloads.offer(one.Name(), o)
			}
		})
		if err != nil {
			return nil, err
		}
	}

	for _, target := range s.Targets {
		consumes := func(one inspect.Standing) bool { return s.takes(one) && len(one.UsesOf(target.Ref())) > 0 }
		if target.IsSource() && !target.Implied && !slices.ContainsFunc(found, consumes) {
			return nil, fmt.Errorf("found no opted-in workload that consumes %s", target.Ref())
		}
	}
	return found, nil
}

func (r *Reader) getNamed(ctx context.Context, s Selection) (named []inspect.Standing, _ error) {
	for _, target := range s.Targets {
		if !target.IsWorkload() {
			continue
		}
		standing, err := r.Get(ctx, target)
		switch {
		case apierrors.IsNotFound(err) && target.MayHaveEnded():
		case apierrors.IsNotFound(err):
			return nil, fmt.Errorf("found no %s in namespace %s", target.Local(), target.Namespace)
		case err != nil:
			return nil, err
		case !target.Implied || s.takes(standing):
			named = append(named, standing)
		default:
			r.Unchecked.Addf("%s, which has not opted in", target.From(s.Namespace))
		}
	}
	return named, nil
}

// FindSome is Find for a command to which finding nothing is an error.
func (r *Reader) FindSome(ctx context.Context, s Selection) ([]inspect.Standing, error) {
	found, err := r.Find(ctx, s)
	switch {
	case err != nil, len(found) > 0:
		return found, err
	case s.ByLabels():
		return nil, fmt.Errorf("found no opted-in workload %s", s.Bounds())
	default:
		return nil, errors.New("found no opted-in workload among those objects, and none that consumes one of them")
	}
}

// Objects is for a command that takes a source for itself.
func (r *Reader) Objects(ctx context.Context, s Selection) ([]Target, error) {
	objects := slices.Clone(s.Targets)
	if !s.ByLabels() {
		return objects, nil
	}
	s.Targets = nil
	found, err := r.FindSome(ctx, s)
	for _, one := range found {
		objects = append(objects, TargetOf(one))
	}
	return objects, err
}

// Like lists the objects of the example's kind that have the selection's namespace and labels.
func (r *Reader) Like(ctx context.Context, example Target, s Selection) (targets []Target, _ error) {
	listing := Listing{Resource: example.Resource, Namespace: s.Namespace, Selector: s.Labels.String()}
	if example.IsNamespace() {
		listing.Namespace = ""
	}
	err := r.EachMeta(ctx, listing, func(object *metav1.ObjectMeta) {
		target := example
		target.Name = inspect.Name{Namespace: object.Namespace, Kind: example.Kind, Name: object.Name}
		target.Implied = true
		r.objects.metadata.offer(objectKey{target.Resource, object.Namespace, object.Name}, object.DeepCopy())
		targets = append(targets, target)
	})
	return targets, err
}
