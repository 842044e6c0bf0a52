package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/restamp/restamp/internal/workload"
)

func hasKind(kinds []*workload.Kind, kind *workload.Kind) bool {
	return slices.ContainsFunc(kinds, func(k *workload.Kind) bool { return k.Is(kind.Group, kind.Kind) })
}

// kinds are those of every installation, and Argo's, which needs no setting to be understood.
func (in *inspector) kinds() []*workload.Kind { return slices.Clone(in.allKinds()) }

func (in *inspector) findKinds() []*workload.Kind {
	// An installation that the caller cannot see may run Jobs.
	kinds := workload.Features{Jobs: !in.seesAll}.Kinds(nil)
	add := func(kind *workload.Kind) {
		if !hasKind(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	for _, i := range in.installations {
		for _, kind := range i.Kinds {
			add(kind)
		}
	}
	argo, _ := workload.ParseKind("Rollout.argoproj.io") // It is well formed.
	add(argo)
	return kinds
}

func (in *inspector) locate(ctx context.Context, kind *workload.Kind) (err error) {
	if kind.Resource().Empty() {
		_, err = in.discover(ctx, kind)
	}
	return err
}

// discover returns the names that kubectl takes for the kind.
func (in *inspector) discover(ctx context.Context, kind *workload.Kind) ([]string, error) {
	return once(&in.mu, in.kindNames, kind, func() ([]string, error) { return kind.Discover(ctx, in.kube.Discovery()) })
}

// kindNamed reads a kind as kubectl would. One that no known installation has needs its group.
func (in *inspector) kindNamed(ctx context.Context, text string) (*workload.Kind, error) {
	known := in.kinds()
	i := slices.IndexFunc(known, func(kind *workload.Kind) bool { return kind.String() == text })
	if i >= 0 && !known[i].Resource().Empty() {
		return known[i], nil
	}
	kinds := slices.Concat(known, workload.JobKinds())
	if kind, err := workload.ParseKind(text); err == nil {
		kinds = append(kinds, kind)
	}
	name, group, _ := strings.Cut(strings.ToLower(text), ".")
	for _, kind := range kinds {
		if group != "" && group != kind.Group {
			continue
		}
		names, err := in.discover(ctx, kind)
		if err != nil && !errors.Is(err, workload.ErrNotServed) {
			return nil, err
		}
		if slices.Contains(names, name) {
			return kind, nil
		}
	}
	return nil, fmt.Errorf("%q is no kind of workload here: write deployment, statefulset, daemonset, cronjob, "+
		"job or KIND.GROUP", text)
}

// eachWorkload visits the workloads of a namespace, or of all. It fails only if no kind can be listed.
func (in *inspector) eachWorkload(ctx context.Context, namespace string, visit func(*workload.Object)) error {
	failures, listed := map[*workload.Kind]error{}, false
	kinds := in.kinds()
	for _, kind := range kinds {
		err := in.eachOfKind(ctx, kind, namespace, visit)
		listed = listed || err == nil
		if err != nil && !errors.Is(err, workload.ErrNotServed) {
			failures[kind] = err
		}
	}
	if !listed {
		return failures[kinds[0]]
	}
	for kind, err := range failures {
		in.skip("workloads of the kind %s: %s", kind, why(err))
	}
	return nil
}

func (in *inspector) eachOfKind(
	ctx context.Context,
	kind *workload.Kind,
	namespace string,
	visit func(*workload.Object),
) error {
	if err := in.locate(ctx, kind); err != nil {
		return err
	}
	return eachItem(
		ctx,
		in.dynamic.Resource(kind.Resource()).Namespace(namespace).List,
		"",
		func(item *unstructured.Unstructured) error {
			o, err := decode(kind, item)
			if err == nil {
				visit(o)
			}
			return err
		},
	)
}

// get reads a workload, once.
func (in *inspector) get(ctx context.Context, t target) (*workload.Object, error) {
	return once(&in.mu, in.objects, t.Name, func() (*workload.Object, error) {
		live, err := in.dynamic.Resource(t.resource).Namespace(t.Namespace).Get(ctx, t.Name.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return decode(t.workload, live)
	})
}

// remember spares get the request for a workload that a listing has brought.
func (in *inspector) remember(o *workload.Object) {
	_, _ = once(&in.mu, in.objects, nameOf(o), func() (*workload.Object, error) { return o, nil })
}

func decode(kind *workload.Kind, object *unstructured.Unstructured) (*workload.Object, error) {
	text, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	o, err := kind.Unmarshal(text)
	if err == nil {
		// The first call caches the result, and so must come before goroutines share the object.
		_, _ = o.Record()
	}
	return o, err
}
