package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A target is an object that the command line names: a workload, a source or a namespace.
type target struct {
	Name
	resource schema.GroupVersionResource
	// apiKind is the kind as manifests spell it.
	apiKind string
	// workload is nil unless it is one.
	workload *workload.Kind
}

func (t target) isSource() bool { return t.workload == nil && t.Kind != api.NamespaceKind }

func workloadTarget(kind *workload.Kind, namespace, name string) target {
	return target{Name{namespace, kind.String(), name}, kind.Resource(), kind.Kind, kind}
}

func (in *inspector) target(ctx context.Context, arg string) (target, error) {
	if ref, err := api.ParseRef(arg, in.Home); err == nil {
		return target{Name: sourceName(ref), resource: ref.Kind.API(), apiKind: ref.Kind.Kind()}, nil
	}
	kindName, name, _ := strings.Cut(arg, "/")
	if kindName == "" || name == "" || strings.Contains(name, "/") {
		return target{}, fmt.Errorf("write %q as KIND/NAME, such as deploy/web or secret/db", arg)
	}
	if slices.Contains([]string{"namespace", "namespaces", "ns"}, strings.ToLower(kindName)) {
		return target{Name: Name{Kind: api.NamespaceKind, Name: name}, resource: api.Namespaces(), apiKind: "Namespace"}, nil
	}
	kind, err := in.kindNamed(ctx, kindName)
	if err != nil {
		return target{}, err
	}
	return workloadTarget(kind, in.Home, name), nil
}

// targets reads KIND/NAME ..., or KIND NAME ..., as kubectl does.
func (in *inspector) targets(ctx context.Context, args []string) (targets []target, err error) {
	prefix := ""
	if len(args) > 1 && !strings.Contains(strings.Join(args, ""), "/") {
		prefix, args = args[0]+"/", args[1:]
	}
	for _, arg := range args {
		t, err := in.target(ctx, prefix+arg)
		if err != nil {
			return nil, err
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// oneWorkload connects, for a command that takes one name.
func (q *query) oneWorkload(ctx context.Context, args []string) (*inspector, target, error) {
	in, err := q.inspector(ctx)
	if err != nil {
		return nil, target{}, err
	}
	switch targets, err := in.targets(ctx, args); {
	case err != nil:
		return nil, target{}, err
	case len(targets) != 1 || targets[0].workload == nil:
		return nil, target{}, errors.New("name one workload as KIND/NAME, such as deploy/web")
	default:
		return in, targets[0], nil
	}
}

// A selection is workloads by name, as the dependents of sources, or by their labels.
// With none of these, it is all that have opted in.
type selection struct {
	// namespace is empty for all.
	namespace string
	targets   []target
	labels    labels.Selector
}

var errNoSelection = errors.New("either name workloads and sources, such as deploy/web or secret/db, " +
	"or select workloads with -l")

func (q *query) selection(ctx context.Context, in *inspector, args []string) (s selection, err error) {
	s.namespace = q.narrowedTo(in.Home)
	if len(args) > 0 && q.selector != "" {
		return s, errNoSelection
	}
	if s.labels, err = labels.Parse(q.selector); err != nil {
		return s, fmt.Errorf("-l: %w", err)
	}
	s.targets, err = in.targets(ctx, args)
	if slices.ContainsFunc(s.targets, func(t target) bool { return t.Kind == api.NamespaceKind }) {
		return s, errors.New("this command takes a namespace as -n NAME")
	}
	return s, err
}

// find fails unless each name finds a workload, since a typo must not pass for success.
func (in *inspector) find(ctx context.Context, s selection) (found []standing, err error) {
	var sources []api.Ref
	for _, t := range s.targets {
		if t.isSource() {
			sources = append(sources, t.ref())
			continue
		}
		o, err := in.get(ctx, t)
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("found no %s in namespace %s", t.from(t.Namespace), t.Namespace)
		} else if err != nil {
			return nil, err
		}
		found = append(found, in.standingOf(ctx, o))
	}
	if len(sources) == 0 && len(found) > 0 {
		return found, nil
	}

	unused := slices.Clone(sources)
	err = in.eachWorkload(ctx, s.namespace, func(o *workload.Object) {
		one := in.standingOf(ctx, o)
		if one.enrolment == workload.Out || !s.labels.Matches(labels.Set(o.Metadata.Labels)) {
			return
		}
		uses := one.usesOf(sources)
		unused = slices.DeleteFunc(unused, func(ref api.Ref) bool {
			return slices.ContainsFunc(uses, func(use source.Use) bool { return use.Ref == ref })
		})
		if (len(sources) == 0 || len(uses) > 0) &&
			!slices.ContainsFunc(s.targets, func(t target) bool { return t.Name == nameOf(o) }) {
			found = append(found, one)
			in.remember(o)
		}
	})
	if err == nil && len(unused) > 0 {
		err = fmt.Errorf("found no opted-in workload that consumes %s", unused[0])
	}
	return found, err
}

// findSome is find for the commands that must be told what to act on.
func (in *inspector) findSome(ctx context.Context, s selection) ([]standing, error) {
	if len(s.targets) == 0 && s.labels.Empty() {
		return nil, errNoSelection
	}
	found, err := in.find(ctx, s)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("found no opted-in workload that matches %s", s.labels)
	}
	return found, err
}

func (s standing) usesOf(refs []api.Ref) []source.Use {
	if len(refs) == 0 {
		return nil
	}
	view, _ := s.View(s.terms) // One that cannot be read consumes nothing.
	return slices.DeleteFunc(
		view.Including(refs).Uses,
		func(use source.Use) bool { return !slices.Contains(refs, use.Ref) },
	)
}
