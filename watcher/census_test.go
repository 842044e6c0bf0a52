package watcher

import (
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

func TestCensusHasTheStatesOfStatus(t *testing.T) {
	now := time.Now()
	db := []string{"secret/db"}
	undone := api.Record{Rollout: &api.Rollout{At: now, Result: api.ResultUndone, For: db}}
	pinnedToOld := api.Record{Rollout: &api.Rollout{At: now, PinnedToOld: db}}
	doubtful := api.Record{Entries: []api.Entry{{Doubt: api.Doubt{Period: api.Before(api.SecondOf(now))}}}}

	for name, test := range map[string]struct {
		record *api.Record
		phase  workload.Phase
		want   string
	}{
		"at rest":                       {&api.Record{}, workload.Complete, "current"},
		"no record":                     {nil, workload.Complete, "unknown"},
		"a missing source":              {&api.Record{Entries: []api.Entry{{Lacking: true}}}, workload.Rolling, "waiting"},
		"a hold":                        {&api.Record{Waits: api.WaitHold}, workload.Complete, "waiting"},
		"a failure under a hold":        {&api.Record{Waits: api.WaitHold}, workload.Failed, "failed"},
		"an undo under way":             {&undone, workload.Rolling, "rolled-back"},
		"a later rollout on an old pin": {&pinnedToOld, workload.Rolling, "rolling"},
		"once that has ended":           {&pinnedToOld, workload.Complete, "rolled-back"},
		"pods in doubt":                 {&doubtful, workload.Complete, "stale"},
	} {
		t.Run(name, func(t *testing.T) {
			view := &workload.View{Record: test.record, Progress: workload.Progress{Phase: test.phase, SelfTimed: true}}
			if got := stateOf(view, status{}, now); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
