package workload

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// strategy has the fields of every kind's spec that say how it rolls.
type strategy struct {
	Replicas                *int32 `json:"replicas"`
	Paused                  bool   `json:"paused"`
	ProgressDeadlineSeconds *int32 `json:"progressDeadlineSeconds"`
	UpdateStrategy          struct {
		Type string `json:"type"`
		// OpenKruise's CloneSet has these here.
		rollingUpdate
		RollingUpdate *rollingUpdate `json:"rollingUpdate"`
	} `json:"updateStrategy"`
}

type rollingUpdate struct {
	Partition partition `json:"partition"`
	Paused    bool      `json:"paused"`
}

// A partition is a number of pods, or a percentage.
type partition string

func (p *partition) UnmarshalJSON(text []byte) error {
	*p = partition(strings.Trim(string(text), `"`))
	return nil
}

// status has the fields of every kind's status that say how far it has rolled.
type status struct {
	ObservedGeneration generation `json:"observedGeneration"`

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
	argoStatus
	jobStatus
}

type condition struct {
	Type               string     `json:"type"`
	Status             string     `json:"status"`
	Reason             string     `json:"reason"`
	LastUpdateTime     timestamp  `json:"lastUpdateTime"`
	ObservedGeneration generation `json:"observedGeneration"`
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

// ready is the Ready condition, or zero.
func (s *status) ready() condition {
	if i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == "Ready" }); i >= 0 {
		return s.Conditions[i]
	}
	return condition{}
}

// Observed reports whether the status is about the present spec, as far as the kind tells.
func (o *Object) Observed() bool {
	observed := int64(cmp.Or(o.Status.ObservedGeneration, o.Status.ready().ObservedGeneration))
	return observed >= o.Metadata.Generation || observed == 0 && !o.Kind.BuiltIn() && !o.Kind.IsArgoRollout()
}

// unavailable counts the pods that the workload is short of.
func (o *Object) unavailable() int32 {
	s := &o.Status
	return max(max(o.replicas(), s.DesiredNumberScheduled)-max(s.ReadyReplicas, s.AvailableReplicas, s.NumberAvailable), 0)
}

func (o *Object) rollingUpdate() rollingUpdate {
	return ptr.Deref(o.Spec.UpdateStrategy.RollingUpdate, o.Spec.UpdateStrategy.rollingUpdate)
}

// Partition is how many pods the update strategy leaves on an earlier template.
func (o *Object) Partition() int32 {
	pods := int(max(o.replicas(), o.Status.DesiredNumberScheduled))
	written := intstr.Parse(string(o.rollingUpdate().Partition))
	// What is neither a number nor a percentage counts as none.
	n, _ := intstr.GetScaledValueFromIntOrPercent(&written, pods, true)
	return int32(min(n, pods)) //nolint:gosec // It is at most an int32.
}

// HasOldPods reports whether the status counts pods that have an earlier template.
func (o *Object) HasOldPods() bool {
	return o.Status.UpdatedReplicas < o.Status.Replicas ||
		o.Status.UpdatedNumberScheduled < o.Status.DesiredNumberScheduled
}

// Progress judges the object's status.
func (o *Object) Progress() Progress {
	p := o.Kind.progress(o)
	p.Unhealthy = p.Phase == Rolling || p.Phase == Failed
	if !o.Observed() {
		// The status is about an earlier spec, so it can neither complete nor fail this one.
		p = Progress{Phase: Rolling, SelfTimed: true, Unhealthy: p.Unhealthy}
	}
	p.Deadline = cmp.Or(p.Deadline, defaultDeadline)
	switch {
	case o.replicas() == 0 && !o.Spec.Paused:
		p.Phase, p.Silent = Empty, false
	case o.Spec.Paused, o.rollingUpdate().Paused:
		p.Phase = Paused
	case o.Spec.UpdateStrategy.Type == string(appsv1.OnDeleteStatefulSetStrategyType):
		p.Phase = OnDelete
	}
	return p
}

// Desired is how many pods a built-in kind is to have.
func (o *Object) Desired() int32 {
	return ptr.Deref(o.Spec.Replicas, o.Status.DesiredNumberScheduled)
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
	p := Progress{
		Phase: phaseIf(s.UpdatedReplicas >= max(o.replicas(), s.Replicas) && s.AvailableReplicas >= s.UpdatedReplicas),
	}
	var seemsComplete bool
	p.Concluded, seemsComplete = s.progressing("NewReplicaSetAvailable")
	p.Finished = seemsComplete && s.UpdatedReplicas > 0 && s.UpdatedReplicas == s.Replicas
	if at, exceeded := s.progressing("ProgressDeadlineExceeded"); exceeded {
		p.Phase, p.Concluded = Failed, at
	}
	if seconds := ptr.Deref(o.Spec.ProgressDeadlineSeconds, math.MaxInt32); seconds != math.MaxInt32 {
		// The condition of the last rollout stays if the controller's first update of the status has met a conflict.
		// The controller never fails a Deployment that has it.
		p.SelfTimed = !seemsComplete
		p.Deadline = time.Duration(seconds) * time.Second
	}
	return p
}

func statefulSetProgress(o *Object) Progress {
	s := &o.Status
	updated := s.CurrentRevision == s.UpdateRevision
	p := Progress{Finished: updated}
	if o.Spec.UpdateStrategy.RollingUpdate != nil {
		updated = s.UpdatedReplicas >= o.replicas()-o.Partition()
	}
	p.Phase = phaseIf(updated && s.ReadyReplicas >= o.replicas())
	return p
}

func daemonSetProgress(o *Object) Progress {
	s := &o.Status
	if s.DesiredNumberScheduled == 0 {
		return Progress{Phase: Empty}
	}
	updated := s.UpdatedNumberScheduled >= s.DesiredNumberScheduled-o.Partition()
	return Progress{Phase: phaseIf(updated && s.NumberAvailable >= s.DesiredNumberScheduled), AllUpdated: updated}
}

// customProgress goes by those status fields of the built-in kinds that the kind has, and by its Ready condition.
func customProgress(o *Object) Progress {
	s := &o.Status
	ready := o.Status.ready()
	if at, exceeded := s.progressing("ProgressDeadlineExceeded"); exceeded {
		return Progress{Phase: Failed, Concluded: at}
	}
	// Between two pods, the status may count none.
	pods := max(s.Replicas, ptr.Deref(o.Spec.Replicas, 0))
	countsPods := s.Replicas+s.UpdatedReplicas > 0 || s.UpdateRevision != "" || ready.Type == "" && pods > 0
	switch updated := s.UpdatedReplicas >= pods-o.Partition(); {
	case ready.Type != "" && ready.Status != "True":
		return Progress{Phase: Rolling, AllUpdated: countsPods && updated}
	case cmp.Or(s.ObservedGeneration, ready.ObservedGeneration) == 0:
		// Whatever else it says may be about an earlier template.
	case s.DesiredNumberScheduled > 0:
		return daemonSetProgress(o)
	case countsPods:
		return Progress{Phase: phaseIf(updated && max(s.ReadyReplicas, s.AvailableReplicas) >= pods), AllUpdated: updated}
	case ready.Type != "":
		return Progress{Phase: Complete}
	}
	return Progress{Phase: Empty, Silent: true}
}
