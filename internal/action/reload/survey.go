package reload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// A Stage is how far a reload has got with one pod. The values are part of the commands' JSON.
type Stage string

// The stages.
const (
	Waiting    Stage = "waiting"
	Refreshing Stage = "refreshing" // it has been annotated, and the call is next
	// Reloaded pods have accepted a call that may have come before the new files. Confirmed ones cannot lack those.
	Reloaded    Stage = "reloaded"
	Confirmed   Stage = "confirmed"
	Unreachable Stage = "unreachable"
	Refused     Stage = "refused"
	Unready     Stage = "unready" // it was ready before it was annotated
	// NotRunning pods need no call, since they will start on the new files.
	NotRunning Stage = "not-running"
)

// A Pod is one that a reload is for.
type Pod struct {
	pods.Pod
	Stage Stage
}

// Survey says how far the rollout has got with each of the pods that a workload keeps, in the order of their turns.
// It follows from the pods alone, so a new leader carries on.
func Survey(staying []pods.Pod, rollout api.Rollout) (all []Pod) {
	for _, pod := range staying {
		// An orphan that matches the selector is not the workload's until it has been adopted.
		if pod.Owner.UID == "" {
			continue
		}
		if !pod.Reload.Rollout.Equal(rollout.At) {
			pod.Reload = api.PodReload{}
		}
		all = append(all, Pod{Pod: pod, Stage: stageOf(pod, rollout)})
	}
	// Only a pod that is ready can show that it stays so.
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(all, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(rank[a.Ready], rank[b.Ready]), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func stageOf(pod pods.Pod, rollout api.Rollout) Stage {
	running, started := readers(pod, rollout)
	switch note := pod.Reload; {
	case note.WasReady && note.Refused():
		return Refused
	case note.WasReady && !pod.Ready:
		return Unready
	case !running:
		return NotRunning
	case note.Confirms && note.Accepted(), started >= api.SecondAfter(rollout.Reload.ConfirmAfter):
		return Confirmed
	case note.Accepted():
		return Reloaded
	case note.Failures > 0:
		return Unreachable
	case !note.Rollout.IsZero():
		return Refreshing
	default:
		return Waiting
	}
}

// readers reports whether any container runs with the files of the rollout's sources,
// and when the first can have started.
func readers(pod pods.Pod, rollout api.Rollout) (running bool, started api.Second) {
	changed := func(use source.Use) bool {
		return use.Via == source.Volume && slices.Contains(rollout.For, use.From(pod.Namespace))
	}
	for _, c := range pod.Containers {
		if c.Variables.Until != 0 && slices.ContainsFunc(c.Uses, changed) {
			running = true
			started = min(cmp.Or(started, c.Variables.From), c.Variables.From)
		}
	}
	return running, started
}

// Trouble says what has gone wrong with the pod, if anything has. It never has a word of the app's own.
func (p Pod) Trouble() string {
	note := p.Reload
	switch {
	case p.Stage == Unready:
		return "the pod " + p.Name + " has turned unready"
	case p.Stage != Refused && p.Stage != Unreachable:
		return ""
	case note.ExitCode != 0:
		return fmt.Sprintf("the command has exited with status %d in the pod %s", note.ExitCode, p.Name)
	case note.HTTPStatus/100 == 3:
		return fmt.Sprintf("the pod %s has answered with a redirect, which restamp does not follow", p.Name)
	case note.HTTPStatus != 0:
		return fmt.Sprintf("the pod %s has answered with HTTP status %d", p.Name, note.HTTPStatus)
	default:
		return "the pod " + p.Name + " " + cmp.Or(wordsFor[note.Obstacle], wordsFor[api.NoAnswer])
	}
}

var wordsFor = map[api.Obstacle]string{
	api.Forbidden: "is out of reach, since the API server forbids restamp's call",
	api.TimedOut:  "has not answered in time",
	api.NoAnswer:  "could not be called; check the port or the program",
}

// Summary counts the pods that have accepted a call.
func Summary(all []Pod) string {
	reloaded := count(all, Reloaded, Confirmed)
	return fmt.Sprintf("%d of %d pods have reloaded", reloaded, len(all)-count(all, NotRunning))
}

// Failed returns the pod that has stopped the reload, if one has.
func Failed(all []Pod) (Pod, bool) { return find(all, Refused, Unready) }

// Awaits says when the reload is confirmed, if that is all that is left.
func Awaits(all []Pod, rollout api.Rollout, now time.Time) (at time.Time, awaits bool) {
	at = rollout.Reload.ConfirmAfter
	return at, now.Before(at) && count(all, Reloaded, Confirmed, NotRunning) == len(all)
}

func find(all []Pod, stages ...Stage) (Pod, bool) {
	if found := at(all, stages...); len(found) > 0 {
		return found[0], true
	}
	return Pod{}, false
}

func count(all []Pod, stages ...Stage) int { return len(at(all, stages...)) }

func at(all []Pod, stages ...Stage) []Pod {
	return slices.DeleteFunc(slices.Clone(all), func(p Pod) bool { return !slices.Contains(stages, p.Stage) })
}
