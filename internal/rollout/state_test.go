package rollout

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

const flags, db = "configmap/flags", "secret/db"

func epoch() time.Time { return time.Unix(1000, 0) }

func names(all ...string) []string { return all }

func TestObserve(t *testing.T) {
	began := api.Rollout{At: epoch(), For: names(flags)}
	with := func(change func(*api.Rollout)) api.Rollout {
		r := began
		change(&r)
		return r
	}
	var (
		complete = with(func(r *api.Rollout) { r.Result = api.ResultComplete })
		halting  = with(func(r *api.Rollout) { r.Result, r.Halts = api.ResultFailed, names(flags) })
		excused  = with(func(r *api.Rollout) { r.ChangedWhileUnhealthy, r.Unavailable = names(flags), 1 })
		tookOver = with(func(r *api.Rollout) { r.Halts = names(flags) })

		underWay = workload.Progress{Phase: workload.Rolling, Deadline: time.Hour}
		exceeded = workload.Progress{Phase: workload.Failed, Concluded: epoch().Add(time.Second)}
	)
	for name, tc := range map[string]struct {
		from        State
		progress    workload.Progress
		unavailable int32
		want        State
		ended       api.Result
	}{
		"rolling goes on":           {from: State{Rollout: began, Stage: Rolling}, progress: underWay, want: State{Rollout: began, Stage: Rolling}},
		"rolling is paused":         {from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{Phase: workload.Paused}, want: State{Rollout: began, Stage: Paused}},
		"paused resumes":            {from: State{Rollout: began, Stage: Paused}, progress: underWay, want: State{Rollout: began, Stage: Rolling}},
		"rolling is scaled to zero": {from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{Phase: workload.Empty}, want: State{Rollout: began}},
		"completion that the status keeps": {
			from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{Finished: true},
			want: State{Rollout: began}, ended: api.ResultComplete,
		},
		"completion that only the record can keep": {
			from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{AllUpdated: true},
			want: State{Rollout: complete}, ended: api.ResultComplete,
		},
		"it completed unseen, and has lost a pod": {
			from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{Phase: workload.Rolling, Finished: true}, want: State{Rollout: began},
		},
		"finished stays finished": {from: State{Rollout: complete}, progress: exceeded, want: State{Rollout: complete}},
		"its controller gives up": {
			from: State{Rollout: began, Stage: Rolling}, progress: exceeded,
			want: State{Rollout: halting, Stage: Failed}, ended: api.ResultFailed,
		},
		"its deadline passes": {
			from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{Phase: workload.Rolling, Deadline: time.Minute},
			want: State{Rollout: halting, Stage: Failed}, ended: api.ResultFailed,
		},
		"the failure of the rollout before": {
			from: State{Rollout: began, Stage: Rolling}, progress: workload.Progress{Phase: workload.Failed, Concluded: epoch(), Deadline: time.Hour},
			want: State{Rollout: began, Stage: Rolling},
		},
		"an unhealthy one fails, and halts nobody": {
			from: State{Rollout: excused, Stage: Rolling}, progress: exceeded, unavailable: 1,
			want: State{Rollout: with(func(r *api.Rollout) { *r = excused; r.Result = api.ResultFailed }), Stage: Failed}, ended: api.ResultFailed,
		},
		"an unhealthy one gets worse, and halts": {
			from: State{Rollout: excused, Stage: Rolling}, progress: exceeded, unavailable: 2,
			want: State{Rollout: with(func(r *api.Rollout) { *r = halting; r.Unavailable = 1 }), Stage: Failed}, ended: api.ResultFailed,
		},
		"failed is restarted":      {from: State{Rollout: halting, Stage: Failed}, progress: underWay, want: State{Rollout: halting, Stage: Failed}},
		"failed is scaled to zero": {from: State{Rollout: halting, Stage: Failed}, progress: workload.Progress{Phase: workload.Empty}, want: State{Rollout: halting, Stage: Failed}},
		"failed recovers": {
			from: State{Rollout: halting, Stage: Failed}, progress: workload.Progress{Finished: true},
			want: State{Rollout: complete}, ended: api.ResultComplete,
		},
		"a rollout of no pods keeps the halt that it took over": {
			from: State{Rollout: tookOver, Stage: Rolling}, progress: workload.Progress{Phase: workload.Empty}, want: State{Rollout: halting, Stage: Failed},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, ended := tc.from.Observe(&workload.View{Progress: tc.progress, Unavailable: tc.unavailable}, epoch().Add(time.Minute))
			if diff := cmp.Diff(tc.want, got, cmp.AllowUnexported(State{}, milestone{})); diff != "" || ended != tc.ended {
				t.Errorf("ended with %q, want %q; the rollout (-want +got):\n%s", ended, tc.ended, diff)
			}
		})
	}
}

func TestStart(t *testing.T) {
	now := epoch().Add(time.Minute)
	var (
		underWay = workload.Progress{Phase: workload.Rolling, Unhealthy: true, SelfTimed: true}
		lostPod  = workload.Progress{Phase: workload.Rolling, Unhealthy: true, Finished: true, SelfTimed: true}
		halting  = State{Rollout: api.Rollout{At: epoch(), For: names(flags), Result: api.ResultFailed, Halts: names(flags)}, Stage: Failed}
	)
	for name, tc := range map[string]struct {
		from      State
		progress  workload.Progress
		cause     string
		want      api.Rollout
		takesSlot bool
	}{
		"on a healthy workload":      {from: State{Rollout: api.Rollout{For: names(db)}}, cause: flags, want: api.Rollout{For: names(flags)}, takesSlot: true},
		"on one without pods":        {progress: workload.Progress{Phase: workload.Empty}, cause: flags, want: api.Rollout{For: names(flags)}},
		"during someone's release":   {progress: underWay, cause: flags, want: api.Rollout{For: names(flags), ChangedWhileUnhealthy: names(flags), Unavailable: 1}, takesSlot: true},
		"on one that has lost a pod": {progress: lostPod, cause: flags, want: api.Rollout{For: names(flags), ChangedWhileUnhealthy: names(flags), Unavailable: 1, WasFailing: true}},
		"during a rollout for the same source": {
			from: State{Rollout: api.Rollout{At: epoch(), For: names(flags)}, Stage: Rolling}, progress: underWay, cause: flags,
			want: api.Rollout{For: names(flags)}, takesSlot: true,
		},
		"a fix lifts the halt": {from: halting, progress: underWay, cause: flags, want: api.Rollout{For: names(flags), WasFailing: true}},
		"another source does not": {
			from: halting, progress: underWay, cause: db,
			want: api.Rollout{For: names(flags, db), Halts: names(flags), ChangedWhileUnhealthy: names(db), Unavailable: 1, WasFailing: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.from.Start(&workload.View{ID: workload.ID{Kind: workload.Kinds()[0]}, Progress: tc.progress, Unavailable: 1}, names(tc.cause), now)
			tc.want.At = now
			if diff := cmp.Diff(tc.want, got.Rollout, cmpopts.EquateEmpty()); diff != "" || got.Stage != Pending || (got.ReplacesPods() && !got.WasFailing) != tc.takesSlot {
				t.Errorf("state %d, takes a slot: %t; the rollout (-want +got):\n%s", got.Stage, (got.ReplacesPods() && !got.WasFailing), diff)
			}
			if diff := cmp.Diff(tc.from, got.Abort(), cmp.AllowUnexported(State{}, milestone{})); diff != "" {
				t.Errorf("aborted (-want +got):\n%s", diff)
			}
		})
	}
}
