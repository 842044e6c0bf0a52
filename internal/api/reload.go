package api

import (
	"encoding/json"
	"net/http"
	"time"
)

// A Reload is what the record says of a rollout that replaces no pod, but has the apps read their files again.
type Reload struct {
	// ConfirmAfter is when every kubelet has refreshed the files, whether or not an annotation has made it.
	ConfirmAfter time.Time `json:"confirmAfter"`
	// Abandoned is whether an ordinary rollout is to take over.
	Abandoned bool `json:"abandoned,omitempty"`
}

// A PodReload is a pod's note of its last reload. Each write of it makes the kubelet refresh the pod's files.
// It holds no free text, since a tenant can write it, and what it says goes into Events.
type PodReload struct {
	// Rollout is when the reload started.
	Rollout time.Time `json:"rollout"`
	// Confirms is whether the pod was annotated after the reload's ConfirmAfter.
	Confirms bool `json:"confirms,omitempty"`
	// Container is the one that is called, if that is known.
	Container string    `json:"container,omitempty"`
	WasReady  bool      `json:"wasReady,omitempty"`
	Annotated time.Time `json:"annotated"`

	// Called is when the last call ended, and Failures counts those in a row that were not accepted.
	Called   time.Time `json:"called,omitzero"`
	Failures int       `json:"failures,omitempty"`
	// At most one of these says how the last call went.
	HTTPStatus int      `json:"httpStatus,omitempty"`
	ExitCode   int      `json:"exitCode,omitempty"`
	Obstacle   Obstacle `json:"obstacle,omitempty"`
}

// An Obstacle is why a call got no answer.
type Obstacle string

// The obstacles.
const (
	Forbidden Obstacle = "forbidden"
	TimedOut  Obstacle = "timed-out"
	NoAnswer  Obstacle = "no-answer"
)

// ParsePodReload takes a note that cannot be read for none, so the pod is reloaded again.
func ParsePodReload(text string) (note PodReload) {
	if text == "" || json.Unmarshal([]byte(text), &note) != nil {
		return PodReload{}
	}
	// A time far ahead would keep the reload waiting.
	future := note.Rollout.AddDate(1, 0, 0)
	if note.Failures < 0 || implausible(note.Rollout) || Latest(note.Annotated, note.Called).After(future) {
		return PodReload{}
	}
	return note
}

// String is the annotation's value.
func (p PodReload) String() string {
	text, _ := json.Marshal(p) // Only a year beyond 9999 could fail.
	return string(text)
}

// Accepted reports whether the app has taken the last call.
func (p PodReload) Accepted() bool { return !p.Called.IsZero() && p.Failures == 0 }

// Refused reports whether it has answered the last call, with a no.
func (p PodReload) Refused() bool {
	return p.ExitCode != 0 || p.HTTPStatus >= http.StatusMultipleChoices
}
