package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/restamp/restamp/internal/revision"
)

// Revisions returns at least one, and the present one last.
// For a Deployment whose template an Argo Rollout runs, they are the Rollout's.
func (r *Reader) Revisions(ctx context.Context, t Target) ([]*revision.Revision, error) {
	if !t.WorkloadKind.HasRevisions() {
		return nil, fmt.Errorf("restamp does not know where a %s keeps its revisions", t.Kind)
	}
	s, err := r.Get(ctx, t)
	if err != nil {
		return nil, err
	}
	owner := revision.Owner{Kind: t.WorkloadKind, Namespace: t.Namespace, UID: s.View.UID}
	if referrers, _ := r.referrers(ctx, s); len(referrers) > 0 {
		owner.UID = referrers[0].UID
	}

	var revisions []*revision.Revision
	err = revision.Each(ctx, r.Kube, owner, func(one *revision.Revision) { revisions = append(revisions, one) })
	if err != nil {
		return nil, err
	}
	if len(revisions) == 0 {
		return nil, fmt.Errorf("%s has no revision yet", t.Local())
	}
	slices.SortFunc(revisions, func(a, b *revision.Revision) int { return cmp.Compare(a.Number, b.Number) })
	return revisions, nil
}
