package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

type kindCache struct {
	all func() []*workload.Kind
	// names are those that kubectl takes for each kind.
	names memo[*workload.Kind, []string]
}

// RefreshKinds has the kinds of workload worked out and discovered anew.
func (r *Reader) RefreshKinds() {
	r.kinds = &kindCache{all: sync.OnceValue(func() []*workload.Kind { return kindsOf(r.Installations) })}
}

// Kinds are those of every installation, and Argo's, which needs no setting to be understood.
func (r *Reader) Kinds() []*workload.Kind { return slices.Clone(r.kinds.all()) }

func kindsOf(installations inspect.Installations) []*workload.Kind {
	kinds := workload.Kinds()
	add := func(more ...*workload.Kind) {
		for _, kind := range more {
			if !inspect.HasKind(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if !installations.Complete {
		// A Job's record shows whether an installation that the caller cannot see runs it.
		add(workload.JobKinds()...)
	}
	for _, installation := range installations.Known {
		add(installation.Kinds...)
	}
	argo, _ := workload.ParseKind("Rollout.argoproj.io") // It is well formed.
	add(argo)
	return kinds
}

// kind picks one that Kinds always has.
func (r *Reader) kind(is func(*workload.Kind) bool) *workload.Kind {
	kinds := r.kinds.all()
	return kinds[slices.IndexFunc(kinds, is)]
}

// Locate finds out where the API server serves a custom kind. It returns workload.ErrNotServed if it does not.
func (r *Reader) Locate(ctx context.Context, kind *workload.Kind) error {
	if !kind.Resource().Empty() {
		return nil
	}
	_, err := r.namesOf(ctx, kind)
	return err
}

func (r *Reader) namesOf(ctx context.Context, kind *workload.Kind) ([]string, error) {
	return r.kinds.names.get(kind, func() ([]string, error) { return kind.Discover(ctx, r.Kube.Discovery()) })
}

// ErrNoSuchKind is for a kind that the cluster lacks, or that is no workload.
var ErrNoSuchKind = errors.New("no kind of workload here")

// KindNamed reads a kind as kubectl would. One that no known installation has needs its group.
func (r *Reader) KindNamed(ctx context.Context, text string) (*workload.Kind, error) {
	for _, kind := range r.Kinds() {
		// The full name needs no discovery.
		if kind.String() == text && !kind.Resource().Empty() {
			return kind, nil
		}
	}

	kinds := slices.Concat(r.Kinds(), workload.JobKinds())
	if custom, err := workload.ParseKind(text); err == nil {
		kinds = append(kinds, custom)
	}
	name, group, _ := strings.Cut(strings.ToLower(text), ".")
	for _, kind := range kinds {
		if group != "" && group != kind.Group {
			continue
		}
		names, err := r.namesOf(ctx, kind)
		if err != nil && !errors.Is(err, workload.ErrNotServed) {
			return nil, err
		}
		if slices.Contains(names, name) {
			return kind, nil
		}
	}
	const known = "deployment, statefulset, daemonset, cronjob, job or KIND.GROUP"
	return nil, fmt.Errorf("%q is %w: write %s", text, ErrNoSuchKind, known)
}
