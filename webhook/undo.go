package webhook

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// findUndo notes the revision that the write brings back, if any. A write that merely has
// another hash is no undo: a manifest has none, and a copied template has another workload's.
func (s *stamper) findUndo(ctx context.Context, r *request) error {
	if !r.mayUndo() {
		return nil
	}
	template, err := r.incoming.PodTemplate()
	if err != nil {
		return fmt.Errorf("reading the pod template: %w", err)
	}
	is := r.incoming.Stamp()
	owner := revision.Owner{Kind: r.stored.Kind, Namespace: r.incoming.Metadata.Namespace, Selector: r.stored.Selector()}
	if recordOf(r.stored).Referrer == "" {
		// Otherwise the revision is that of an Argo Rollout which runs this template.
		owner.UID = r.stored.Metadata.UID
	}
	exists := false
	err = revision.Each(ctx, s.Client, owner, func(earlier *revision.Revision) {
		// An undo of a Deployment brings the revision's record back with it.
		dropsRecord := is.Hash == "" && is.Record == "" && earlier.Annotations[api.RecordAnnotation] != ""
		exists = exists || earlier.Has(template) && !dropsRecord
	})
	if err != nil {
		return fmt.Errorf("listing its revisions, to tell whether this is an undo: %w", err)
	}
	if exists {
		r.undo = &rollout.Revision{Hash: is.Hash, Pins: is.Pins}
		if is.Record != r.stored.Stamp().Record {
			r.undo.Record = recordOf(r.incoming)
		}
	}
	return nil
}

// mayUndo reports whether the write is such as the undo commands of restamp, kubectl and Argo send.
// The last two name no field manager, whereas the tools that apply a manifest do.
func (r *request) mayUndo() bool {
	if r.stored == nil || r.manager != "" && r.manager != api.UndoManager || r.incoming.LacksTemplate() {
		return false
	}
	hash := r.incoming.Stamp().Hash
	record := recordOf(r.stored)
	switch {
	case record == nil, hash == r.stored.Stamp().Hash:
		return false
	case r.manager == api.UndoManager:
		return true
	case hash == "":
		return record.Unhashed && r.editsAsAnUndo()
	default:
		return digest.IsHash(hash)
	}
}

// editsAsAnUndo is for a write with no hash. The author's manifest has the same template as
// the revision from before the first hash, so only the workload's annotations tell the two apart.
func (r *request) editsAsAnUndo() bool {
	// kubectl gives a Deployment the annotations of the revision, and leaves those of other kinds alone.
	restoresAnnotations := r.stored.Kind.IsDeployment() && recordOf(r.stored).Referrer == ""
	switch r.incoming.Stamp().Record {
	case "":
		// The revision may be from before the opt-in. kubectl keeps this annotation, which no manifest has.
		return restoresAnnotations && metav1.HasAnnotation(r.incoming.Metadata, revision.NumberAnnotation)
	case r.stored.Stamp().Record:
		// An operator that replaces only the template sends the same.
		return !restoresAnnotations && r.stored.AuthorNamesItself()
	default:
		return recordOf(r.incoming) != nil
	}
}

// undoneStamp lets an undo through without a read, taking the stored record to have the live content.
func (r *request) undoneStamp() stamp {
	stored := recordOf(r.stored)
	next := api.Record{
		Format:   stored.Format,
		Key:      stored.Key,
		Hash:     r.undo.Hash,
		Unhashed: stored.Unhashed,
		Starting: stored.Starting,
		Referrer: stored.Referrer,
		Entries:  stored.Entries,
	}
	next.Rollout = rollout.Undo(*r.undo, r.stored.Stamp().Hash, stored, stored, time.Now())
	if next.RolledBack() {
		next.Changes = stored.Changes
	}
	undone := stamp{Stamp: workload.Stamp{Hash: r.undo.Hash, Pins: r.undo.Pins, Record: next.String()}}
	switch {
	case r.undo.Record != nil:
		undone.cause = stampOf(r.incoming).cause
	case r.manager == api.UndoManager && next.RolledBack():
		undone.cause = api.CausePrefix + "back from the rollout for " + advice.Names(next.Rollout.For)
	}
	return undone
}

// undoWarnings covers what surprises people about kubectl rollout undo: it
// cannot restore config, and it brings back the revision's annotations.
func (s *stamper) undoWarnings(ctx context.Context, r *request, view *workload.View, v verdict) []string {
	if r.stored == nil {
		return nil
	}
	var warnings []string
	switch stored := recordOf(r.stored); {
	case v.record.RolledBack():
		warnings = append(warnings, s.describeUndo(ctx, view, *v.record.Rollout))
	case v.reason == decide.PodsStart && len(stored.Declined()) > 0:
		declined := advice.Names(stored.Declined())
		warnings = append(warnings, "the new pods get the live content of "+declined+", which an undo had gone back from")
	}

	if r.undo != nil || !r.sameTemplate {
		for _, key := range []string{api.HoldAnnotation, api.WindowAnnotation, api.ExcludeAnnotation} {
			before, had := r.stored.Metadata.Annotations[key]
			after, has := r.incoming.Metadata.Annotations[key]
			switch {
			case has && before != after:
				warnings = append(warnings, fmt.Sprintf("this change of the pod template also sets %s to %.60q", key, after))
			case had && !has:
				warnings = append(warnings, fmt.Sprintf("this change of the pod template also removes %s (%.60q)", key, before))
			}
		}
	}
	return warnings
}

// describeUndo claims only the copies that exist.
func (s *stamper) describeUndo(ctx context.Context, view *workload.View, undo api.Rollout) string {
	if s.Pinner == nil {
		// Nothing points a new pod at a copy.
		undo.PinnedToOld = nil
		return advice.RolledBack(undo, nil).String()
	}
	withoutCopy, err := s.Pinner.WithoutCopy(ctx, view, undo)
	if err != nil {
		const format = "an undo went back, and there is no telling whether its config is still pinned: %.300q"
		return fmt.Sprintf(format, err.Error())
	}
	return advice.RolledBack(undo, withoutCopy).String()
}
