package inspect

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
)

// An outcome is a description without its sources and prose.
type outcome struct {
	State   State
	Detail  string
	Reasons reasons
}

type reasons []advice.Topic

type stateCases map[string]struct {
	scene *scene
	want  outcome
}

func (cases stateCases) run(t *testing.T) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			d := Describe(tc.scene.build(t))
			got := outcome{State: d.State, Detail: d.Detail}
			for _, trouble := range d.Troubles {
				got.Reasons = append(got.Reasons, trouble.Reason)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

const (
	blockedByDB       = "missing, or short of a key: secret/db"
	notReadyInTime    = "its new pods were not ready in time"
	waitsForSlot      = "queued behind other rollouts; secret/db changed"
	undoneDB          = "still to be restored: secret/db"
	writtenDB         = "it rolls if a consumed key has changed in the last write of secret/db"
	unfollowedDB      = "not watched, and written or deleted since the pods started: secret/db"
	ignoredDB         = "created or deleted since the pods started, which restamp is set to ignore: secret/db"
	stuckOnPod        = "it waits for the pod web-1, which has an earlier template and is not ready"
	statusSaysNothing = "its template is current, but its status does not say whether its pods are"
)

func TestStates(t *testing.T) {
	job := func(stage api.JobStage, result api.Result) *scene {
		return cronJob().Record(func(r *api.Record) { r.Rollout = &api.Rollout{At: minuteAgo, Job: stage, Result: result} })
	}
	jobName := job("", "").build(t).View.JobName(api.Rollout{At: minuteAgo})

	cases := stateCases{
		"nothing has changed":                {deployment(), outcome{State: Current}},
		"a source cannot be read":            {deployment().Forbidden("db"), outcome{State: Current}},
		"an excluded source is written":      {deployment().Annotation(api.ExcludeAnnotation, "secret/db").Written("db"), outcome{State: Current}},
		"a hold keeps nothing back":          {deployment().Held(), outcome{Current, "", reasons{reasonHeld}}},
		"paused with no old pod":             {deployment().Paused(), outcome{State: Current}},
		"a pod crashes long after its start": {deployment().Pods(2, 1).Set("status.conditions", []any{map[string]any{"type": "Progressing", "reason": "NewReplicaSetAvailable"}}), outcome{State: Current}},
		"the last Job has finished":          {job(api.JobCreated, api.ResultComplete), outcome{State: Current}},

		"no label": {
			deployment().Unlabelled().Unrecorded(),
			outcome{NotOptedIn, "it lacks the label restamp.io/enabled=true", reasons{reasonNotOptedIn}},
		},
		"the label says no": {
			deployment().Label(api.EnabledLabel, "false"),
			outcome{NotOptedIn, "it opts out with restamp.io/enabled", reasons{reasonNotOptedIn}},
		},
		"the label cannot be read": {
			deployment().Label(api.EnabledLabel, "maybe"),
			outcome{NotOptedIn, "its opt-in cannot be read", reasons{reasonNotOptedIn, advice.InvalidSetting}},
		},
		"an opt-in whose mode is off": {
			deployment().Unlabelled().Annotation("reloader.stakater.com/auto", "true"),
			outcome{
				NotOptedIn,
				"it lacks the label restamp.io/enabled=true, and the way in which it opts in needs reloader among the chart's optIn",
				reasons{reasonNotOptedIn, advice.InvalidSetting},
			},
		},
		"a CronJob that does not ask to run": {
			cronJob().Set("metadata.annotations", map[string]any{}),
			outcome{NotOptedIn, "it lacks the annotation restamp.io/on-change=run", reasons{reasonNotOptedIn}},
		},

		"an excluded namespace": {deployment().OutOfScope(), outcome{OutOfScope, "no installation serves it", reasons{reasonOutOfScope}}},

		"no record": {deployment().Unrecorded(), outcome{Unrecorded, "restamp has not taken it up yet", reasons{reasonUnrecorded}}},
		"a record of a later format": {
			deployment().Record(func(r *api.Record) { r.Format = 2 }),
			outcome{Unrecorded, "the record has format 2, and this restamp reads 1", reasons{reasonUnrecorded}},
		},

		"a required source is missing":       {deployment().Missing("db"), outcome{Blocked, blockedByDB, reasons{advice.SourceMissing}}},
		"only the record says it is missing": {deployment().Missing("db").Forbidden("db"), outcome{Blocked, blockedByDB, reasons{advice.SourceMissing}}},

		"the record notes a failure": {deployment().Failed(), outcome{Failed, notReadyInTime, reasons{reasonRolloutFailed}}},
		"the deadline has passed": {
			statefulSet().Rolling().Record(func(r *api.Record) { r.Rollout.At = created }),
			outcome{Failed, notReadyInTime, reasons{reasonRolloutFailed}},
		},
		"the Job has failed": {
			job(api.JobCreated, api.ResultFailed),
			outcome{Failed, "the Job " + jobName + " has failed, or was deleted", reasons{reasonRolloutFailed}},
		},
		"the Job was refused": {
			job(api.JobWanted, api.ResultFailed),
			outcome{Failed, "the Job " + jobName + " could not be created", reasons{reasonRolloutFailed}},
		},

		"waiting for a slot": {deployment().Due(api.WaitSlot), outcome{Due, waitsForSlot, reasons{reasonRolloutWaiting}}},
		"held":               {deployment().Held().Due(api.WaitHold), outcome{Due, "held; secret/db changed", reasons{reasonRolloutWaiting, reasonHeld}}},
		"held by the source": {
			deployment().SourceAnnotation("db", api.HoldAnnotation, "true").Due(api.WaitHold),
			outcome{Due, "held by secret/db; secret/db changed", reasons{reasonRolloutWaiting, reasonHeld}},
		},
		"halted": {
			deployment().Due(api.WaitHalted).Record(func(r *api.Record) { r.HaltedBy = "deployment/api" }),
			outcome{Due, "halted by the failure of deployment/api; secret/db changed", reasons{reasonRolloutHalted}},
		},

		"undone":                {deployment().Undone(), outcome{RolledBack, undoneDB, reasons{advice.Undone}}},
		"pinned to old content": {deployment().PinnedToOld(), outcome{RolledBack, undoneDB, nil}},

		"paused with old pods": {deployment().Rolling().Paused(), outcome{Stale, "it is paused", reasons{advice.PodsStale}}},
		"OnDelete with old pods": {
			statefulSet().Pods(0, 2).Set("spec.updateStrategy.type", "OnDelete"),
			outcome{Stale, "its update strategy is OnDelete", reasons{advice.PodsStale}},
		},
		"a partition keeps old pods": {
			statefulSet().Pods(1, 2).Set("spec.updateStrategy.rollingUpdate.partition", int64(1)),
			outcome{Stale, "its partition is 1", reasons{advice.PodsStale}},
		},
		"an old pod is not ready":        {statefulSet().Rolling().UnreadyPod("web-1", "old"), outcome{Stale, stuckOnPod, reasons{reasonPodStuck}}},
		"an unwatched source is written": {deployment().Unwatched("db").Written("db"), outcome{Stale, unfollowedDB, reasons{advice.SourceUnwatched}}},
		"an unwatched source is deleted": {deployment().Unwatched("db").Deleted("db"), outcome{Stale, unfollowedDB, reasons{advice.SourceMissing}}},
		"a creation was ignored":         {deployment().Skipped("db"), outcome{Stale, ignoredDB, nil}},
		"a deletion was ignored": {
			deployment().Unwatched("db").Deleted("db").Settings(func(i *Installation) { i.IgnoreDeleted = true }),
			outcome{Stale, ignoredDB, reasons{advice.SourceMissing}},
		},

		"pods are being replaced":         {deployment().Rolling(), outcome{State: Rolling}},
		"a new pod is not ready yet":      {statefulSet().Rolling().UnreadyPod("web-1", "new"), outcome{State: Rolling}},
		"the status is about an old spec": {deployment().Set("metadata.generation", int64(2)), outcome{State: Rolling}},
		"the Job runs":                    {job(api.JobCreated, ""), outcome{Rolling, "the Job " + jobName + " has yet to finish", nil}},

		"a watched source is written": {deployment().Written("db"), outcome{Pending, writtenDB, nil}},

		"a custom kind has no status": {swarm(), outcome{Unknown, statusSaysNothing, nil}},
		"the Argo Rollout cannot be listed": {
			deployment().
				Record(func(r *api.Record) { r.Referrer = api.StrategyRollout }).
				Facts(func(f *Facts) { f.ReferrersUnlisted = "you lack the right" }),
			outcome{Unknown, "an Argo Rollout runs its template, and listing those fails: you lack the right", nil},
		},
	}
	cases.run(t)

	covered := map[State]bool{}
	for _, tc := range cases {
		covered[tc.want.State] = true
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(States())), slices.Sorted(maps.Keys(covered))); diff != "" {
		t.Errorf("the states that have a case (-want +got):\n%s", diff)
	}
}

