package inspect

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A Source is one use of a ConfigMap, Secret or SecretProviderClass.
// One that is consumed in ways that select different keys has several.
type Source struct {
	Name
	Via []Way `json:"via"`
	// Keys is absent if all are consumed.
	Keys []string `json:"keys,omitempty"`
	// Except are the keys that the workload excludes.
	Except   []string `json:"except,omitempty"`
	Required bool     `json:"required"`
	Presence Presence `json:"presence"`
	Trigger  Trigger  `json:"trigger"`
	// Basis says whether the source itself was seen.
	Basis Basis `json:"basis"`
	// Pinned is whether the present revision keeps its content of it.
	Pinned bool `json:"pinned,omitempty"`
	// Reloads is whether the pods take a change of it with no restart.
	Reloads bool `json:"reloads,omitempty"`
}

// Remark is what keeps the source from starting a rollout, if anything is known to.
func (s Source) Remark() string {
	switch {
	case s.Presence == Missing && !s.Required:
		return "optional, and not there"
	case s.Presence == Incomplete:
		return "lacks a key"
	case s.Presence == Withheld:
		return "does not allow this namespace"
	case s.Presence == PresenceUnknown:
		return "not known to exist"
	case s.Presence != Present:
		return string(s.Presence)
	case s.Trigger == TriggerUnknown:
		return "not known to be watched"
	case s.Trigger != Watched:
		return string(s.Trigger)
	}
	return ""
}

// A Way is how a workload consumes a source.
type Way string

// The ways.
const (
	ViaEnv     Way = "env"
	ViaSubPath Way = "subPath"
	ViaVolume  Way = "volume"
	ViaInclude Way = "include"
)

func waysOf(via source.Via) []Way {
	var ways []Way
	add := func(bit source.Via, way Way) {
		if via&bit != 0 {
			ways = append(ways, way)
		}
	}
	add(source.Env, ViaEnv)
	add(source.SubPath, ViaSubPath)
	add(source.Volume, ViaVolume)
	add(source.Include, ViaInclude)
	return ways
}

// assessments say how a workload's sources stand.
type assessments struct {
	list     []Source
	troubles []Trouble
	// states are those of the sources whose metadata has been read.
	states []source.State

	// lacking names the sources for want of which no new pod could start.
	lacking []string
	// written names the watched ones that are newer than the record, and unfollowed the unwatched ones.
	written, unfollowed []string
	// skipped names those whose creation or deletion the installation has ignored.
	skipped []string
	// pinPending is whether one is to be pinned from the next rollout on.
	pinPending bool
}

func assessSources(f Facts) assessments {
	all := assessments{list: []Source{}}
	home := f.View.Namespace
	ignoresDeleted := f.Installation != nil && f.Installation.IgnoreDeleted
	for _, use := range f.View.Uses {
		state, a := assess(f, use)
		if state.Depth == source.Listed {
			all.states = append(all.states, state)
		}

		switch name := use.From(home); {
		case a.Blocks:
			all.lacking = append(all.lacking, name)
		case a.Written:
			all.written = append(all.written, name)
		case a.Skipped, a.Unfollowed && a.Presence == Missing && ignoresDeleted:
			all.skipped = append(all.skipped, name)
		case a.Unfollowed:
			all.unfollowed = append(all.unfollowed, name)
		}

		_, pinned := f.View.Pins.Parse().Find(use.Entry(home))
		all.list = append(all.list, Source{
			Name:     SourceName(use.Ref),
			Via:      waysOf(use.Via),
			Keys:     use.Keys.List(),
			Except:   use.Except.List(),
			Required: use.Required,
			Presence: a.Presence,
			Trigger:  a.Trigger,
			Basis:    a.Basis,
			Pinned:   pinned,
			Reloads:  reloads(f, use),
		})
		if use.Pinned && !pinned && a.Trigger == Watched && f.Record() != nil {
			all.pinPending = true
		}
		all.troubles = append(all.troubles, sourceTroubles(f, state, a)...)
	}
	if all.pinPending {
		all.troubles = append(all.troubles, notArmed(f))
	}
	return all
}

func notArmed(f Facts) Trouble {
	trouble := Trouble{Reason: ReasonPinPending, Message: advice.NotArmed}
	// Otherwise new pods would get what an undo has gone back from.
	if len(f.Record().Declined()) == 0 {
		trouble.Message += ". This restarts its pods now, and arms them:"
		trouble.Command = Restamp(f.Name(), "roll")
	}
	return trouble
}

// assess goes by the source's metadata if that has been read, and else by the record.
func assess(f Facts, use source.Use) (source.State, assessment) {
	home := f.View.Namespace
	state := source.State{Use: use}
	object, read := f.Sources[use.Ref]
	switch {
	case !read:
		return state, assessByRecord(use, home, f.Record())
	case object == nil:
		return state, assessByMetadata(state, home, f.Record())
	}

	state.Depth = source.Listed
	if f.Installation != nil {
		state.Meta = source.MetaOf(object, use.Kind.Selector(f.Installation.ConfigSelector))
		return state, assessByMetadata(state, home, f.Record())
	}

	// The config selector is not known, so only the record can say whether the source is watched.
	// If it does not, any write may call for a rollout.
	state.Meta = source.MetaOf(object, labels.Everything())
	entry, _ := use.Find(f.Record(), home)
	if !entry.IsZero() {
		state.Meta.Watch = entry.Watch
	}
	a := assessByMetadata(state, home, f.Record())
	if entry.IsZero() && a.Trigger == Watched {
		a.Trigger = TriggerUnknown
	}
	return state, a
}

func (all assessments) versions() []api.Version {
	var versions []api.Version
	for _, state := range all.states {
		versions = append(versions, state.Meta.Version)
	}
	return versions
}

// notedIn names the sources whose last write the record has as a change.
func (all assessments) notedIn(view *workload.View) (noted []string) {
	for _, state := range all.states {
		name := state.Use.From(view.Namespace)
		isLastWrite := func(c api.Change) bool { return c.Ref == name && c.At.Equal(state.Meta.Written) }
		if slices.ContainsFunc(view.Record.Changes, isLastWrite) {
			noted = append(noted, name)
		}
	}
	return noted
}
