package main

import (
	"testing"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/workload"
)

func TestHowEachWorkloadStartsARollout(t *testing.T) {
	deployment, statefulSet, cronJob := workload.Kinds()[0], workload.Kinds()[1], workload.JobKinds()[0]
	rolling, onDelete := workload.Progress{Phase: workload.Rolling}, workload.Progress{Phase: workload.OnDelete}
	job := action.Start{InPlace: true, Job: api.JobWanted}
	r := &replica{options: &options{}, cluster: &cluster{}, metrics: &metrics.Metrics{}}
	r.Pinning.ConfigMaps = true

	for name, tc := range map[string]struct {
		kind *workload.Kind
		view workload.View
		last action.Progress
		want action.Start
		wait api.Wait
	}{
		"by its template": {kind: deployment},
		"pinned":          {kind: statefulSet, view: workload.View{Pins: "pins"}},
		"on delete": {
			kind: statefulSet, view: workload.View{Pins: "pins", Progress: onDelete},
			want: action.Start{LeavesPods: "the update strategy is OnDelete"},
		},
		"by eviction": {
			kind: statefulSet, view: workload.View{Evicts: true, Progress: onDelete}, want: action.Start{Evicts: true},
		},
		"by Argo's restart": {
			kind: deployment, view: workload.View{Referred: &workload.Referred{}, Restart: true},
			want: action.Start{InPlace: true},
		},
		"by a Job":                {kind: cronJob, want: job},
		"not while suspended":     {kind: cronJob, view: workload.View{Busy: true}, want: job, wait: api.WaitJob},
		"nor before the last has": {kind: cronJob, view: workload.View{Progress: rolling}, want: job, wait: api.WaitJob},
		"but beside one that runs": {
			kind: cronJob, view: workload.View{Progress: rolling}, last: action.Progress{Yields: true}, want: job,
		},
	} {
		tc.view.Kind = tc.kind
		got, wait := r.actions().For(&tc.view).Prepare(&tc.view, action.Change{}, tc.last)
		got.Remark = ""
		if got != tc.want || wait.Reason != tc.wait {
			t.Errorf("%s: got %+v and the wait %q, want %+v and %q", name, got, wait.Reason, tc.want, tc.wait)
		}
	}
}
