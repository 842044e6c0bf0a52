package inspect

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Dependents are a source, and the workloads that consume it.
type Dependents struct {
	Source   api.Ref
	Presence Presence
	// Object is nil unless the source is present.
	Object    *metav1.ObjectMeta
	Workloads []DescribedWorkload
	Now       time.Time
}

// A DescribedWorkload has both what was read of a workload and what follows from that.
type DescribedWorkload struct {
	Standing
	Description Description
}

// A Story is what has lately happened to a source.
type Story struct {
	// LastChange is the latest that a dependent's record has. LastWrite may be later, and may have changed no value.
	LastChange *Change `json:"lastChange,omitempty"`
	LastWrite  *Write  `json:"lastWrite,omitempty"`
	Hold       *Hold   `json:"hold,omitempty"`
	Dependents []Fate  `json:"dependents"`
}

// A SourceHistory is a story on its own.
type SourceHistory struct {
	Format int  `json:"format"`
	Source Name `json:"source"`
	Story
	Unchecked []string `json:"unchecked"`
}

// A Write is the last by a field manager of a source's data.
type Write struct {
	Writer string    `json:"writer"`
	At     time.Time `json:"at"`
}

// A Fate is how a dependent has fared.
type Fate struct {
	Name
	State State `json:"state"`
	// Detail is prose, and may be reworded.
	Detail string `json:"detail,omitempty"`
	// RolledAt is absent unless its last rollout is for the source.
	RolledAt time.Time `json:"rolledAt,omitzero"`
}

// Story puts the dependents' records together.
func (all Dependents) Story() Story {
	story := Story{Dependents: []Fate{}}
	if all.Object != nil {
		if writer, at := source.LastWriter(all.Object); writer != "" {
			story.LastWrite = &Write{Writer: writer, At: at}
		}
		if hold := all.meta().Hold; hold.InForce(all.Now) {
			story.Hold = &Hold{Name: SourceName(all.Source), Reason: hold.Reason, Until: hold.Until}
		}
	}
	for _, w := range all.Workloads {
		d := w.Description
		fate := Fate{Name: d.Name, State: d.State, Detail: d.Detail}
		if d.LastRollout != nil && slices.Contains(d.LastRollout.For, SourceName(all.Source)) {
			fate.RolledAt = d.LastRollout.At
		}
		story.Dependents = append(story.Dependents, fate)
	}
	slices.SortFunc(story.Dependents, func(a, b Fate) int { return a.Compare(b.Name) })

	if change, _ := all.lastRecorded(); change.Ref != "" {
		story.LastChange = new(changeOf(all.Source, change))
	}
	return story
}

// lastRecorded also returns when it was made or, if it has no time, when restamp first acted on it.
func (all Dependents) lastRecorded() (last api.Change, at time.Time) {
	for _, w := range all.Workloads {
		if w.Record() == nil {
			continue
		}
		for _, change := range w.Record().Changes {
			if change.Ref != all.Source.From(w.View.Namespace) || change.Pending {
				continue
			}
			// Removing a key leaves no time.
			sameRemoval := change.At.IsZero() && last.Ref != "" && last.At.IsZero()
			switch when := cmp.Or(change.At, w.Record().Due, w.Record().LastRollout().At); {
			case sameRemoval:
				at = slices.MinFunc([]time.Time{at, when}, time.Time.Compare)
			case when.After(at):
				last, at = change, when
			case when.Equal(at):
				// Each dependent knows only the keys that it consumes.
				last.Keys = api.Union(last.Keys, change.Keys)
				last.More = max(last.More, change.More)
				last.Removed = max(last.Removed, change.Removed)
			}
		}
	}
	return last, at
}

// A LastChange tells the rollouts for a source's last change from those for earlier ones.
type LastChange struct {
	Source api.Ref
	At     time.Time
}

// LastChange takes any write by a manager of the data for a change.
func (all Dependents) LastChange() *LastChange {
	_, at := all.lastRecorded()
	if all.Object != nil {
		at = api.Latest(at, all.meta().Written)
	}
	return &LastChange{Source: all.Source, At: at}
}
