package inspect

import (
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// A State is the most pressing fact about a workload.
type State string

// The states, from the most pressing to the least.
const (
	OutOfScope State = "out-of-scope" // no installation serves it
	NotOptedIn State = "not-opted-in"
	Unrecorded State = "unrecorded" // it has no readable record
	Blocked    State = "blocked"    // a required source or key is missing
	Failed     State = "failed"
	Due        State = "due"
	RolledBack State = "rolled-back" // an undo went back to pods from before the live config
	Stale      State = "stale"       // some pods may have old config, and nothing is about to replace them
	Rolling    State = "rolling"
	Pending    State = "pending" // a source was written, and the record has yet to follow
	Unknown    State = "unknown" // its template is current, and its status does not tell whether its pods are
	Current    State = "current"
)

// States lists them all.
func States() []State {
	return []State{
		OutOfScope, NotOptedIn, Unrecorded,
		Blocked, Failed, Due, RolledBack, Stale, Rolling, Pending, Unknown, Current,
	}
}

// Word is the state as text shows it. States that a user treats alike share one, and the detail tells them apart.
func (s State) Word() string {
	switch s {
	case OutOfScope, NotOptedIn, Unrecorded:
		return "unmanaged"
	case Blocked, Due, Pending:
		return "waiting"
	default:
		return string(s)
	}
}

// HasRecord reports whether restamp keeps a record of a workload in this state.
func (s State) HasRecord() bool { return s != NotOptedIn && s != OutOfScope && s != Unrecorded }

// evidence is what the state of a workload with a record follows from.
type evidence struct {
	Facts
	sources assessments
	delay   delay
	pods    stalePods
	judged  judgedPods
}

// A verdict is a state, its detail, and what to do about it. It is zero if a rule does not apply.
type verdict struct {
	state    State
	detail   string
	troubles []Trouble
}

// stateOf returns the verdict of the first rule that applies.
func stateOf(e evidence) verdict {
	rules := []func(evidence) verdict{
		sourceMissing,
		rolloutFailed,
		rolloutDue,
		rolloutUndone,
		podsLeftBehind,
		servedFromCache,
		rolloutUnderWay,
		pinnedToOldContent,
		writeMissed,
		podsInDoubt,
		awaitsCleanNodes,
		sourceWritten,
		unwatchedSourceWritten,
		changeIgnored,
		statusSilent,
	}
	for _, rule := range rules {
		if v := rule(e); v.state != "" {
			return v
		}
	}
	return verdict{state: Current}
}

// because gives the state if there are any such sources, and names them.
func because(state State, detail string, sources []string) verdict {
	if len(sources) == 0 {
		return verdict{}
	}
	return verdict{state: state, detail: detail + advice.Names(distinct(sources))}
}

func sourceMissing(e evidence) verdict {
	return because(Blocked, "missing, or short of a key: ", e.sources.lacking)
}

func rolloutFailed(e evidence) verdict {
	if rollout.Phase(e.View, e.Now) != workload.Failed || e.Record().RolledBack() {
		return verdict{}
	}
	if IsReloading(e.Standing) {
		return reloadFailure(e.Facts)
	}
	if e.pods.reason != "" {
		// The trouble with those pods already gives the remedy.
		return verdict{state: Failed, detail: failureDetail(e.View, e.pods.reason)}
	}
	detail := joinDetails(failureDetail(e.View, "its new pods were not ready in time"), advice.NoRollback(e.View))
	remedy, command := failureRemedy(e.Facts)
	return verdict{Failed, detail, []Trouble{{reasonRolloutFailed, detail + ": " + remedy, command}}}
}

func rolloutDue(e evidence) verdict {
	if e.delay.due == nil {
		return verdict{}
	}
	return verdict{state: Due, detail: e.delay.summary}
}

// wentBack is the verdict for the sources that an undo has gone back from, if there are any.
func wentBack(sources []string) verdict {
	return because(RolledBack, "still to be restored: ", sources)
}

func rolloutUndone(e evidence) verdict {
	if !e.Record().RolledBack() {
		return verdict{}
	}
	undo := e.Record().LastRollout()
	notice := advice.RolledBack(undo, e.WithoutCopy)
	return verdict{RolledBack, wentBack(undo.For).detail, troublesOf([]advice.Notice{notice}, "")}
}

func podsLeftBehind(e evidence) verdict {
	if e.pods.reason == "" {
		return verdict{}
	}
	return verdict{state: Stale, detail: e.pods.reason}
}

// rolloutUnderWay has a detail only if restamp carries the rollout out itself.
func rolloutUnderWay(e evidence) verdict {
	phase := rollout.Phase(e.View, e.Now)
	unobserved := phase != workload.Empty && !e.Object.Observed()
	if phase != workload.Rolling && !unobserved {
		return verdict{}
	}
	v := verdict{state: Rolling}
	switch {
	case IsReloading(e.Standing):
		v.detail = reloadDetail(e.Facts)
	case e.Record().LastRollout().Job == api.JobWanted:
		v.detail = "restamp has yet to create the Job " + lastJob(e.View) + "; if that lasts, this workload's Events say why"
	case e.View.Kind.RunsJobs():
		v.detail = "the Job " + lastJob(e.View) + " has yet to finish"
	case e.View.Evicts && e.View.Progress.Phase == workload.Rolling:
		v.detail = "restamp evicts its pods one at a time, as their readiness and any PodDisruptionBudget allow"
	}
	return v
}

// pinnedToOldContent is for a workload that has rolled for other sources since an undo.
func pinnedToOldContent(e evidence) verdict {
	return wentBack(e.Record().Declined())
}

func sourceWritten(e evidence) verdict {
	return because(Pending, "it rolls if a consumed key has changed in the last write of ", e.sources.written)
}

func unwatchedSourceWritten(e evidence) verdict {
	return because(Stale, "not watched, and written or deleted since the pods started: ", e.sources.unfollowed)
}

func changeIgnored(e evidence) verdict {
	const detail = "created or deleted since the pods started, which restamp is set to ignore: "
	return because(Stale, detail, e.sources.skipped)
}

func statusSilent(e evidence) verdict {
	var detail string
	switch {
	case e.Record().Referrer != "" && e.ReferrersUnlisted != "":
		detail = "an Argo Rollout runs its template, and listing those fails: " + e.ReferrersUnlisted
	case e.View.Progress.Silent:
		detail = "its template is current, but its status does not say whether its pods are"
	default:
		return verdict{}
	}
	return verdict{state: Unknown, detail: detail}
}
