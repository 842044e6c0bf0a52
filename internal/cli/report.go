// Package cli is the commands that answer people's questions about restamp: where each workload
// stands, why, and whether the installation works. It has only the caller's
// rights, reads a source's data only to compare it in diff, and says what it could not check.
package cli

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/gate"
)

// The types in this file are the output of -o json, which scripts depend on.
// Fields and values may be added. Any other change takes a new format.
const format = 1

// A Status lists the workloads that have opted in.
type Status struct {
	Format    int        `json:"format"`
	Workloads []Workload `json:"workloads"`
	// Holds are all that are in force on these workloads, their sources and their namespaces.
	Holds []Hold `json:"holds,omitempty"`
	// Warnings are about the settings of namespaces.
	Warnings  []string `json:"warnings,omitempty"`
	Unchecked []string `json:"unchecked"`

	// namespace is empty for all.
	namespace string
}

// Dependencies is a Status turned round: who depends on what.
type Dependencies struct {
	Format    int          `json:"format"`
	Sources   []Dependency `json:"sources"`
	Unchecked []string     `json:"unchecked"`

	namespace string
}

// An Explanation is all that can be told of one workload.
type Explanation struct {
	Format    int      `json:"format"`
	Workload  Workload `json:"workload"`
	Unchecked []string `json:"unchecked"`
}

// A Preview is what an edit of a source would do.
type Preview struct {
	Format      int             `json:"format"`
	Source      Name            `json:"source"`
	Presence    decide.Presence `json:"presence"`
	MaxRollouts int             `json:"maxRollouts,omitempty"`
	Consumers   []Consumer      `json:"consumers"`
	Warnings    []string        `json:"warnings,omitempty"`
	Unchecked   []string        `json:"unchecked"`
}

// A Consumer is one use of the source by a workload, whether or not that has opted in.
type Consumer struct {
	Name
	// Keys is absent if all are consumed.
	Keys   []string `json:"keys,omitempty"`
	Effect Effect   `json:"effect"`
	// Detail is prose, and may be reworded.
	Detail string `json:"detail,omitempty"`
}

// An Effect is what a workload does when keys that it consumes change.
type Effect string

// The effects.
const (
	Rolls Effect = "rolls"
	Waits Effect = "waits"
	Stays Effect = "stays"
)

// A History lists a workload's revisions, the oldest first.
type History struct {
	Format    int        `json:"format"`
	Workload  Name       `json:"workload"`
	Revisions []Revision `json:"revisions"`
}

// A Revision is a ReplicaSet or a ControllerRevision.
type Revision struct {
	Number  int64     `json:"revision"`
	Created time.Time `json:"createdAt"`
	Cause   string    `json:"changeCause,omitempty"`
	// Images, Template and Sources say what differs from the revision before:
	// the images that are new, anything else in the template, and content.
	Images   []string `json:"images,omitempty"`
	Template bool     `json:"templateChanged,omitempty"`
	Sources  []Name   `json:"sources,omitempty"`
	Pinned   []Name   `json:"pinned,omitempty"`
}

// A Diff compares the config of two revisions, or that of one with the live sources.
type Diff struct {
	Format   int  `json:"format"`
	Workload Name `json:"workload"`
	// From and To are numbers, or "live".
	From      string      `json:"from"`
	To        string      `json:"to"`
	Keys      []KeyChange `json:"keys"`
	Unchecked []string    `json:"unchecked"`
}

// A KeyChange is one consumed key that differs.
type KeyChange struct {
	Source Name   `json:"source"`
	Key    string `json:"key"`
	// Change is added, removed or changed.
	Change string `json:"change"`
	// Diff is unified. It is absent for a Secret, and for binary data.
	Diff string `json:"diff,omitempty"`
}

// A Diagnosis is the result of every check.
type Diagnosis struct {
	Format int     `json:"format"`
	Checks []Check `json:"checks"`
	// Values is set in a migration report.
	Values *Values `json:"values,omitempty"`
}

