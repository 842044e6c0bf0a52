package workload

import (
	"cmp"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
)

// defaultDeadline is how long a rollout may take where its controller sets no limit.
const defaultDeadline = 10 * time.Minute

// A Phase is how far a workload's controller has got with its template.
type Phase uint8

// The phases.
const (
	Complete Phase = iota
	Rolling
	Failed
	// Paused replaces no pod until it is resumed.
	Paused
	// Empty has no pod to replace, as far as its status tells.
	Empty
	// OnDelete leaves the pods until someone deletes them.
	OnDelete
)

// Idle reports whether a new template would replace no pod.
func (p Phase) Idle() bool { return p == Paused || p == Empty || p == OnDelete }

// Progress is a workload's status, as kubectl rollout status judges it.
type Progress struct {
	Phase Phase
	// Finished is whether the template is known to have completed once, whatever
	// scaling or a crash has done to the phase since.
	Finished bool
	// AllUpdated is whether every pod has the template, for the kinds whose status cannot tell Finished.
	AllUpdated bool
	// Unhealthy is whether the latest status was short of complete, even if it is about an earlier spec.
	Unhealthy bool
	// SelfTimed is whether the controller reports failure itself. If not, Deadline applies.
	SelfTimed bool
	Deadline  time.Duration
	// Concluded is when the controller declared completion or failure, if it says.
	Concluded time.Time
}

// After leaves out what the controller concluded before a rollout started. That
// condition stays until the controller has new pods to judge.
func (p Progress) After(started time.Time) Progress {
	// Conditions count whole seconds. Completion can come in the same second, and failure cannot.
	second := started.Truncate(time.Second)
	switch {
	case p.Concluded.IsZero():
	case p.Phase == Failed && !p.Concluded.After(second):
		p.Phase, p.SelfTimed = Rolling, false
	case p.Concluded.Before(second):
		p.Finished, p.SelfTimed = false, false
	}
	return p
}

// Since is the phase of a rollout that started at the given time.
func (p Progress) Since(started, now time.Time) Phase {
	if p.Phase == Rolling && !p.SelfTimed && now.Sub(started) >= p.Deadline {
		return Failed
	}
	return p.Phase
}

// Unfinished reports whether pods have yet to come up on the template.
func (p Progress) Unfinished() bool {
	return !p.Finished && (p.Phase == Rolling || p.Phase == Failed || p.Phase == Paused)
}

// Phase is how the rollout of the present template stands, whoever started it.
// One that has completed stays complete, whatever becomes of its pods.
func (v *View) Phase(now time.Time) Phase {
	last := v.Record.LastRollout()
	p := v.Progress.After(last.At)
	phase := p.Since(slices.MaxFunc([]time.Time{v.SpecWritten, last.At}, time.Time.Compare), now)
	switch {
	case last.Result == api.ResultFailed && phase != Complete:
		return Failed
	case phase.Idle():
		return phase
	case p.Finished, p.AllUpdated && (last.Result == api.ResultComplete || last.At.IsZero() && phase == Failed):
		return Complete
	}
	return phase
}

// strategy has the fields of every kind's spec that say how it rolls.
type strategy struct {
	Replicas                *int32 `json:"replicas"`
	Paused                  bool   `json:"paused"`
	ProgressDeadlineSeconds *int32 `json:"progressDeadlineSeconds"`
	UpdateStrategy          struct {
		Type          string `json:"type"`
		RollingUpdate *struct {
			Partition int32 `json:"partition"`
		} `json:"rollingUpdate"`
	} `json:"updateStrategy"`
}

// status has the fields of every kind's status that say how far it has rolled.
type status struct {
	ObservedGeneration generation `json:"observedGeneration"`
	Phase              string     `json:"phase"`

	Replicas          int32 `json:"replicas"`
	UpdatedReplicas   int32 `json:"updatedReplicas"`
	ReadyReplicas     int32 `json:"readyReplicas"`
	AvailableReplicas int32 `json:"availableReplicas"`

	CurrentRevision string `json:"currentRevision"`
	UpdateRevision  string `json:"updateRevision"`

	DesiredNumberScheduled int32 `json:"desiredNumberScheduled"`
	UpdatedNumberScheduled int32 `json:"updatedNumberScheduled"`
	NumberAvailable        int32 `json:"numberAvailable"`

	Conditions []condition `json:"conditions"`
}