// Each case has the conditions of two neighbouring rules, so that together they fix the whole order.
func TestPrecedence(t *testing.T) {
	stateCases{
		"out of scope over not opted in": {
			deployment().Unlabelled().OutOfScope(),
			outcome{OutOfScope, "no installation serves it", reasons{reasonOutOfScope}},
		},
		"not opted in over unrecorded": {
			deployment().Label(api.EnabledLabel, "false").Unrecorded(),
			outcome{NotOptedIn, "it opts out with restamp.io/enabled", reasons{reasonNotOptedIn}},
		},
		"unrecorded over blocked": {
			deployment().Missing("db").Unrecorded(),
			outcome{Unrecorded, "restamp has not taken it up yet", reasons{reasonUnrecorded, advice.SourceMissing}},
		},
		"blocked over failed": {deployment().Missing("db").Failed(), outcome{Blocked, blockedByDB, reasons{advice.SourceMissing}}},
		"failed over due": {
			deployment().Failed().Due(api.WaitSlot),
			outcome{Failed, notReadyInTime, reasons{reasonRolloutWaiting, reasonRolloutFailed}},
		},
		"failed over a stuck pod, which gives the detail": {
			statefulSet().Failed().UnreadyPod("web-1", "old"),
			outcome{Failed, stuckOnPod, reasons{reasonPodStuck}},
		},
		"due over undone": {deployment().Undone().Due(api.WaitSlot), outcome{Due, waitsForSlot, reasons{reasonRolloutWaiting}}},
		"undone over a missed deadline": {
			statefulSet().Rolling().Undone().Record(func(r *api.Record) { r.Rollout.At = created }),
			outcome{RolledBack, undoneDB, reasons{advice.Undone}},
		},
		"undone over old pods": {
			deployment().Rolling().Paused().Undone(),
			outcome{RolledBack, undoneDB, reasons{advice.PodsStale, advice.Undone}},
		},
		"old pods over rolling":              {statefulSet().Rolling().UnreadyPod("web-1", "old"), outcome{Stale, stuckOnPod, reasons{reasonPodStuck}}},
		"rolling over pinned to old content": {deployment().Rolling().PinnedToOld(), outcome{State: Rolling}},
		"pinned to old content over pending": {deployment().PinnedToOld().Written("db"), outcome{RolledBack, undoneDB, nil}},
		"pending over an unwatched write": {
			deployment().Written("db").EnvFrom("extra").Unwatched("extra").Written("extra"),
			outcome{Pending, writtenDB, reasons{advice.SourceUnwatched}},
		},
		"an unwatched write over an ignored creation": {
			deployment().Unwatched("db").Written("db").EnvFrom("extra").Skipped("extra"),
			outcome{Stale, unfollowedDB, reasons{advice.SourceUnwatched}},
		},
		"an ignored creation over unknown": {swarm().Skipped("db"), outcome{Stale, ignoredDB, nil}},
	}.run(t)
}

