package inspect

import (
	"fmt"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A Workload is where one workload stands.
type Workload struct {
	Name
	State State `json:"state"`
	// Detail is prose, and may be reworded.
	Detail string `json:"detail,omitempty"`
	// Installation is NAMESPACE/INSTANCE, if the caller may know it.
	Installation string      `json:"installation,omitempty"`
	Due          *DueRollout `json:"due,omitempty"`
	LastRollout  *Rollout    `json:"lastRollout,omitempty"`
	ChangeCause  string      `json:"changeCause,omitempty"`
	Sources      []Source    `json:"sources"`
	Troubles     []Trouble   `json:"troubles"`
	Window       *Window     `json:"window,omitempty"`
	// Holds go from the nearest to the farthest.
	Holds []Hold `json:"holds,omitempty"`
	// Changes are behind the rollout that is due, or else behind the last one.
	Changes []Change `json:"changes,omitempty"`
	// StalePods is filled in by explain, and by the other commands only where the state turns on the pods.
	StalePods []StalePod `json:"stalePods,omitempty"`
	// Reload is absent unless one is under way, or has failed.
	Reload *Reload `json:"reload,omitempty"`
	// MissedPins names the pods that have started on live config in spite of a pin.
	MissedPins []string `json:"missedPins,omitempty"`
	// TemplateFrom is the Deployment that has an Argo Rollout's template, and that the rest is about.
	TemplateFrom *Name `json:"templateFrom,omitempty"`
	// After are the workloads whose rollouts come first, directly or through others.
	After []Name `json:"after,omitempty"`

	// Since is when a rollout became due, or else when the workload got its present template.
	Since time.Time `json:"-"`
}

// Summary is the name, the state and its detail on one line, as seen from the namespace home.
func (w Workload) Summary(home string) string {
	summary := fmt.Sprintf("%s: %s", w.From(home), w.State.Word())
	if w.Detail != "" {
		summary += ": " + w.Detail
	}
	return summary
}

// A DueRollout is one that waits.
type DueRollout struct {
	Since time.Time `json:"since,omitzero"`
	Waits api.Wait  `json:"waitsFor,omitempty"`
	Until time.Time `json:"until,omitzero"`
	For   []Name    `json:"sources"`
	// HaltedBy is the dependent whose failure keeps it.
	HaltedBy *Name `json:"haltedBy,omitempty"`
	// After is the workload whose rollout it waits for.
	After *Name `json:"after,omitempty"`
}

// A Rollout is one that restamp has started.
type Rollout struct {
	At  time.Time `json:"startedAt"`
	For []Name    `json:"sources"`
	// Job names the one that it runs, for a Job or CronJob.
	Job string `json:"job,omitempty"`
	// Reload is whether the pods stay, and read their files again.
	Reload bool `json:"reload,omitempty"`
}

// A Change is what is known of a write to a source.
type Change struct {
	Name
	// Keys are the first consumed keys that changed. The others, and those that were removed, are only counted.
	Keys        []string `json:"keys,omitempty"`
	MoreKeys    int      `json:"moreKeys,omitempty"`
	RemovedKeys int      `json:"removedKeys,omitempty"`
	// Writer is a field manager.
	Writer string    `json:"writer,omitempty"`
	At     time.Time `json:"at,omitzero"`

	// Text says all of that in the words of the Events.
	Text string `json:"-"`
}

// A Window is the one that applies to a workload, as restamp understands it.
type Window struct {
	Times string `json:"times"`
	// Opens is absent while it is open.
	Opens time.Time `json:"opens,omitzero"`
}
