package csi

import (
	"context"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

const (
	// loopLength is how many rollouts in a row show that each only leads to the next.
	loopLength = 3
	// loopGap is longer than two polls of the driver, at its default of two minutes.
	loopGap = 5 * time.Minute
)

// A loop is a workload's run of rollouts for one class.
// A provider of dynamic secrets reports a new version at every poll, so new pods are stale as soon as they are asked.
type loop struct {
	rollouts int
	// rolled is when the last of them started, and rotated when a pod last reported a new version.
	rolled, rotated time.Time
}

// follow takes in the workload's record. The class is spelled as it is there.
func (l *loop) follow(record *api.Record, class string, now time.Time) {
	last := record.LastRollout()
	if !slices.Contains(last.For, class) || last.At.Equal(l.rolled) {
		return
	}
	switch {
	case l.rolled.IsZero() && record.Waits == api.WaitFlapping && slices.Contains(record.DueFor, class):
		// An earlier leader has found the loop.
		l.rollouts, l.rotated = loopLength, now
	case last.At.Sub(l.rolled) < loopGap:
		l.rollouts++
	default:
		l.rollouts = 1
	}
	l.rolled = last.At
}

// gate stops the loop until the versions have stayed the same for longer than it takes to come round.
// A rotation that comes well after the last rollout is no part of one.
func (l loop) gate(class api.Ref) gate.Gate {
	return func(in gate.Input) gate.Wait {
		rotated := false
		for _, changed := range in.Changed {
			if changed.Use.Ref != class {
				// The rollout is needed anyway.
				return gate.Wait{}
			}
			rotated = true
		}
		stopped := in.Record != nil && in.Record.Waits == api.WaitFlapping
		looping := l.rollouts >= loopLength && (stopped || l.rotated.Sub(l.rolled) < loopGap)
		until := l.rotated.Add(loopGap)
		if !rotated || !looping || !in.Now.Before(until) {
			return gate.Wait{}
		}
		return gate.Wait{
			Reason: api.WaitFlapping,
			Until:  until,
			Detail: "its provider reports a new version soon after every rollout, as one of dynamic secrets does at " +
				"each poll, so the next waits until it has reported none for five minutes; " +
				"if the app reloads its files, put the class in " + api.ExcludeAnnotation,
		}
	}
}

// Examine implements feature.Feature.
func (t *Tracker) Examine(_ context.Context, w *workload.View, _ feature.Cache) (findings feature.Findings, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ref := range t.mounted[w.ID] {
		findings.Gates = append(findings.Gates, t.classes[ref].dependents[w.ID].loop.gate(ref))
		// A rotation waits for a release, and no event tells when a StatefulSet or DaemonSet passes its deadline.
		findings.Polled = rollout.Releasing(w, time.Now())
	}
	return findings, nil
}
