package workload

import (
	"errors"
	"strings"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// defaultDeadline is how long a rollout may go without progress where its controller sets no limit.
const defaultDeadline = 10 * time.Minute

// Counts are those numbers of a status by which a rollout's progress shows.
type Counts struct {
	// Observed is false if the status is about an earlier spec.
	Observed bool
	// Old pods have an earlier template. Ready is how many of the others are known to be ready.
	Old, Ready int32
	// Written is no earlier than the last change of the status, or zero if that is not known.
	Written time.Time
}

func (o *Object) counts() Counts {
	s := &o.Status
	pods := max(s.Replicas, s.DesiredNumberScheduled)
	old := max(pods-max(s.UpdatedReplicas, s.UpdatedNumberScheduled), 0)
	ready := max(s.ReadyReplicas, s.AvailableReplicas, s.NumberAvailable)
	return Counts{Observed: o.Observed(), Old: old, Ready: max(ready-old, 0), Written: o.StatusWritten()}
}

// plus is for two workloads that run the same template.
func (c Counts) plus(other Counts) Counts {
	return Counts{
		Observed: c.Observed && other.Observed,
		Old:      c.Old + other.Old,
		Ready:    c.Ready + other.Ready,
		Written:  api.Latest(c.Written, other.Written),
	}
}

// addDeadline reads restamp.io/progress-deadline.
func (v *View) addDeadline(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	deadline, err := setting.ParseDuration(text)
	if err == nil && deadline == 0 {
		err = errors.New(`write a duration above zero, such as "30m"`)
	}
	switch {
	case v.Kind.IsDeployment(), v.Kind.IsArgoRollout():
		v.complain(setting.Ineffective(api.DeadlineAnnotation, "this kind's controller keeps the time, "+
			"so set spec.progressDeadlineSeconds"))
	case v.readable(api.DeadlineAnnotation, text, err):
		v.Progress.Deadline = deadline
	}
}
