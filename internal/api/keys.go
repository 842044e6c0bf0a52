// Package api is what users write and restamp stores: the keys of labels and
// annotations, the forms of their values, references to sources, and the record.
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
	IncludeAnnotation  = Prefix + "include"
	ExcludeAnnotation  = Prefix + "exclude"
	SettleAnnotation   = Prefix + "settle"
	StrategyAnnotation = Prefix + "strategy"
)

// Annotations that users write on a workload or a namespace.
const (
	HoldAnnotation   = Prefix + "hold"
	WindowAnnotation = Prefix + "window"
)

// Annotations that users write on a source.
const (
	AllowNamespacesAnnotation = Prefix + "allow-namespaces"
	MaxRolloutsAnnotation     = Prefix + "max-rollouts"
)

// Annotations that restamp writes.
const (
	HashAnnotation        = Prefix + "hash"    // on the pod template
	RecordAnnotation      = Prefix + "sources" // on the workload
	ChangeCauseAnnotation = "kubernetes.io/change-cause"
)

// FieldManager marks the watcher's writes.
const FieldManager = "restamp"

// CheckManager marks a dry run that asks the webhook to compare the record with the live sources.
const CheckManager = "restamp-check"

// WorkloadAnnotations lists what users may set on a workload.
func WorkloadAnnotations() []string {
	return []string{IncludeAnnotation, ExcludeAnnotation, SettleAnnotation, StrategyAnnotation, HoldAnnotation, WindowAnnotation}
}

func userKeys() []string {
	return append(WorkloadAnnotations(), EnabledLabel, WatchLabel, AllowNamespacesAnnotation, MaxRolloutsAnnotation)
}
