package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

const (
	// Skew is how far a node's clock, or restamp's, is taken to differ from the API server's where nothing shows more.
	Skew api.Second = 5
	// refreshPeriod is the longest that a kubelet leaves a volume's files as they are.
	refreshPeriod api.Second = 90
)

// A clock turns the times in a pod's status, which are its node's, into bounds on the API server's time.
type clock struct {
	// created and reported are the API server's own: no container starts before the first, or after the second.
	created, reported api.Second
	// behind and ahead are how far the node's clock may be off.
	behind, ahead api.Second
}

func clockOf(pod *corev1.Pod) clock {
	c := clock{created: api.SecondOf(pod.CreationTimestamp.Time), behind: Skew, ahead: Skew}
	for _, write := range pod.ManagedFields {
		if write.Subresource == "status" && write.Time != nil {
			c.reported = max(c.reported, api.SecondAfter(write.Time.Time))
		}
	}

	// A node that dates a start outside those two shows that it is off by at least that much.
	if accepted := pod.Status.StartTime; accepted != nil {
		c.behind += max(c.created-api.SecondOf(accepted.Time), 0)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if running := status.State.Running; running != nil && c.reported != 0 {
			c.ahead = max(c.ahead, Skew+api.SecondAfter(running.StartedAt.Time)-c.reported)
		}
	}
	return c
}

// reads bounds when a container read its variables, and when the files that it started with were written.
//
// A kubelet reads the variables each time it creates the container, which can be long before the container starts.
// It binds a subPath then too, but to the file as it was last refreshed.
func (c clock) reads(status corev1.ContainerStatus, ended ending) (variables, files api.Period) {
	var started api.Second
	lastExit := status.LastTerminationState.Terminated
	switch state := status.State; {
	case state.Running != nil:
		started = api.SecondAfter(state.Running.StartedAt.Time)
	case state.Terminated != nil && ended == leavesResults:
		started = api.SecondAfter(state.Terminated.StartedAt.Time)
	case state.Terminated != nil:
		lastExit = state.Terminated
	}

	variables = api.Period{From: c.created}
	if started != 0 {
		variables.Until = max(started+c.behind, c.created+1)
		if c.reported > c.created {
			variables.Until = min(variables.Until, c.reported)
		}
	}
	files = variables
	if lastExit != nil {
		exited := api.SecondOf(lastExit.FinishedAt.Time) - c.ahead
		if variables.Until != 0 {
			exited = min(exited, variables.Until-1)
		}
		variables.From = max(c.created, exited)
		files.From = max(c.created, exited-refreshPeriod)
	}
	return variables, files
}
