package workload

import (
	"fmt"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// Features are the switches of an installation.
// The zero value needs the fewest rights, but for reading both kinds of source.
type Features struct {
	IgnoreConfigMaps, IgnoreSecrets bool
	// IgnoreCreated and IgnoreDeleted roll nothing for a source that appears or goes.
	IgnoreCreated, IgnoreDeleted bool
	CSI                          bool
	// ReloaderJobs takes Reloader's annotations on a Job or CronJob for restamp.io/on-change.
	Jobs, ReloaderJobs bool
	Eviction, Ordering bool
	// ReloadExec lets a reload run a command.
	Reload, ReloadExec bool
}

// Follows reports whether sources of the kind are read at all.
func (f Features) Follows(kind api.SourceKind) bool {
	switch kind {
	case api.ConfigMap:
		return !f.IgnoreConfigMaps
	case api.Secret:
		return !f.IgnoreSecrets
	default:
		return f.CSI
	}
}

// SourceKinds lists the kinds that are followed.
func (f Features) SourceKinds() []api.SourceKind {
	all := append(api.SourceKinds(), api.SecretProviderClass)
	return slices.DeleteFunc(all, func(kind api.SourceKind) bool { return !f.Follows(kind) })
}

// Kinds lists the kinds of workload: the built-in ones, and then the others.
func (f Features) Kinds(custom []*Kind) []*Kind {
	if f.Jobs {
		return slices.Concat(Kinds(), JobKinds(), custom)
	}
	return append(Kinds(), custom...)
}

// SwitchedOff words the complaint about a setting whose feature is off.
func SwitchedOff(key, flag, value string) string {
	return setting.Ineffective(key, fmt.Sprintf("it takes --%s, which is the chart's %s.enabled", flag, value))
}

// dropIgnored leaves out the kinds of source that restamp has no right to read.
func (v *View) dropIgnored(f Features) {
	v.Uses = slices.DeleteFunc(v.Uses, func(use source.Use) bool {
		if !f.Follows(use.Kind) && use.Via == source.Include && use.Condition == source.Always {
			const format = "%s is included in vain: restamp runs with --ignore-%s"
			v.complain(fmt.Sprintf(format, use.From(v.Namespace), use.Kind.Resource()))
		}
		return !f.Follows(use.Kind)
	})
	v.Patterns = slices.DeleteFunc(v.Patterns, func(p Pattern) bool { return !f.Follows(p.Kind()) })
}
