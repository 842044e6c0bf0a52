package inspect

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A Preview is a source's story, and what an edit of it would do.
type Preview struct {
	Format      int      `json:"format"`
	Source      Name     `json:"source"`
	Presence    Presence `json:"presence"`
	MaxRollouts int      `json:"maxRollouts,omitempty"`
	Story
	Consumers []Consumer `json:"consumers"`
	Warnings  []string   `json:"warnings,omitempty"`
	Unchecked []string   `json:"unchecked"`
}

// A Consumer is one use of the source by a workload, whether or not that has opted in.
type Consumer struct {
	Name
	// Keys is absent if all are consumed.
	Keys []string `json:"keys,omitempty"`
	// Except are those of them that it excludes.
	Except []string `json:"except,omitempty"`
	Effect Effect   `json:"effect"`
	// Detail is prose, and may be reworded.
	Detail string `json:"detail,omitempty"`
}

// An Effect is what a workload does when keys that it consumes change.
type Effect string

// The effects.
const (
	Rolls   Effect = "rolls"
	Reloads Effect = "reloads"
	Waits   Effect = "waits"
	Stays   Effect = "stays"
)

// meta is zero unless the source is present. Whether it is watched is for each workload's description to say.
func (all Dependents) meta() source.Meta {
	if all.Object == nil {
		return source.Meta{}
	}
	return source.MetaOf(all.Object, labels.Everything())
}

// ReachesOtherNamespaces reports whether the source consents to any.
func (all Dependents) ReachesOtherNamespaces() bool { return len(all.meta().Consent) > 0 }

// Preview says what an edit would do for each use of the source.
func (all Dependents) Preview() *Preview {
	meta := all.meta()
	preview := &Preview{
		Format:      Format,
		Source:      SourceName(all.Source),
		Presence:    all.Presence,
		MaxRollouts: meta.MaxRollouts,
		Story:       all.Story(),
		Consumers:   []Consumer{},
		Warnings:    meta.Complaints,
	}
	for _, w := range all.Workloads {
		for _, use := range w.UsesOf(all.Source) {
			consumer := Consumer{Name: w.Description.Name, Keys: use.Keys.List(), Except: use.Except.List()}
			consumer.Effect, consumer.Detail = all.effect(w.Standing, w.Description, use)
			preview.Consumers = append(preview.Consumers, consumer)
		}
	}
	slices.SortStableFunc(preview.Consumers, func(a, b Consumer) int { return a.Compare(b.Name) })
	return preview
}

func (all Dependents) effect(s Standing, d Description, use source.Use) (Effect, string) {
	described := describedUse(d, use)
	switch {
	case d.State == NotOptedIn, d.State == OutOfScope:
		return Stays, d.Detail
	case described.Presence == Withheld:
		return Stays, "the source " + described.Remark()
	case described.Trigger == Excluded:
		return Stays, "it excludes the source"
	case described.Trigger == Unwatched, described.Trigger == Ignored:
		return Stays, "the source is not watched"
	case d.State == Blocked && described.Presence == Present:
		return Waits, d.Detail
	}

	wait := all.wait(s, d, use)
	phase := s.Object.Progress().Phase
	switch {
	case wait.Reason == api.WaitDryRun:
		return Stays, summarise(wait, d.Name)
	case wait.Reason != "":
		return Waits, summarise(wait, d.Name)
	case d.Busy:
		return Waits, summarise(gate.Wait{Reason: api.WaitJob}, d.Name)
	case described.Reloads && d.reloadHindrance == "":
		return Reloads, "in place, with no restart"
	case described.Reloads:
		return Rolls, "it would reload, but " + d.reloadHindrance
	case phase == workload.Paused, phase == workload.OnDelete && !s.View.Evicts:
		return Waits, "its template changes, but it is paused or replaces pods only when they are deleted"
	case described.Trigger == TriggerUnknown:
		return Rolls, "if the source is watched"
	case len(d.After) > 0:
		return Rolls, "after those of " + JoinNames(d.After, d.Namespace) + " that roll for it too"
	}
	return Rolls, ""
}

// describedUse finds the use in the description. One that only a pattern chooses is not there until it is recorded.
func describedUse(d Description, use source.Use) Source {
	for _, described := range d.Sources {
		if described.Ref() == use.Ref && slices.Equal(described.Keys, use.Keys.List()) {
			return described
		}
	}
	return Source{Trigger: Watched}
}

// wait asks the gates about the rollout that the edit would call for.
func (all Dependents) wait(s Standing, d Description, use source.Use) gate.Wait {
	edited := source.State{Use: use, Depth: source.Listed, Meta: all.meta()}
	input := gate.Input{
		Now:    all.Now,
		Rules:  append([]setting.Rule{edited.Rule(d.Namespace)}, d.rules...),
		Record: s.Record(),
	}
	if s.Installation != nil {
		input.MinInterval = s.Installation.MinInterval
		input.DryRun = s.Installation.DryRun
	}
	return gate.Check(input)
}
