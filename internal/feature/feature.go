// Package feature is how an optional feature takes part in the watcher's reconcile, which names none of them.
package feature

import (
	"context"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/workload"
)

// A Feature is asked about a workload before anything is decided. After an error, nothing is.
type Feature interface {
	Examine(ctx context.Context, w *workload.View, cache Cache) (Findings, error)
}

// A Runner is a Feature that also works in the background, until ctx ends.
type Runner interface {
	Run(ctx context.Context, cache Cache)
}

// A Cache is the watcher's.
type Cache interface {
	// View is nil unless the workload has opted in, as far as the watch has told.
	View(workload.ID) *workload.View
	// Terms are those for the workloads of a namespace.
	Terms(namespace string) workload.Terms
	// Enqueue has the workload reconciled.
	Enqueue(workload.ID)
}

// Findings are what a feature has to say of one workload.
type Findings struct {
	// Notices each get one Event, for as long as they last.
	Notices []advice.Notice
	// Gates are asked after the watcher's own, once the changed sources have been read.
	Gates []gate.Gate
	// Polled is whether the findings can change with no event to say so.
	Polled bool
	// WithoutCopy names the sources that are pinned to content which no longer exists anywhere.
	WithoutCopy []string
}

// Plus joins the findings of two features.
func (f Findings) Plus(other Findings) Findings {
	return Findings{
		Notices:     append(f.Notices, other.Notices...),
		Gates:       append(f.Gates, other.Gates...),
		Polled:      f.Polled || other.Polled,
		WithoutCopy: append(f.WithoutCopy, other.WithoutCopy...),
	}
}
