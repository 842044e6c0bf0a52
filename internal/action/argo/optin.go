package argo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

var errUnlisted = fmt.Errorf("an Argo Rollout runs this template, and the Rollouts have not been listed: %w",
	live.ErrOutdated)

// OptIn passes a Rollout's opt-in on to the Deployment that has its template, so that the webhook and the watch see it.
type OptIn struct {
	Settings *config.Settings
	Client   kubernetes.Interface
}

// Examine implements feature.Feature.
func (o OptIn) Examine(ctx context.Context, w *workload.View, cache feature.Cache) (feature.Findings, error) {
	optedIn := func(rollout *workload.View) bool { return rollout.Enrolment != workload.Out }
	switch {
	case w.Referred != nil && len(w.Referrers()) == 0:
		return feature.Findings{}, errUnlisted
	case w.ByRollout && !slices.ContainsFunc(w.Referrers(), optedIn):
		err := optInPatch(w.ResourceVersion, nil, nil).send(ctx, o.Client, w.ID)
		return feature.Findings{}, cmp.Or(err, live.ErrOutdated)
	case w.Enrolment == workload.Refers && cache.View(w.Holder(o.Settings.Kinds)) == nil:
		return o.pass(ctx, w)
	}
	return feature.Findings{}, nil
}

func (o OptIn) pass(ctx context.Context, rollout *workload.View) (feature.Findings, error) {
	// No watch reports a Deployment that has not opted in.
	findings := feature.Findings{Polled: true}
	id := rollout.Holder(o.Settings.Kinds)
	complain := func(trouble string) (feature.Findings, error) {
		const format = "a change of config rolls nothing, since this Rollout's template is in deployment/%.253s, which %s"
		findings.Notices = advice.Complaints([]string{fmt.Sprintf(format, id.Name, trouble)})
		return findings, nil
	}

	holder, err := live.Fetch(ctx, o.Client, id)
	switch {
	case err != nil:
		return findings, fmt.Errorf("looking up %s: %w", id, err)
	case holder.Object == nil:
		return complain("does not exist")
	case !o.Settings.Covers(holder.Metadata.Labels):
		return complain("does not match restamp's workload selector")
	case holder.Enrolment(o.Settings.Terms) != workload.Out:
		// The watch is about to deliver it.
		return findings, nil
	case holder.SpeaksForItself(o.Settings.Modes):
		return complain("opts out")
	}
	label := optInPatch(holder.Metadata.ResourceVersion, new("true"), new(rollout.From(id.Namespace)))
	return findings, label.send(ctx, o.Client, id)
}

// optInPatch removes the label and the annotation if they are nil.
func optInPatch(resourceVersion string, enabled, by *string) patch {
	return patch{Metadata: metadata{
		ResourceVersion: resourceVersion,
		Labels:          map[string]*string{api.EnabledLabel: enabled},
		Annotations:     map[string]*string{api.EnabledByAnnotation: by},
	}}
}
