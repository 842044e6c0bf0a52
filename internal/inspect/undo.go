package inspect

import (
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/workload"
)

// UndoFacts are what an undo of one workload goes by.
type UndoFacts struct {
	DescribedWorkload
	// Change is nil if the command line names the workload itself.
	Change *LastChange
	// Revisions go from the oldest to the newest. RevisionsUnlisted is why there are none, if listing has failed.
	Revisions         []*revision.Revision
	RevisionsUnlisted string
	Now               time.Time
}

// An UndoPlan says what an undo does to one workload.
type UndoPlan struct {
	Name
	Object *workload.Object
	// To is nil if it stays as it is, and Why then says why.
	To  *revision.Revision
	Why string
	// Refused is whether it stays although it may have what is to be undone.
	Refused bool
	// Sources are those that it goes back for. WithCopy names those of which the revision keeps a copy.
	Sources, WithCopy []string
}

// Summary follows the workload's name.
func (p UndoPlan) Summary() string {
	switch {
	case p.Refused:
		return "cannot be taken back: " + p.Why
	case p.To == nil:
		return "stays: " + p.Why
	}
	summary := fmt.Sprintf("goes back to revision %d", p.To.Number)
	live := api.Without(p.Sources, p.WithCopy)
	if pinned := api.Without(p.Sources, live); len(pinned) > 0 {
		summary += "; new pods get the old " + advice.Names(pinned)
	}
	if len(live) > 0 {
		summary += "; it is not pinned, so new pods still get today's " + advice.Names(live) + " until you restore that"
	}
	return summary
}

// PlanUndo never goes back past a change that someone has made to the pod template.
func PlanUndo(f UndoFacts) UndoPlan {
	plan := f.whetherNeeded()
	if plan.Why == "" {
		plan = f.whereTo()
	}
	plan.Name = f.Name()
	plan.Object = f.Object
	return plan
}

func stays(why string) UndoPlan  { return UndoPlan{Why: why} }
func refuse(why string) UndoPlan { return UndoPlan{Why: why, Refused: true} }

// whetherNeeded is zero if the last rollout is the one to take back.
func (f UndoFacts) whetherNeeded() UndoPlan {
	record := f.Record()
	switch {
	case record == nil && f.Change != nil:
		return stays("restamp does not roll it")
	case record == nil:
		return refuse("restamp does not roll it")
	case f.Change != nil:
		return f.whetherChanged()
	case record.RolledBack():
		return stays("it has been rolled back already")
	case record.LastRollout().At.IsZero():
		return refuse("restamp has started no rollout since its last release; kubectl rollout undo takes a release back")
	}
	return UndoPlan{}
}

func (f UndoFacts) whetherChanged() UndoPlan {
	record, last := f.Record(), f.Record().LastRollout()
	name := f.Change.Source.From(f.View.Namespace)
	due := f.Description.Due
	isChange := func(c api.Change) bool { return c.Ref == name && !c.At.Before(f.Change.At) }
	// The second test does not depend on restamp's clock.
	rolledSince := !last.At.Before(f.Change.At) || slices.ContainsFunc(record.Changes, isChange)

	switch {
	case slices.Contains(record.Declined(), name):
		return stays("it has been rolled back already")
	case IsRollingFor(f.Standing, []api.Ref{f.Change.Source}, f.Now):
		// Even if the source has changed again, this rollout would go on.
		return UndoPlan{}
	case due != nil && slices.Contains(due.For, SourceName(f.Change.Source)):
		return stays("it has not rolled for the change, and the hold keeps it from doing so")
	case slices.Contains(last.For, name) && rolledSince:
		return UndoPlan{}
	case f.gotChangeOtherwise(name):
		return refuse("a release or another source has rolled it since the change, and would be undone too")
	default:
		return stays("the last change has not rolled it")
	}
}

// gotChangeOtherwise reports whether a revision since the change has other content of the source than the one before.
func (f UndoFacts) gotChangeOtherwise(name string) bool {
	for i := 1; i < len(f.Revisions); i++ {
		before, r := f.Revisions[i-1], f.Revisions[i]
		if !r.CreationTimestamp.Time.Before(f.Change.At) && slices.Contains(changedSources(before, r), name) {
			return true
		}
	}
	return false
}

// whereTo chooses the newest earlier revision that has not failed.
func (f UndoFacts) whereTo() UndoPlan {
	last := f.Record().LastRollout()
	switch {
	case last.KeepsTemplate():
		return refuse("its rollout made no revision, so restore the source")
	case !f.View.Kind.HasRevisions():
		return refuse("restamp does not know where its kind keeps revisions, so restore the source")
	case f.RevisionsUnlisted != "":
		return refuse(f.RevisionsUnlisted)
	}
	template, err := f.Object.PodTemplate()
	if err != nil {
		return refuse(err.Error())
	}

	present := &revision.Revision{ObjectMeta: f.Object.Metadata, Template: *template}
	later := present
	for _, r := range slices.Backward(f.Revisions) {
		switch {
		case r.Has(template):
		case !sameRelease(r, present):
			return refuse("a release has changed its pod template, and would be undone too")
		case hasFailed(r, later), wasUndone(r, f.Record()):
			later = r
		case later != present && len(changedSources(r, present)) == 0 && contentOf(r).Key == f.Record().Key:
			return refuse("the revision before has failed, and the one before that has today's config")
		default:
			return UndoPlan{To: r, Sources: api.Union(last.For, changedSources(r, present))}
		}
	}
	return refuse("it has no earlier revision that came up")
}
