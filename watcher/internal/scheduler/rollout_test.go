package scheduler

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
		excused  = with(func(r *api.Rollout) { r.Excused, r.Unavailable = names(flags), 1 })
		tookOver = with(func(r *api.Rollout) { r.Halts = names(flags) })

		underWay = workload.Progress{Phase: workload.Rolling, Deadline: time.Hour}
		exceeded = workload.Progress{Phase: workload.Failed, Concluded: epoch().Add(time.Second)}
	)
	for name, tc := range map[string]struct {
		from        rollout
		progress    workload.Progress
		unavailable int32
		want        rollout
		ended       api.Result
	}{
		"rolling goes on":           {from: rollout{Rollout: began, state: rolling}, progress: underWay, want: rollout{Rollout: began, state: rolling}},
		"rolling is paused":         {from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{Phase: workload.Paused}, want: rollout{Rollout: began, state: paused}},
		"paused resumes":            {from: rollout{Rollout: began, state: paused}, progress: underWay, want: rollout{Rollout: began, state: rolling}},
		"rolling is scaled to zero": {from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{Phase: workload.Empty}, want: rollout{Rollout: began}},
		"completion that the status keeps": {
			from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{Finished: true},
			want: rollout{Rollout: began}, ended: api.ResultComplete,
		},
		"completion that only the record can keep": {
			from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{AllUpdated: true},
			want: rollout{Rollout: complete}, ended: api.ResultComplete,
		},
		"it completed unseen, and has lost a pod": {
			from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{Phase: workload.Rolling, Finished: true}, want: rollout{Rollout: began},
		},
		"finished stays finished": {from: rollout{Rollout: complete}, progress: exceeded, want: rollout{Rollout: complete}},
		"its controller gives up": {
			from: rollout{Rollout: began, state: rolling}, progress: exceeded,
			want: rollout{Rollout: halting, state: failed}, ended: api.ResultFailed,
		},
		"its deadline passes": {
			from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{Phase: workload.Rolling, Deadline: time.Minute},
			want: rollout{Rollout: halting, state: failed}, ended: api.ResultFailed,
		},
		"the failure of the rollout before": {
			from: rollout{Rollout: began, state: rolling}, progress: workload.Progress{Phase: workload.Failed, Concluded: epoch(), Deadline: time.Hour},
			want: rollout{Rollout: began, state: rolling},
		},
		"an unhealthy one fails, and halts nobody": {
			from: rollout{Rollout: excused, state: rolling}, progress: exceeded, unavailable: 1,
			want: rollout{Rollout: with(func(r *api.Rollout) { *r = excused; r.Result = api.ResultFailed }), state: failed}, ended: api.ResultFailed,
		},
		"an unhealthy one gets worse, and halts": {
			from: rollout{Rollout: excused, state: rolling}, progress: exceeded, unavailable: 2,
			want: rollout{Rollout: with(func(r *api.Rollout) { *r = halting; r.Unavailable = 1 }), state: failed}, ended: api.ResultFailed,
		},
		"failed is restarted":      {from: rollout{Rollout: halting, state: failed}, progress: underWay, want: rollout{Rollout: halting, state: failed}},
		"failed is scaled to zero": {from: rollout{Rollout: halting, state: failed}, progress: workload.Progress{Phase: workload.Empty}, want: rollout{Rollout: halting, state: failed}},
		"failed recovers": {
			from: rollout{Rollout: halting, state: failed}, progress: workload.Progress{Finished: true},
			want: rollout{Rollout: complete}, ended: api.ResultComplete,
		},
		"a rollout of no pods keeps the halt that it took over": {
			from: rollout{Rollout: tookOver, state: rolling}, progress: workload.Progress{Phase: workload.Empty}, want: rollout{Rollout: halting, state: failed},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, ended := tc.from.observe(&workload.View{Progress: tc.progress, Unavailable: tc.unavailable}, epoch().Add(time.Minute))
			if diff := cmp.Diff(tc.want, got, cmp.AllowUnexported(rollout{}, workload.Milestone{})); diff != "" || ended != tc.ended {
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
		halting  = rollout{Rollout: api.Rollout{At: epoch(), For: names(flags), Result: api.ResultFailed, Halts: names(flags)}, state: failed}
	)
	for name, tc := range map[string]struct {
		from      rollout
		progress  workload.Progress
		cause     string
		want      api.Rollout
		takesSlot bool
	}{
		"on a healthy workload":      {from: rollout{Rollout: api.Rollout{For: names(db)}}, cause: flags, want: api.Rollout{For: names(flags)}, takesSlot: true},
		"on one without pods":        {progress: workload.Progress{Phase: workload.Empty}, cause: flags, want: api.Rollout{For: names(flags)}},
		"during someone's release":   {progress: underWay, cause: flags, want: api.Rollout{For: names(flags), Excused: names(flags), Unavailable: 1}, takesSlot: true},
		"on one that has lost a pod": {progress: lostPod, cause: flags, want: api.Rollout{For: names(flags), Excused: names(flags), Unavailable: 1, Broken: true}},
		"during a rollout for the same source": {
			from: rollout{Rollout: api.Rollout{At: epoch(), For: names(flags)}, state: rolling}, progress: underWay, cause: flags,
			want: api.Rollout{For: names(flags)}, takesSlot: true,
		},
		"a fix lifts the halt": {from: halting, progress: underWay, cause: flags, want: api.Rollout{For: names(flags), Broken: true}},
		"another source does not": {
			from: halting, progress: underWay, cause: db,
			want: api.Rollout{For: names(flags, db), Halts: names(flags), Excused: names(db), Unavailable: 1, Broken: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.from.start(&workload.View{ID: workload.ID{Kind: workload.Kinds()[0]}, Progress: tc.progress, Unavailable: 1}, names(tc.cause), now)
			tc.want.At = now
			if diff := cmp.Diff(tc.want, got.Rollout, cmpopts.EquateEmpty()); diff != "" || got.state != pending || got.takesSlot(now) != tc.takesSlot {
				t.Errorf("state %d, takes a slot: %t; the rollout (-want +got):\n%s", got.state, got.takesSlot(now), diff)
			}
			if diff := cmp.Diff(tc.from, got.abort(), cmp.AllowUnexported(rollout{}, workload.Milestone{})); diff != "" {
				t.Errorf("aborted (-want +got):\n%s", diff)
			}
		})
	}
}