type condition struct {
	Type           string    `json:"type"`
	Reason         string    `json:"reason"`
	LastUpdateTime timestamp `json:"lastUpdateTime"`
}

// progressing reports whether the Progressing condition has that reason, and since when.
func (s *status) progressing(reason string) (time.Time, bool) {
	for _, c := range s.Conditions {
		if c.Type == string(appsv1.DeploymentProgressing) && c.Reason == reason {
			return c.LastUpdateTime.Time, true
		}
	}
	return time.Time{}, false
}

// unavailable counts the pods that the workload is short of.
func (o *Object) unavailable() int32 {
	s := &o.Status
	return max(max(o.replicas(), s.DesiredNumberScheduled)-max(s.ReadyReplicas, s.AvailableReplicas, s.NumberAvailable), 0)
}

// Progress judges the object's status.
func (o *Object) Progress() Progress {
	p := o.Kind.progress(o)
	p.Unhealthy = p.Phase == Rolling || p.Phase == Failed
	if (p.Phase != Empty || o.Kind.BuiltIn()) && int64(o.Status.ObservedGeneration) < o.Metadata.Generation {
		// The status is about an earlier spec, so it can neither complete nor fail this one.
		p = Progress{Phase: Rolling, SelfTimed: true, Unhealthy: p.Unhealthy}
	}
	p.Deadline = cmp.Or(p.Deadline, defaultDeadline)
	switch {
	case o.Spec.Paused:
		p.Phase = Paused
	case o.Spec.UpdateStrategy.Type == string(appsv1.OnDeleteStatefulSetStrategyType):
		p.Phase = OnDelete
	case o.replicas() == 0:
		p.Phase = Empty
	}
	return p
}

func (o *Object) replicas() int32 { return ptr.Deref(o.Spec.Replicas, 1) }

func phaseIf(complete bool) Phase {
	if complete {
		return Complete
	}
	return Rolling
}

func deploymentProgress(o *Object) Progress {
	s := &o.Status
	p := Progress{Phase: phaseIf(s.UpdatedReplicas >= max(o.replicas(), s.Replicas) && s.AvailableReplicas >= s.UpdatedReplicas)}
	p.Concluded, p.Finished = s.progressing("NewReplicaSetAvailable")
	p.Finished = p.Finished && s.UpdatedReplicas > 0 && s.UpdatedReplicas == s.Replicas
	if at, exceeded := s.progressing("ProgressDeadlineExceeded"); exceeded {
		p.Phase, p.Concluded = Failed, at
	}
	if seconds := ptr.Deref(o.Spec.ProgressDeadlineSeconds, math.MaxInt32); seconds != math.MaxInt32 {
		p.SelfTimed, p.Deadline = true, time.Duration(seconds)*time.Second
	}
	return p
}

func statefulSetProgress(o *Object) Progress {
	s := &o.Status
	updated := s.CurrentRevision == s.UpdateRevision
	p := Progress{Finished: updated}
	if rolling := o.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		updated = s.UpdatedReplicas >= o.replicas()-rolling.Partition
	}
	p.Phase = phaseIf(updated && s.ReadyReplicas >= o.replicas())
	return p
}

func daemonSetProgress(o *Object) Progress {
	s := &o.Status
	if s.DesiredNumberScheduled == 0 {
		return Progress{Phase: Empty}
	}
	updated := s.UpdatedNumberScheduled >= s.DesiredNumberScheduled
	return Progress{Phase: phaseIf(updated && s.NumberAvailable >= s.DesiredNumberScheduled), AllUpdated: updated}
}

// customProgress goes by those of the Deployment's status fields that the kind has.
func customProgress(o *Object) Progress {
	s := &o.Status
	if s.ObservedGeneration == 0 {
		return Progress{Phase: Empty}
	}
	if at, exceeded := s.progressing("ProgressDeadlineExceeded"); exceeded {
		return Progress{Phase: Failed, Concluded: at}
	}
	updated := s.UpdatedReplicas >= s.Replicas
	return Progress{Phase: phaseIf(updated && max(s.ReadyReplicas, s.AvailableReplicas) >= s.Replicas), AllUpdated: updated}
}
