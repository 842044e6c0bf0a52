package webhook

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/rollout"
)

// orphans finds the revisions that a StatefulSet or DaemonSet adopts as it is created.
// Deleting one with --cascade=orphan, and creating it again, is the way to change its immutable fields.
func (s *stamper) orphans(ctx context.Context, r *request) (orphans decide.Orphans, err error) {
	kind := r.incoming.Kind
	if r.stored != nil || !kind.BuiltIn() || kind.IsDeployment() || r.incoming.Selector() == "" {
		return orphans, nil
	}
	template, err := r.incoming.PodTemplate()
	if err != nil {
		return orphans, fmt.Errorf("reading the pod template: %w", err)
	}
	takeStamp(template)

	var latest int64
	owner := revision.Owner{Kind: kind, Namespace: r.incoming.Metadata.Namespace, Selector: r.incoming.Selector()}
	owner.Orphans = true
	err = revision.Each(ctx, s.Client, owner, func(orphan *revision.Revision) {
		stamp := takeStamp(&orphan.Template)
		orphans.Hashes = append(orphans.Hashes, stamp.Hash)
		if orphan.Number >= latest && orphan.Has(template) {
			latest = orphan.Number
			orphans.Same = &stamp
		}
	})
	if err != nil {
		return orphans, fmt.Errorf("listing the revisions that it may adopt: %w", err)
	}
	return orphans, nil
}

// takeStamp removes restamp's annotations from a template, and returns them.
func takeStamp(template *corev1.PodTemplateSpec) rollout.Revision {
	annotations := maps.Clone(template.Annotations)
	stamp := rollout.Revision{
		Hash: api.Hash(annotations[api.HashAnnotation]),
		Pins: api.Pins(annotations[api.PinsAnnotation]),
	}
	delete(annotations, api.HashAnnotation)
	delete(annotations, api.PinsAnnotation)
	template.Annotations = annotations
	return stamp
}
