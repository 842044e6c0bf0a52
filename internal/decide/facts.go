// Package decide is the one place that says whether a workload rolls. It takes
// values and returns values; the webhook and the watcher gather the facts and
// carry out the result.
package decide

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
)

// An Occasion is why a decision is needed.
type Occasion uint8

// The occasions.
const (
	// Reconcile is the watcher comparing a workload whose pods are running.
	Reconcile Occasion = iota
	// Start is a create or a changed template: pods start whatever restamp does.
	Start
	// OptIn is a running workload joining.
	OptIn
	// Undo is a write that brings back an earlier revision.
	Undo
)

// Facts are all that a decision depends on.
type Facts struct {
	Occasion  Occasion
	Namespace string
	Key       *digest.Key
	// Hash, Pins and Record are the stored ones, if any. Damaged is whether there is a record that cannot be read.
	Hash    api.Hash
	Pins    api.Pins
	Record  *api.Record
	Damaged bool
	// Remembered is a record that the watcher goes by in place of that: one that it
	// has not written yet, or one that a write dropped while the webhook was down.
	Remembered *api.Record
	// Ended is the last rollout, if it has a result for the record.
	Ended *api.Rollout
	// SpecWritten is when someone other than restamp last wrote the pod template.
	SpecWritten time.Time
	// WebhookShouldHaveSeen is whether the workload carries its own opt-in, and is younger than the key.
	WebhookShouldHaveSeen bool
	// Unfinished is whether the stored template is still rolling out, or has failed to.
	Unfinished bool
	// Starting is whether the record has to say that the pods have yet to come up.
	Starting bool
	// DryRun keeps a Start from making a new hash.
	DryRun bool
	// IgnoreCreated and IgnoreDeleted roll nothing for a source that appears or goes.
	IgnoreCreated, IgnoreDeleted bool
	// NameKeys lets the record name the keys that have changed. Only the watcher may.
	NameKeys bool
	// Referrer is for the record's field of that name.
	Referrer api.Strategy
	// Manager is the field manager of an OptIn.
	Manager string
	// Revision is the one that an Undo brings back.
	Revision rollout.Revision
	// Orphans are for a Start that creates the workload.
	Orphans Orphans
	// Releasing is whether someone's new template is just starting, and KeepsPods whether a new one starts no pod.
	Releasing, KeepsPods bool
	// Forced is whether restamp roll asks for a rollout, so that any doubt is reason enough.
	Forced  bool
	Now     time.Time
	Sources []source.State
	Pods    Pods

	pins api.PinList
}
