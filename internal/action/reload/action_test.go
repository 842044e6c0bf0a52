package reload

import (
	"testing"
	"time"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/template"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/workload"
)

func TestPrepare(t *testing.T) {
	type outcome struct {
		reloads bool
		waits   api.Wait
	}
	for name, test := range map[string]struct {
		onlyFiles           bool
		generation, updated int
		want                outcome
	}{
		"files":                          {onlyFiles: true, generation: 1, updated: 2, want: outcome{reloads: true}},
		"a variable":                     {generation: 1, updated: 2},
		"files, during a rollout":        {onlyFiles: true, generation: 1, updated: 1},
		"files, with an unobserved edit": {onlyFiles: true, generation: 2, updated: 2, want: outcome{waits: api.WaitSettling}},
		"a variable, with the same edit": {generation: 2, updated: 2},
	} {
		t.Run(name, func(t *testing.T) {
			status := map[string]int{"observedGeneration": 1, "replicas": 2, "availableReplicas": 2, "updatedReplicas": test.updated}
			view := apitest.Deployment("web").
				Set("metadata.generation", test.generation).
				Set("spec.replicas", 2).
				Set("status", status).
				Record(api.Record{}).
				View(t, workload.Kinds(), workload.Terms{})

			a := Action{Otherwise: action.Set{template.Action{}}}
			start, wait := a.Prepare(view, action.Change{OnlyFiles: test.onlyFiles, Now: time.Now()}, action.Progress{})
			if got := (outcome{reloads: start.Reload != nil, waits: wait.Reason}); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}
