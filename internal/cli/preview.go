package cli

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// Preview says what an edit of the source would do now, to each workload that consumes it.
func (in *inspector) Preview(ctx context.Context, ref api.Ref) (*Preview, error) {
	v := &Preview{Format: format, Source: sourceName(ref), Presence: decide.Present, Consumers: []Consumer{}}
	var meta source.Meta
	switch object, err := in.lookUp(ctx, ref.Kind.API(), ref.Namespace, ref.Name); {
	case apierrors.IsNotFound(err):
		v.Presence = decide.Missing
	case err != nil:
		v.Presence = decide.PresenceUnknown
		in.skip("its hold, its limit and its dependents in other namespaces: %s", why(err))
	default:
		meta = source.MetaOf(object, in.defaults.ConfigSelector)
		v.MaxRollouts, v.Warnings = meta.MaxRollouts, meta.Complaints
	}

	visit := func(o *workload.Object) {
		s := in.standingOf(ctx, o)
		in.skipIgnored(s.installation)
		if uses := s.usesOf([]api.Ref{ref}); len(uses) > 0 {
			w := in.describe(ctx, s)
			for _, use := range uses {
				v.Consumers = append(v.Consumers, in.consumer(w, s, source.State{Use: use, Depth: source.Listed, Meta: meta}))
			}
		}
	}
	namespace := ref.Namespace
	if len(meta.Consent) > 0 {
		namespace = ""
	}
	err := in.eachWorkload(ctx, namespace, visit)
	if apierrors.IsForbidden(err) && namespace == "" {
		in.skip("its dependents in other namespaces: %s", why(err))
		err = in.eachWorkload(ctx, ref.Namespace, visit)
	}
	if err == nil && v.Presence == decide.Missing && len(v.Consumers) == 0 {
		_, err = in.lookUp(ctx, ref.Kind.API(), ref.Namespace, ref.Name)
	}
	slices.SortStableFunc(v.Consumers, func(a, b Consumer) int { return a.compare(b.Name) })
	v.Unchecked = in.skipped()
	return v, err
}

func (in *inspector) consumer(w Workload, s standing, state source.State) Consumer {
	c := Consumer{Name: w.Name, Keys: state.Use.Keys.List(), Effect: Stays}
	use := Source{Trigger: decide.Watched}
	i := slices.IndexFunc(
		w.Sources,
		func(s Source) bool { return s.ref() == state.Use.Ref && slices.Equal(s.Keys, c.Keys) },
	)
	if i >= 0 {
		use = w.Sources[i]
	}
	settings := in.defaults
	if s.installation != nil {
		settings = s.installation.Settings
	}
	record, _ := s.Record()
	wait := gate.Check(gate.Input{
		Now:         in.now,
		Rules:       append([]api.Rule{state.Rule(w.Namespace)}, w.rules...),
		Record:      record,
		MinInterval: settings.MinInterval,
		DryRun:      settings.DryRun,
	})
	switch {
	case w.State == NotOptedIn, w.State == OutOfScope:
		c.Detail = w.Detail
	case use.Presence == decide.Withheld:
		c.Detail = "the source " + use.remark()
	case use.Trigger == decide.Excluded:
		c.Detail = "it excludes the source"
	case use.Trigger == decide.Unwatched, use.Trigger == decide.Ignored:
		c.Detail = "the source is not watched"
	case w.State == Blocked && use.Presence == decide.Present:
		c.Effect, c.Detail = Waits, w.Detail
	case wait.Reason == api.WaitDryRun:
		c.Detail = describeWait(wait, w.Name)
	case wait.Reason != "":
		c.Effect, c.Detail = Waits, describeWait(wait, w.Name)
	case w.busy:
		c.Effect, c.Detail = Waits, describeWait(gate.Wait{Reason: api.WaitJob}, w.Name)
	case s.Progress().Phase == workload.Paused, s.Progress().Phase == workload.OnDelete && !w.evicts:
		c.Effect, c.Detail = Waits, "its template changes, but it is paused or replaces pods only when they are deleted"
	default:
		c.Effect = Rolls
		if len(w.After) > 0 {
			c.Detail = "after those of " + joinNames(w.After, w.Namespace) + " that roll for it too"
		}
	}
	return c
}
