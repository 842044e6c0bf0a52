package scheduler

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
)

// sourceWait applies a source's restamp.io/max-rollouts to the next rollout of one of its dependents.
func (s *Scheduler) sourceWait(asker *entry, next rollout.State, src source.State) gate.Wait {
	for namespace := range s.slots.unlisted {
		if namespace == metav1.NamespaceAll || admits(src, namespace) {
			return gate.Wait{Reason: api.WaitListing, Source: src.Use.Ref}
		}
	}

	unhealthy := slices.Contains(next.ChangedWhileUnhealthy, src.Use.From(asker.view.Namespace))
	switch others, limit := s.othersOn(src, asker, unhealthy), src.Meta.MaxRollouts; {
	case asker.hasPlace(src, unhealthy) && others.onCurrent < limit:
	case len(others.culprits) > 0:
		return gate.Wait{Reason: api.WaitHalted, Source: src.Use.Ref, By: slices.Min(others.culprits)}
	case others.onCurrent+others.onEarlier >= limit && next.ReplacesPods():
		return gate.Wait{Reason: api.WaitSourceLimit, Source: src.Use.Ref}
	}
	return gate.Wait{}
}

// A tally is what a source's other dependents are doing with it.
type tally struct {
	// onCurrent and onEarlier count the places that are taken, by the content that each rollout has.
	onCurrent, onEarlier int
	// culprits have failed on the current content.
	culprits []string
}

func (s *Scheduler) othersOn(src source.State, asker *entry, unhealthy bool) (t tally) {
	for other := range s.entries.Values() {
		if other == asker || other.rollout.Stage == rollout.Finished || !admits(src, other.view.Namespace) {
			continue
		}
		uses, outdated := other.consumes(src)
		current := !outdated || other.rollout.Stage == rollout.Pending
		if uses && current && slices.Contains(other.rollout.Halts, src.Use.From(other.view.Namespace)) {
			t.culprits = append(t.culprits, other.view.From(asker.view.Namespace))
		}
		switch {
		case !uses || !other.hasPlace(src, unhealthy):
		case current:
			t.onCurrent++
		case other.rollout.Stage != rollout.Failed || !slices.Contains(other.declined, src.Meta.Version):
			// One that failed on earlier content keeps its place until it has had the chance to try the new.
			t.onEarlier++
		}
	}
	return t
}

// Limits reports whether the source limits a rollout for these causes, by a workload in home.
func Limits(src source.State, causes []string, home string) bool {
	return src.Meta.Selected && src.Meta.MaxRollouts > 0 && admits(src, home) &&
		slices.Contains(causes, src.Use.From(home))
}

// admits reports whether the source has agreed to dependents in the namespace.
// No other workload may learn of its limit, or take up its places.
func admits(src source.State, namespace string) bool {
	return src.Use.Namespace == namespace || src.Meta.Allows(namespace)
}

// hasPlace reports whether the workload's rollout counts toward the source's limit.
// One that was unhealthy before the change counts only for other unhealthy ones, and only until it fails.
func (e *entry) hasPlace(src source.State, forUnhealthy bool) bool {
	r := &e.rollout
	cause := src.Use.From(e.view.Namespace)
	if slices.Contains(r.ChangedWhileUnhealthy, cause) {
		return forUnhealthy && r.ReplacesPods()
	}
	return slices.Contains(r.For, cause) && (r.ReplacesPods() || r.Stage == rollout.Failed)
}

// consumes reports whether the workload uses the source, and whether it is known to have other content of it.
func (e *entry) consumes(src source.State) (uses, outdated bool) {
	for _, use := range e.view.Uses {
		if use.Ref == src.Use.Ref {
			entry, recorded := use.Find(e.view.Record, e.view.Namespace)
			uses = true
			outdated = outdated || recorded && src.Snapshot != nil && src.Snapshot.Differs(use.Selection, entry)
			// A class has no content to compare, but a rollout that is due for it shows a later rotation.
			outdated = outdated ||
				recorded && use.Kind == api.SecretProviderClass && slices.Contains(e.view.Record.DueFor, entry.Ref)
		}
	}
	return uses, outdated
}

// decline notes the versions that a failed workload has not rolled for. It gives up its place for any newer
// content in them, even if it has not read that because the source no longer triggers.
func (e *entry) decline(sources []source.State) {
	e.declined = nil
	for _, src := range sources {
		if e.rollout.Stage == rollout.Failed {
			e.declined = append(e.declined, src.Meta.Version)
		}
	}
}
