package inspect

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A Preview is what an edit of a source would do.
type Preview struct {
	Format      int        `json:"format"`
	Source      Name       `json:"source"`
	Presence    Presence   `json:"presence"`
	MaxRollouts int        `json:"maxRollouts,omitempty"`
	Consumers   []Consumer `json:"consumers"`
	Warnings    []string   `json:"warnings,omitempty"`
	Unchecked   []string   `json:"unchecked"`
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
	Rolls   Effect = "rolls"
	Reloads Effect = "reloads"
	Waits   Effect = "waits"
	Stays   Effect = "stays"
)

// An Edit is a change to a source that someone considers making.
type Edit struct {
	Source   api.Ref
	Presence Presence
	// Object is nil unless the source is present.
	Object *metav1.ObjectMeta
	Now    time.Time
}

// meta is zero unless the source is present. Whether it is watched is for each workload's description to say.
func (e Edit) meta() source.Meta {
	if e.Object == nil {
		return source.Meta{}
	}
	return source.MetaOf(e.Object, labels.Everything())
}

// ReachesOtherNamespaces reports whether the source consents to any.
func (e Edit) ReachesOtherNamespaces() bool { return len(e.meta().Consent) > 0 }

// Preview sums up what [Edit.Consumers] has found for each workload.
func (e Edit) Preview(consumers []Consumer) *Preview {
	meta := e.meta()
	preview := &Preview{
		Format:      Format,
		Source:      SourceName(e.Source),
		Presence:    e.Presence,
		MaxRollouts: meta.MaxRollouts,
		Consumers:   append([]Consumer{}, consumers...),
		Warnings:    meta.Complaints,
	}
	slices.SortStableFunc(preview.Consumers, func(a, b Consumer) int { return a.Compare(b.Name) })
	return preview
}

// Consumers says what the edit would do for each of the workload's uses of the source.
func (e Edit) Consumers(s Standing, d Description) []Consumer {
	var consumers []Consumer
	for _, use := range s.UsesOf(e.Source) {
		consumer := Consumer{Name: d.Name, Keys: use.Keys.List()}
		consumer.Effect, consumer.Detail = e.effect(s, d, use)
		consumers = append(consumers, consumer)
	}
	return consumers
}

func (e Edit) effect(s Standing, d Description, use source.Use) (Effect, string) {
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

	wait := e.wait(s, d, use)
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
func (e Edit) wait(s Standing, d Description, use source.Use) gate.Wait {
	edited := source.State{Use: use, Depth: source.Listed, Meta: e.meta()}
	input := gate.Input{
		Now:    e.Now,
		Rules:  append([]setting.Rule{edited.Rule(d.Namespace)}, d.rules...),
		Record: s.Record(),
	}
	if s.Installation != nil {
		input.MinInterval = s.Installation.MinInterval
		input.DryRun = s.Installation.DryRun
	}
	return gate.Check(input)
}
