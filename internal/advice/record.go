package advice

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// RecordNotWritten is for a record that was left as it is, since writing it would have restarted the pods.
func RecordNotWritten() Notice {
	return Notice{
		Topic: "RecordNotWritten",
		Problem: "restamp keeps this workload's record in memory only, " +
			"since another admission webhook or policy would change the pod template on any write, and so restart the pods",
		Remedy: "the next rollout ends this",
	}
}

// TemplateMutated is for a write of the record that has restarted the pods.
func TemplateMutated() Notice {
	return Notice{
		Topic: "TemplateMutated",
		Problem: "another admission webhook or policy changed the pod template as restamp recorded this workload's " +
			"sources, so the pods restart once",
	}
}

// RecordContested is for a record that is replaced as often as restamp writes it.
func RecordContested() Notice {
	return Notice{
		Topic: "RecordContested",
		Problem: "something keeps replacing this workload's record, " +
			"most likely another installation of restamp that covers it too",
		Remedy: "run kubectl restamp doctor, and narrow the scope of one of them",
	}
}

// RolledBack is for a workload that has gone back to a revision from before the sources' live content.
// No copy exists of the earlier content of those in withoutCopy, so their pins have no effect.
func RolledBack(undo api.Rollout, withoutCopy []string) Notice {
	problem := "rolled back by an undo"
	if undo.Automatic {
		problem = "rolled back, since the rollout failed"
	}
	problem += "; the value that it went back from is still in " + Names(undo.For)
	pinned := api.Without(undo.PinnedToOld, withoutCopy)
	live := api.Without(undo.For, pinned)
	switch {
	case len(pinned) == 0:
		problem += "; its running pods stay, but any pod that starts gets the live content"
	case len(live) == 0:
		problem += "; its pods stay pinned to the earlier content"
	default:
		problem += "; its pods stay pinned to the earlier " + Names(pinned)
		problem += ", but any that starts gets the live " + Names(live)
	}
	if len(withoutCopy) > 0 {
		problem += ", since no copy has the earlier " + Names(withoutCopy)
	}
	return Notice{Topic: Undone, Problem: problem, Remedy: "restore the config"}
}

// HoldLost is for a hold that kubectl had set on an object that Flux applies.
func HoldLost(where string) Notice {
	return Notice{
		Topic:   "HoldLost",
		Problem: "the hold that kubectl had set on " + where + " is gone; unless someone has lifted it, Flux has removed it",
		Remedy:  "a hold from kubectl restamp hold, or from Git, stays",
	}
}

// Cause says what a rollout is for. Only one that restamp roll has started to put pins in place has no source.
func Cause(changed []string) string {
	if len(changed) == 0 {
		return api.PinAnnotation + " was set"
	}
	return Names(changed) + " changed"
}

// NotArmed is for a workload whose present revision lacks the pins that it asks for.
const NotArmed = "pinning and rollback are not armed until its next rollout"

// NoRollback says why restamp.io/on-failure does not take a failed rollout back. It is empty if that is no surprise.
func NoRollback(view *workload.View) string {
	last := view.Record.LastRollout()
	switch {
	case !view.RollsBack, last.At.IsZero(), last.KeepsTemplate(), rollout.CanRollBack(view):
		return ""
	case last.Fallback == nil:
		return "rollback was not armed, since no revision with pins had come up before this one"
	default:
		return "restamp does not roll back, since a release has changed the pod template"
	}
}
