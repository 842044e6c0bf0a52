// Package cli is the commands that answer people's questions about restamp: where each workload
// stands, why, and whether the installation works. It has only the caller's
// rights, reads no source's data, and says what it could not check.
package cli

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
)

// The types in this file are the output of -o json, which scripts depend on.
// Fields and values may be added. Any other change takes a new format.
const format = 1

// A Status lists the workloads that have opted in.
type Status struct {
	Format    int        `json:"format"`
	Workloads []Workload `json:"workloads"`
	Unchecked []string   `json:"unchecked"`
}

// Dependencies is a Status turned round: who depends on what.
type Dependencies struct {
	Format    int          `json:"format"`
	Sources   []Dependency `json:"sources"`
	Unchecked []string     `json:"unchecked"`
}

// An Explanation is all that can be told of one workload.
type Explanation struct {
	Format    int      `json:"format"`
	Workload  Workload `json:"workload"`
	Unchecked []string `json:"unchecked"`
}

// A Diagnosis is the result of every check.
type Diagnosis struct {
	Format int     `json:"format"`
	Checks []Check `json:"checks"`
}

// A Name identifies an object. Its kind is spelled as kubectl takes it.
type Name struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// A Workload is where one workload stands.
type Workload struct {
	Name
	State State `json:"state"`
	// Detail is prose, and may be reworded.
	Detail string `json:"detail,omitempty"`
	// Installation is NAMESPACE/INSTANCE, if the caller may know it.
	Installation string    `json:"installation,omitempty"`
	Due          *Owed     `json:"due,omitempty"`
	LastRollout  *Rollout  `json:"lastRollout,omitempty"`
	ChangeCause  string    `json:"changeCause,omitempty"`
	Sources      []Source  `json:"sources"`
	Troubles     []Trouble `json:"troubles"`
	Window       *Window   `json:"window,omitempty"`

	// changing is whether a watched source is newer than the record, whatever the state.
	changing bool
}

// A Window is the one that applies to a workload, as restamp understands it.
type Window struct {
	Times string `json:"times"`
	// Opens is absent while it is open.
	Opens time.Time `json:"opens,omitzero"`
}

// A State is the most pressing fact about a workload.
type State string

// The states, from the most pressing to the least.
const (
	NotOptedIn State = "not-opted-in"
	OutOfScope State = "out-of-scope" // no installation serves it
	Unrecorded State = "unrecorded"   // it has no readable record
	Blocked    State = "blocked"      // a required source or key is missing
	Failed     State = "failed"
	Due        State = "due"
	RolledBack State = "rolled-back" // an undo went back to pods from before the live config
	Stale      State = "stale"       // some pods may have old config, and nothing is about to replace them
	Rolling    State = "rolling"
	Pending    State = "pending" // a source was written, and the record has yet to follow
	Current    State = "current"
)

// Owed is a rollout that waits.
type Owed struct {
	Since time.Time `json:"since,omitzero"`
	Waits api.Wait  `json:"waitsFor,omitempty"`
	Until time.Time `json:"until,omitzero"`
	For   []Name    `json:"sources"`
	// HaltedBy is the dependent whose failure keeps it.
	HaltedBy *Name `json:"haltedBy,omitempty"`
}

// A Rollout is one that the watcher started.
type Rollout struct {
	At  time.Time `json:"startedAt"`
	For []Name    `json:"sources"`
}

// A Source is one use of a ConfigMap or Secret. One that is consumed in ways
// that select different keys has several.
type Source struct {
	Name
	// Via holds any of env, subPath, volume and include.
	Via []string `json:"via"`
	// Keys is absent if all are consumed.
	Keys     []string        `json:"keys,omitempty"`
	Required bool            `json:"required"`
	Presence decide.Presence `json:"presence"`
	Trigger  decide.Trigger  `json:"trigger"`
	// Basis says whether the source itself was seen.
	Basis decide.Basis `json:"basis"`
}

// A Trouble is something to mend. Its reason is stable, and its message is prose.
type Trouble struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Command is for a POSIX shell. Words in capitals are the user's to fill in.
	Command string `json:"command,omitempty"`
}

// A Dependency is a source and its dependents.
type Dependency struct {
	Name
	Presence   decide.Presence `json:"presence"`
	Dependents []Dependent     `json:"dependents"`
}

// A Dependent is a workload, as it depends on one source.
type Dependent struct {
	Name
	State   State          `json:"state"`
	Trigger decide.Trigger `json:"trigger"`
}

// A Check is one finding of the doctor. Its name is stable, and its message is prose.
type Check struct {
	Name         string `json:"name"`
	Installation string `json:"installation,omitempty"`
	Result       Result `json:"result"`
	Message      string `json:"message"`
	Command      string `json:"command,omitempty"`
}

// A Result is how a check came out.
type Result string

// The results.
const (
	OK        Result = "ok"
	Warning   Result = "warning"
	Fault     Result = "fault"
	Unchecked Result = "unchecked"
)