func TestWithoutTheSettingsOnlyTheRecordCounts(t *testing.T) {
	stateCases{
		"a record proves an opt-in": {deployment().Unlabelled().SettingsUnknown(), outcome{State: Current}},
		"but not against the label": {
			deployment().Label(api.EnabledLabel, "false").SettingsUnknown(),
			outcome{NotOptedIn, "it opts out with restamp.io/enabled", reasons{reasonNotOptedIn}},
		},
		"a source that only the record names is followed": {
			deployment().Recorded("extra").Written("extra").SettingsUnknown(),
			outcome{Pending, "it rolls if a consumed key has changed in the last write of secret/extra", nil},
		},
		"the record says that a source without the label is watched": {
			deployment().Unwatched("db").Record(func(r *api.Record) { r.Entries[0].Watch = api.Watched }).Written("db").SettingsUnknown(),
			outcome{Pending, writtenDB, nil},
		},
		"a source that has appeared since the record may be watched": {
			deployment().Unwatched("db").Record(func(r *api.Record) { r.Entries[0].Version = api.Version{} }).SettingsUnknown(),
			outcome{Pending, writtenDB, nil},
		},
		"eviction is not taken to be on": {
			evicting().SettingsUnknown(),
			outcome{Stale, "its update strategy is OnDelete", reasons{advice.PodsStale}},
		},
		"unless the record shows it": {
			evicting().Record(func(r *api.Record) { r.Rollout = &api.Rollout{At: minuteAgo, Evicts: true} }).SettingsUnknown(),
			outcome{Rolling, "restamp evicts its pods one at a time, as their readiness and any PodDisruptionBudget allow", nil},
		},
		"no feature is said to be off": {
			deployment().Annotation(api.AfterAnnotation, "deploy/db").Annotation(api.PinAnnotation, "secret/db").SettingsUnknown(),
			outcome{State: Current},
		},
		"a mistake on any terms is named": {
			deployment().Annotation(api.SettleAnnotation, "soon").SettingsUnknown(),
			outcome{Current, "", reasons{advice.InvalidSetting}},
		},
	}.run(t)
}

func evicting() *scene {
	return statefulSet().Pods(0, 2).Set("spec.updateStrategy.type", "OnDelete").Annotation(api.StrategyAnnotation, "evict")
}
