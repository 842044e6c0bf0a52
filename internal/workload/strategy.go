package workload

import (
	"errors"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// addStrategy reads restamp.io/strategy.
func (v *View) addStrategy(o *Object, terms Terms) {
	switch text := o.setting(api.StrategyAnnotation, terms.Modes); api.Strategy(strings.ToLower(strings.TrimSpace(text))) {
	case "", api.StrategyRollout:
	case api.StrategyRestart:
		v.Restart = o.Kind.IsArgoRollout()
		if !v.Restart {
			v.complain(setting.Ineffective(api.StrategyAnnotation, OnlyForArgo))
		}
	case api.StrategyEvict:
		switch {
		case !o.Kind.BuiltIn() || o.Spec.UpdateStrategy.Type != string(appsv1.OnDeleteStatefulSetStrategyType):
			v.complain(setting.Ineffective(api.StrategyAnnotation, "only a StatefulSet or DaemonSet whose update strategy is "+
				"OnDelete needs its pods evicted"))
		case !terms.Eviction:
			v.complain(SwitchedOff(api.StrategyAnnotation, "evict", "eviction"))
		default:
			v.Evicts = true
			v.Progress = evictionProgress(o)
		}
	default:
		v.readable(api.StrategyAnnotation, text, errors.New(`write "rollout", "restart" or "evict"`))
	}
}

// TemplateStartsPods reports whether a new template brings new pods by itself, and with them the live config.
func (v *View) TemplateStartsPods() bool { return !v.Evicts && !v.Kind.RunsJobs() }

// recordedProgress is for the rollouts that restamp carries out itself. No status tells of those, so the record does.
func recordedProgress(o *Object) Progress {
	record, _ := o.Record() // One that cannot be read tells of none.
	p := Progress{Phase: Complete, SelfTimed: true, Deadline: defaultDeadline}
	switch last := record.LastRollout(); {
	case !last.Evicts && last.Job == "":
	case last.Result == "":
		p.Phase = Rolling
	case last.Result == api.ResultFailed:
		p.Phase = Failed
	}
	return p
}

// evictionProgress is OnDelete while pods have an earlier template for another reason than config.
func evictionProgress(o *Object) Progress {
	p := recordedProgress(o)
	p.Unhealthy = o.Desired() > 0 && o.unavailable() > 0
	if p.Phase == Complete && o.HasOldPods() {
		p.Phase = OnDelete
	}
	return p
}

// WithResult returns the view with the result that an action has found for such a rollout, if any.
func (v *View) WithResult(result api.Result) *View {
	if result == "" {
		return v
	}
	ended := *v
	ended.Progress.Phase = Complete
	if result == api.ResultFailed {
		ended.Progress.Phase = Failed
	}
	return &ended
}

// during is the progress while a reload is unfinished, of which no status tells either.
func (p Progress) during(last api.Rollout) Progress {
	if !last.Reloading() {
		return p
	}
	recorded := Progress{Phase: Rolling, Unhealthy: p.Unhealthy, SelfTimed: true, Deadline: p.Deadline}
	if last.Result == api.ResultFailed {
		recorded.Phase = Failed
	}
	return recorded
}
