package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// argoSpec and argoStatus have the fields that only an Argo Rollout has.
type argoSpec struct {
	RestartAt   timestamp `json:"restartAt"`
	WorkloadRef *struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"workloadRef"`
}

type argoStatus struct {
	Phase                      string     `json:"phase"`
	Abort                      bool       `json:"abort"`
	RestartedAt                timestamp  `json:"restartedAt"`
	WorkloadObservedGeneration generation `json:"workloadObservedGeneration"`
}

// Argo is what the view of an Argo Rollout has beyond other kinds'.
type Argo struct {
	// TemplateFrom names the Deployment that holds its template, and is stamped in its place.
	TemplateFrom string
	// observed is the generation of that Deployment which its status is about.
	observed               int64
	restartAt, restartedAt time.Time
}

func (o *Object) argo() *Argo {
	if !o.Kind.IsArgoRollout() {
		return nil
	}
	return &Argo{
		TemplateFrom: o.TemplateFrom(),
		observed:     int64(o.Status.WorkloadObservedGeneration),
		restartAt:    o.Spec.RestartAt.Time,
		restartedAt:  o.Status.RestartedAt.Time,
	}
}

// TemplateFrom names the Deployment that an Argo Rollout takes its template from, or is empty.
func (o *Object) TemplateFrom() string {
	if ref := o.Spec.WorkloadRef; ref != nil && ref.Kind == "Deployment" && o.Kind.IsArgoRollout() {
		return ref.Name
	}
	return ""
}

// TemplateFrom is that of the object.
func (v *View) TemplateFrom() string {
	if v.Argo == nil {
		return ""
	}
	return v.Argo.TemplateFrom
}

// Holder names that Deployment, among the kinds of an installation.
func (v *View) Holder(kinds []*Kind) ID {
	deployments := kinds[slices.IndexFunc(kinds, (*Kind).IsDeployment)]
	return ID{Kind: deployments, Namespace: v.Namespace, Name: v.TemplateFrom()}
}

// argoProgress counts a canary that waits for promotion as rolling: its config is still on trial.
func argoProgress(o *Object) Progress {
	p := Progress{Phase: Rolling, SelfTimed: true}
	switch o.Status.Phase {
	case "Healthy":
		p.Phase = Complete
	case "Degraded":
		p.Phase, p.Aborted = Failed, o.Status.Abort
	}
	return p
}

// progressOf is a Rollout's progress with a template, which may be a Deployment's.
// Healthy counts only once it has seen that template, and has made the restart that the record calls for.
func (v *View) progressOf(holder *View) Progress {
	p := v.Progress
	unseen := holder.Kind != v.Kind && v.Argo.observed < holder.Generation
	restarting := p.Phase == Complete && v.Argo.restartedAt.Before(holder.Record.LastRollout().RestartAt())
	if !p.Phase.Idle() && (unseen || restarting) {
		p.Phase, p.Aborted = Rolling, false
	}
	return p
}

// Referred is what a Deployment's view has from the Argo Rollouts that take its template.
type Referred struct {
	// Own is the view without them.
	Own      *View
	Rollouts []*View
}

// Own is the view of the workload itself.
func (v *View) Own() *View {
	if v.Referred == nil {
		return v
	}
	return v.Referred.Own
}

// Referrers are the Argo Rollouts that take the workload's template.
func (v *View) Referrers() []*View {
	if v.Referred == nil {
		return nil
	}
	return v.Referred.Rollouts
}

// WithReferrers returns a Deployment's view with the progress and the timing of the Rollouts that run its template.
func (v *View) WithReferrers(rollouts []*View) *View {
	if len(rollouts) == 0 {
		return v
	}
	merged := *v
	merged.Referred = &Referred{v, rollouts}
	merged.Restart = v.Progress.Phase == Empty && !v.Pinned()
	byUrgency := []Phase{OnDelete, Empty, Complete, Paused, Rolling, Failed}
	for _, r := range rollouts {
		p := r.progressOf(v)
		unhealthy := p.Unhealthy || merged.Progress.Unhealthy && merged.Progress.Phase != Empty
		if slices.Index(byUrgency, p.Phase) >= slices.Index(byUrgency, merged.Progress.Phase) {
			merged.Progress = p
		}
		merged.Progress.Unhealthy = unhealthy
		merged.Unavailable += r.Unavailable
		merged.Counts = merged.Counts.plus(r.Counts)
		merged.After = slices.Concat(merged.After, r.After)
		merged.Settle = cmp.Or(merged.Settle, r.Settle)
		merged.Pause = max(merged.Pause, r.Pause)
		merged.Restart = merged.Restart && r.Restart
	}
	return &merged
}

// AwaitingReferrers is for a Deployment whose record tells of a Rollout, where the Rollouts have not been listed.
func (v *View) AwaitingReferrers() *View {
	merged := *v
	merged.Referred = &Referred{Own: v}
	merged.Progress = Progress{Phase: Rolling, SelfTimed: true}
	merged.Restart = v.Record != nil && v.Record.Referrer == api.StrategyRestart
	return &merged
}

// Referrer is for the record's field of that name.
func (v *View) Referrer() api.Strategy {
	switch {
	case v.Referred == nil:
		return ""
	case v.Restart:
		return api.StrategyRestart
	default:
		return api.StrategyRollout
	}
}

// Unrestarted lists the Rollouts whose spec lacks the restart that the record calls for.
func (v *View) Unrestarted(now time.Time) []*View {
	wanted := v.Record.LastRollout().RestartAt()
	return slices.DeleteFunc(append([]*View{v}, v.Referrers()...), func(r *View) bool {
		if r.Argo == nil || !r.Argo.restartedAt.Before(wanted) {
			return true
		}
		// Someone's later restart will do, unless it is planned for the future.
		return r.Argo.restartAt.Equal(wanted) || r.Argo.restartAt.After(wanted) && !r.Argo.restartAt.After(now)
	})
}
