package api

import (
	"slices"
	"time"
)

// A Strategy is how a workload gets new pods.
type Strategy string

// The values of restamp.io/strategy.
const (
	StrategyRollout Strategy = "rollout"
	// StrategyRestart has an Argo Rollout restart its pods in place, with no new template.
	StrategyRestart Strategy = "restart"
	// StrategyEvict has restamp evict the pods of a workload whose update strategy is OnDelete.
	StrategyEvict Strategy = "evict"
)

// A Rollout is what a new leader needs to know of one.
type Rollout struct {
	At  time.Time `json:"at"`
	For []string  `json:"for,omitempty"`
	// Streak counts the rollouts in quick succession, this one included.
	Streak int `json:"streak"`
	// Result is empty until it has ended, and stays so if the workload's status shows the completion for good.
	Result Result `json:"result,omitempty"`
	// Halts names the sources whose other dependents wait because this workload failed on their content.
	Halts []string `json:"halts,omitempty"`

	// ChangedWhileUnhealthy names those of For that a failure is not blamed on,
	// unless the workload is then short of more pods than Unavailable.
	ChangedWhileUnhealthy []string `json:"excused,omitempty"`
	Unavailable           int32    `json:"unavailable,omitempty"`
	// WasFailing is whether the workload had failed or lost pods before, so that the rollout takes no slot.
	WasFailing bool `json:"broken,omitempty"`

	// InPlace is whether it leaves the template as it is: it has StrategyRestart, or runs a Job.
	InPlace bool `json:"inPlace,omitempty"`
	// Evicts is whether it has StrategyEvict.
	Evicts bool `json:"evicts,omitempty"`
	// Job is empty unless it runs one.
	Job JobStage `json:"job,omitempty"`
	// Reload is nil unless the pods stay, and read their files again.
	Reload *Reload `json:"reload,omitempty"`
	// Applied is whether the webhook started it: in a server-side apply or, if Forced, for restamp roll.
	Applied bool `json:"applied,omitempty"`
	Forced  bool `json:"forced,omitempty"`
	// UndoneFromHash is the hash that an undo went back from, if that revision had the declined content.
	UndoneFromHash Hash `json:"left,omitempty"`

	// PinnedToOld names the sources that stay on their previous copy, because an undo rejected the recorded content.
	PinnedToOld []string `json:"kept,omitempty"`
	// Fallback is where restamp.io/on-failure goes back to, or nil. Automatic marks the undo that it has made.
	Fallback  *Fallback `json:"fallback,omitempty"`
	Automatic bool      `json:"automatic,omitempty"`
}

// KeepsTemplate reports whether the rollout leaves the pod template, and so its hash, as it is.
func (r Rollout) KeepsTemplate() bool { return r.InPlace || r.Reload != nil }

// Reloading reports whether it is a reload that has yet to complete.
func (r Rollout) Reloading() bool { return r.Reload != nil && r.Result != ResultComplete }

// A JobStage is how far the Job for a change has got. The Job stays suspended until the record says that it
// exists. So it cannot finish and be cleaned up while a new leader might still create it.
type JobStage string

// The stages.
const (
	JobWanted  JobStage = "wanted"
	JobCreated JobStage = "created"
)

// A Fallback is the stamp of the last revision that came up.
type Fallback struct {
	Hash Hash `json:"hash"`
	Pins Pins `json:"pins"`
	// Template is a checksum of the rest of the pod template. Once a release has changed that, there is no going back.
	Template uint64 `json:"template,string"`
}

// Instant is a time as the record keeps it.
func Instant(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// Latest is the last of some times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// RestartAt is the time before which no pod may have been created, or zero unless
// the rollout is in place. Argo takes it in whole seconds.
func (r Rollout) RestartAt() time.Time {
	if !r.InPlace {
		return time.Time{}
	}
	return r.At.Truncate(time.Second).Add(time.Second)
}

// A Result is how a rollout ended. One that has failed may still complete.
type Result string

// The results.
const (
	ResultComplete Result = "complete"
	ResultFailed   Result = "failed"
	// ResultUndone means that someone went back to an earlier revision. The entries then
	// have the content that was live, so that it starts no rollout, and For names the sources that differ.
	ResultUndone Result = "undone"
)
