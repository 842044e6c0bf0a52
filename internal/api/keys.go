// Package api has the keys of restamp's labels and annotations, references to sources, and the stored format.
package api

// Prefix starts every key that belongs to restamp.
const Prefix = "restamp.io/"

// Labels that users write.
const (
	EnabledLabel = Prefix + "enabled" // on a workload
	WatchLabel   = Prefix + "watch"   // on a source
)

// Annotations that users write on a workload.
const (
	IncludeAnnotation   = Prefix + "include"
	ExcludeAnnotation   = Prefix + "exclude"
	SettleAnnotation    = Prefix + "settle"
	StrategyAnnotation  = Prefix + "strategy"
	PinAnnotation       = Prefix + "pin"
	OnFailureAnnotation = Prefix + "on-failure"
	OnChangeAnnotation  = Prefix + "on-change"
	AfterAnnotation     = Prefix + "after"
	DeadlineAnnotation  = Prefix + "progress-deadline"
	ReloadAnnotation    = Prefix + "reload"
)

// WindowAnnotation goes on a workload or a namespace.
const WindowAnnotation = Prefix + "window"

// Annotations that users write on a workload, a source or a namespace.
const (
	HoldAnnotation       = Prefix + "hold"
	HoldReasonAnnotation = Prefix + "hold-reason"
	HoldUntilAnnotation  = Prefix + "hold-until"
)

// Annotations that users write on a source.
const (
	AllowNamespacesAnnotation = Prefix + "allow-namespaces"
	MaxRolloutsAnnotation     = Prefix + "max-rollouts"
)

// Annotations that restamp writes.
const (
	HashAnnotation        = Prefix + "hash"    // on the pod template
	PinsAnnotation        = Prefix + "pins"    // on the pod template
	RecordAnnotation      = Prefix + "sources" // on the workload
	ChangeCauseAnnotation = "kubernetes.io/change-cause"
	// EnabledByAnnotation names the Argo Rollout for which restamp has opted a Deployment in.
	EnabledByAnnotation = Prefix + "enabled-by"
	// UnstartedAnnotation is on a Job that restamp has created suspended, and has yet to resume.
	UnstartedAnnotation = Prefix + "unstarted"
	// PodReloadAnnotation is on each pod that a reload has reached.
	PodReloadAnnotation = Prefix + "reload-progress"
)

// RunOfLabel is on each Job that restamp creates. It has the UID of the Job or CronJob that it was made from.
const RunOfLabel = Prefix + "run-of"

// What pinning writes.
const (
	// CopyLabel is on a copy of a source. It is the same for all copies of one pin of one workload.
	CopyLabel = Prefix + "copy"
	// CopyOfAnnotation names that source.
	CopyOfAnnotation = Prefix + "copy-of"
	// PinnedLabel is on each pod that has not missed a pin.
	PinnedLabel = Prefix + "pinned"
	// PinMissedAnnotation says why a pod has missed one, if the webhook saw it.
	PinMissedAnnotation = Prefix + "pin-missed"
)

// The field managers by which the webhook knows restamp's own writes.
const (
	// FieldManager is the watcher's.
	FieldManager = "restamp"
	// CheckManager marks a dry run that asks the webhook to compare the record with the live sources.
	CheckManager = "restamp-check"
	// RollManager marks a write that asks the webhook to start the rollout that waits.
	RollManager = "restamp-roll"
	// UndoManager marks a write that brings back the stamp of an earlier revision.
	UndoManager = "restamp-undo"
)

// CausePrefix tells restamp's change-cause from anyone else's.
const CausePrefix = "restamp: "
