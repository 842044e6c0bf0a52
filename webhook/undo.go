package webhook

import (
	"fmt"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/workload"
)

// undoOf returns the revision that a write brings back, or nil. It is for writes that name no
// field manager, as the undo commands of kubectl and Argo send them. Tools that apply a manifest name one.
func undoOf(stored, incoming *workload.Object) *decide.Revision {
	was, is, record := stored.Stamp(), incoming.Stamp(), recordOf(stored)
	if is.Hash == was.Hash || record == nil || incoming.LacksTemplate() {
		return nil
	}
	revision := &decide.Revision{Hash: is.Hash, Pins: is.Pins}
	if is.Record != was.Record {
		revision.Record = recordOf(incoming)
	}
	// An operator that replaces the template drops the hash too, so going back to a revision without one takes more evidence.
	if digest.IsHash(is.Hash) || is.Hash == "" && record.Unhashed && (revision.Record != nil || stored.AuthorNamesItself()) {
		return revision
	}
	return nil
}

// undoneStamp lets an undo through without a read, taking the stored record to have the live content.
func (r *request) undoneStamp() stamp {
	stored := recordOf(r.stored)
	next := api.Record{Format: stored.Format, Key: stored.Key, Unhashed: stored.Unhashed, Referrer: stored.Referrer, Entries: stored.Entries}
	next.Rollout = r.undo.Restored(r.stored.Stamp().Hash, stored, stored, time.Now())
	undone := stamp{Stamp: workload.Stamp{Hash: r.undo.Hash, Pins: r.undo.Pins, Record: next.String()}}
	if r.undo.Record != nil {
		undone.cause = stampOf(r.incoming).cause
	}
	return undone
}

// undoWarnings covers what surprises people about kubectl rollout undo: it
// cannot restore config, and it brings back the revision's annotations.
func undoWarnings(r *request, v verdict) []string {
	if r.stored == nil {
		return nil
	}
	var warnings []string
	switch stored := recordOf(r.stored); {
	case v.record.RolledBack():
		warnings = append(warnings, advice.RolledBack(*v.record.Rollout).String())
	case v.reason == decide.PodsStart && len(stored.Declined()) > 0:
		warnings = append(warnings, "the new pods get the live content of "+advice.Names(stored.Declined())+", which an undo had gone back from")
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
