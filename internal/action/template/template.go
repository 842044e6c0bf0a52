// Package template rolls a workload by a new hash in its pod template. Its controller does the rest.
package template

import (
	"context"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/workload"
)

// Action is the one for every workload that no other handles.
type Action struct{}

// Handles implements action.Action.
func (Action) Handles(*workload.View) bool { return true }

// Prepare implements action.Action.
func (Action) Prepare(w *workload.View, _ action.Change, _ action.Progress) (action.Start, gate.Wait) {
	if w.Progress.Phase == workload.OnDelete {
		return action.Start{LeavesPods: "the update strategy is OnDelete"}, gate.Wait{}
	}
	return action.Start{}, gate.Wait{}
}

// Observe implements action.Action.
func (Action) Observe(_ context.Context, w *workload.View, _ action.Bookmark) (action.Progress, error) {
	if w.Kind.IsStatefulSet() {
		return action.Progress{Remedy: "a StatefulSet does not replace a pod that is not ready, " +
			"so delete that pod once the config is mended (kubectl restamp explain names it)"}, nil
	}
	return action.Progress{}, nil
}
