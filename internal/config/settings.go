// Package config has the settings of an installation, for the webhook, the watcher and the commands alike.
package config

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/workload"
)

// Settings say which workloads an installation rolls, for which sources, and when.
type Settings struct {
	// Instance names the Lease, the Service and the webhook configuration.
	Instance string
	// OwnNamespace is restamp's own. Its hold and window apply everywhere.
	OwnNamespace string

	// Kinds has the built-in kinds of workload, and then those that the flags add.
	Kinds []*workload.Kind
	Scope scope.Scope
	// ConfigSelector chooses the sources that are watched.
	ConfigSelector labels.Selector
	// Terms are those for a namespace that has not opted in as a whole.
	workload.Terms

	Settle      time.Duration
	MinInterval time.Duration
	// MaxRollouts is zero for any number.
	MaxRollouts int
	StuckAfter  time.Duration
	DryRun      bool
}

// Covers reports whether a workload with these labels matches the scope's selector.
func (s *Settings) Covers(workloadLabels map[string]string) bool {
	return s.Scope.WorkloadSelector.Matches(labels.Set(workloadLabels))
}
