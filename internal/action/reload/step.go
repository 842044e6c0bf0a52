package reload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

const (
	// refreshTime is how long a kubelet gets to refresh the files of a pod that has been annotated.
	refreshTime = 2 * time.Second
	// A pod that cannot be called is tried this often, with a pause that doubles.
	maxTries   = 6
	firstPause = 2 * time.Second

	maxBatch = 32
	// These bound how long the first pod has to stay ready.
	shortestTrial, longestTrial = 2 * time.Second, time.Minute
)

// A step is what a reload does next. The zero value waits for the pods to change.
type step struct {
	complete bool
	// failed has stopped the reload, and abandoned leaves its change to an ordinary rollout.
	failed, abandoned *Pod
	// annotate and call are never both set.
	annotate, call []Pod
	// next is when the step after may be due, or zero.
	next time.Time
}

// A round is one pass over the pods: first a prompt one, and then one that confirms it.
type round struct {
	confirms bool
	// done have accepted this round's call, begun have been annotated for it, and left have not.
	done, begun, left []Pod
}

func roundOf(all []Pod, rollout api.Rollout, now time.Time) round {
	r := round{confirms: !now.Before(rollout.Reload.ConfirmAfter)}
	for _, pod := range all {
		inRound := !pod.Reload.Rollout.IsZero() && pod.Reload.Confirms == r.confirms
		switch {
		case inRound && pod.Reload.Accepted():
			r.done = append(r.done, pod)
		case pod.Stage == NotRunning, pod.Stage == Confirmed:
		case inRound:
			r.begun = append(r.begun, pod)
		default:
			r.left = append(r.left, pod)
		}
	}
	return r
}

// nextStep is for a reload whose first pod has to stay ready for the time of the trial.
func nextStep(all []Pod, rollout api.Rollout, trial time.Duration, now time.Time) step {
	if pod, failed := Failed(all); failed {
		return step{failed: &pod}
	}
	if rollout.Result == api.ResultFailed && slices.ContainsFunc(all, func(p Pod) bool { return !p.Ready }) {
		// The pod that failed has gone, and its successor has yet to show that the config is any good.
		return step{}
	}

	r := roundOf(all, rollout, now)
	switch {
	case len(r.begun) > 0:
		return callWhenDue(r.begun, now)
	case len(r.done) == 1 && now.Before(r.done[0].Reload.Called.Add(trial)):
		return step{next: r.done[0].Reload.Called.Add(trial)}
	case len(r.left) > 0:
		// Each batch is as large as all before it, and one more.
		size := min(len(r.done)+1, len(r.left), maxBatch)
		return step{annotate: r.left[:size], next: now.Add(refreshTime)}
	case !r.confirms && len(all) > 0:
		return step{next: rollout.Reload.ConfirmAfter}
	default:
		return step{complete: true}
	}
}

func callWhenDue(begun []Pod, now time.Time) (s step) {
	for _, pod := range begun {
		note := pod.Reload
		due := note.Annotated.Add(refreshTime)
		if note.Failures > 0 {
			due = note.Called.Add(firstPause << (min(note.Failures, maxTries) - 1))
		}
		switch {
		case note.Failures >= maxTries:
			return step{abandoned: &pod}
		case !now.Before(due):
			s.call = append(s.call, pod)
		case s.next.IsZero() || due.Before(s.next):
			s.next = due
		}
	}
	return s
}

// trialOf is how long the pods' readiness probes take to notice a failure.
func trialOf(pod *corev1.PodSpec) time.Duration {
	const defaultPeriod, defaultThreshold = 10, 3
	trial := shortestTrial
	for _, c := range runningContainers(pod) {
		if probe := c.ReadinessProbe; probe != nil {
			period := time.Duration(cmp.Or(probe.PeriodSeconds, defaultPeriod)) * time.Second
			failures := min(cmp.Or(probe.FailureThreshold, defaultThreshold), 60)
			trial = max(trial, time.Duration(failures)*min(period, longestTrial)+shortestTrial)
		}
	}
	return min(trial, longestTrial)
}
