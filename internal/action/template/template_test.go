package template_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/template"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/workload"
)

func TestAction(t *testing.T) {
	leavesPods := action.Start{LeavesPods: "the update strategy is OnDelete"}
	deleteThePod := action.Progress{Remedy: "a StatefulSet does not replace a pod that is not ready, " +
		"so delete that pod once the config is mended (kubectl restamp explain names it)"}

	for name, test := range map[string]struct {
		workload     apitest.Object
		wantStart    action.Start
		wantProgress action.Progress
	}{
		"a Deployment is left to its controller": {
			workload: apitest.Deployment("web"),
		},
		"a paused Deployment gets its pods when it is resumed": {
			workload: apitest.Deployment("web").Set("spec.paused", true),
		},
		"a DaemonSet is left to its controller": {
			workload: apitest.DaemonSet("agent"),
		},
		"an OnDelete DaemonSet keeps its pods": {
			workload:  apitest.DaemonSet("agent").Set("spec.updateStrategy.type", "OnDelete"),
			wantStart: leavesPods,
		},
		"a StatefulSet needs help with a pod that fails": {
			workload:     apitest.StatefulSet("db"),
			wantProgress: deleteThePod,
		},
		"an OnDelete StatefulSet keeps its pods": {
			workload:     apitest.StatefulSet("db").Set("spec.updateStrategy.type", "OnDelete"),
			wantStart:    leavesPods,
			wantProgress: deleteThePod,
		},
		"an OnDelete StatefulSet at zero has none to keep": {
			workload:     apitest.StatefulSet("db").Set("spec.updateStrategy.type", "OnDelete").Set("spec.replicas", 0),
			wantProgress: deleteThePod,
		},
	} {
		t.Run(name, func(t *testing.T) {
			view := test.workload.View(t, workload.Kinds(), workload.Terms{})
			if !(template.Action{}).Handles(view) {
				t.Error("the action of last resort does not handle it")
			}

			start, wait := template.Action{}.Prepare(view, action.Change{}, action.Progress{})
			if diff := cmp.Diff(test.wantStart, start); diff != "" {
				t.Errorf("start (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(gate.Wait{}, wait); diff != "" {
				t.Errorf("wait (-want +got):\n%s", diff)
			}

			progress, err := template.Action{}.Observe(t.Context(), view, "")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.wantProgress, progress); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
		})
	}
}