// Values are those of the chart that match a peer's flags.
type Values struct {
	OptIn             []string `json:"optIn"`
	ConfigSelector    string   `json:"configSelector"`
	Namespaces        []string `json:"namespaces,omitempty"`
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	NamespaceSelector string   `json:"namespaceSelector,omitempty"`
	ArgoRollouts      *Switch  `json:"argoRollouts,omitempty"`
	IgnoreConfigMaps  bool     `json:"ignoreConfigMaps,omitempty"`
	IgnoreSecrets     bool     `json:"ignoreSecrets,omitempty"`
	IgnoreCreated     bool     `json:"ignoreCreated,omitempty"`
	IgnoreDeleted     bool     `json:"ignoreDeleted,omitempty"`
	CSI               *Switch  `json:"csi,omitempty"`
	Jobs              *Jobs    `json:"jobs,omitempty"`
}

// Jobs are the chart's values of that name.
type Jobs struct {
	Enabled  bool `json:"enabled"`
	Reloader bool `json:"reloader"`
}

// A Switch is a chart value that turns a feature on.
type Switch struct {
	Enabled bool `json:"enabled"`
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
	// Holds go from the nearest to the farthest.
	Holds []Hold `json:"holds,omitempty"`
	// Changes are behind the rollout that is due, or else behind the last one.
	Changes []Change `json:"changes,omitempty"`
	// MissedPins names the pods that have started on live config in spite of a pin.
	MissedPins []string `json:"missedPins,omitempty"`
	// TemplateFrom is the Deployment that has an Argo Rollout's template, and that the rest is about.
	TemplateFrom *Name `json:"templateFrom,omitempty"`

	// After are the workloads whose rollouts come first, directly or through others.
	After []Name `json:"after,omitempty"`

	// busy and evicts are those of its view, and suspended is whether only a person can end the former.
	busy, suspended, evicts bool
	// since is when it became due, or else got its present template.
	since time.Time
	// rules are those that bear on it whichever source changes,
	// and delay what keeps the rollout that is due, or would keep one.
	rules []api.Rule
	wait  gate.Wait
	// changing is whether a watched source is newer than the record, whatever the state.
	changing bool
	// versions are those of the sources whose metadata the caller may read.
	versions []api.Version
}

// A Hold is in force on the named object.
type Hold struct {
	Name
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Everywhere is whether the object is restamp's own namespace.
	Everywhere bool `json:"everywhere,omitempty"`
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

	text string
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
	Unknown    State = "unknown" // its template is current, and its status does not tell whether its pods are
	Current    State = "current"
)

func states() []State {
	return []State{
		NotOptedIn,
		OutOfScope,
		Unrecorded,
		Blocked,
		Failed,
		Due,
		RolledBack,
		Stale,
		Rolling,
		Pending,
		Unknown,
		Current,
	}
}

// Owed is a rollout that waits.
type Owed struct {
	Since time.Time `json:"since,omitzero"`
	Waits api.Wait  `json:"waitsFor,omitempty"`
	Until time.Time `json:"until,omitzero"`
	For   []Name    `json:"sources"`
	// HaltedBy is the dependent whose failure keeps it.
	HaltedBy *Name `json:"haltedBy,omitempty"`
	// After is the workload whose rollout it waits for.
	After *Name `json:"after,omitempty"`
}

// A Rollout is one that the watcher started.
type Rollout struct {
	At  time.Time `json:"startedAt"`
	For []Name    `json:"sources"`
	// Job names the one that it runs, for a Job or CronJob.
	Job string `json:"job,omitempty"`
}

// A Source is one use of a ConfigMap, Secret or SecretProviderClass. One that is consumed in ways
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
	// Pinned is whether the present revision keeps its content of it.
	Pinned bool `json:"pinned,omitempty"`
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
	// Workload is the one that a finding of a migration report is about.
	Workload *Name `json:"workload,omitempty"`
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
