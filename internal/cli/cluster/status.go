package cluster

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/restamp/restamp/internal/inspect"
)

// Status describes the selected workloads.
func (r *Reader) Status(ctx context.Context, s Selection) (*inspect.Status, error) {
	standings, err := r.Find(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(r.Installations.Known) == 0 {
		r.noteUnknownSettings()
	}

	workloads := make([]inspect.Workload, len(standings))
	var group errgroup.Group
	group.SetLimit(Concurrency)
	for i, standing := range standings {
		group.Go(func() error {
			workloads[i] = r.Describe(ctx, standing).Workload
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	status := inspect.StatusOf(workloads, r.namespacesAround(ctx, s.Namespace), r.Installations.Known, r.Now)
	status.Namespace = s.Namespace
	status.Unchecked = r.Unchecked.Notes()
	return status, nil
}

// namespacesAround reads those whose holds bear on a namespace: itself, and the own namespaces
// of its installations. For the empty name, it reads all.
func (r *Reader) namespacesAround(ctx context.Context, name string) []inspect.Namespace {
	var namespaces []inspect.Namespace
	if name == "" {
		all, err := r.Namespaces(ctx, "")
		if err != nil {
			r.Unchecked.Addf("the holds on namespaces without a workload: %s", Why(err))
		}
		namespaces = all
	} else {
		namespaces = append(namespaces, r.Namespace(ctx, name))
	}
	for _, installation := range r.Installations.Known {
		if name == "" || r.Serves(ctx, installation, name) {
			namespaces = append(namespaces, r.Namespace(ctx, installation.OwnNamespace))
		}
	}
	return namespaces
}
