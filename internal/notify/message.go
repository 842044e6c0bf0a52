// Package notify tells a chat or any HTTP endpoint about rollouts.
package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// An Event is what happened to a rollout.
type Event string

// The events.
const (
	// Waiting means that it is up to someone when the rollout starts, as under a hold.
	Waiting   Event = "waiting"
	Started   Event = "started"
	Completed Event = "completed"
	Failed    Event = "failed"
	// Halted means that this workload's failure keeps the sources' other dependents from rolling.
	Halted Event = "halted"
)

// Events lists them all, the most urgent first.
func Events() []Event { return []Event{Halted, Failed, Waiting, Started, Completed} }

// ParseEvents reads a list of events.
func ParseEvents(list string) ([]Event, error) {
	var events []Event
	for _, name := range setting.ParseList(strings.ToLower(list)) {
		if !slices.Contains(Events(), Event(name)) {
			return nil, fmt.Errorf("%q is none of waiting, started, completed, failed and halted", name)
		}
		events = append(events, Event(name))
	}
	return events, nil
}

// maxSources bounds the size of a message.
const maxSources = 10

// A Message is about one rollout.
type Message struct {
	Event     Event     `json:"event"`
	Time      time.Time `json:"time"`
	Namespace string    `json:"namespace"`
	Kind      string    `json:"kind"`
	Name      string    `json:"name"`
	// Sources are those that called for the rollout, such as "secret/db".
	Sources []string `json:"sources"`
	// MoreSources counts those that were cut from Sources.
	MoreSources int `json:"moreSources,omitempty"`
	// WaitsFor is what keeps a rollout that is waiting.
	WaitsFor api.Wait `json:"waitsFor,omitempty"`
	// RollsBack is whether restamp goes back to the last revision after this failure.
	RollsBack bool `json:"rollsBack,omitempty"`
	// Reload is whether the pods stay and read their files again. Pod names the one that such a rollout has failed on.
	Reload bool   `json:"reload,omitempty"`
	Pod    string `json:"pod,omitempty"`
	// Changes say which of their keys changed, and who wrote them, as far as that is known.
	Changes []api.Change `json:"changes,omitempty"`
}

// bounded returns a copy that shares no slice with the caller.
func (m Message) bounded() Message {
	kept := min(len(m.Sources), maxSources)
	m.MoreSources += len(m.Sources) - kept
	m.Sources = append([]string{}, m.Sources[:kept]...)
	m.Changes = slices.Clone(m.Changes)
	return m
}
