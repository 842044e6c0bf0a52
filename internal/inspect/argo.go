package inspect

import (
	"slices"

	"github.com/restamp/restamp/internal/workload"
)

// A Holder is the Deployment that has an Argo Rollout's pod template, and so its record.
type Holder struct {
	Standing    Standing
	Description Description
	// Unread is why the Deployment could not be read. The rest is then empty.
	Unread string
}

// DescribeReferrer describes an Argo Rollout with a workloadRef by the Deployment that it refers to.
func DescribeReferrer(s Standing, holder Holder) Description {
	from := Name{Namespace: s.View.Namespace, Kind: "deployment", Name: s.View.TemplateFrom()}
	unrecorded := func(detail string) Description {
		return Description{Workload: Workload{State: Unrecorded, Detail: detail, Sources: []Source{}, Since: s.View.Created}}
	}

	d := holder.Description
	switch {
	case holder.Unread != "":
		d = unrecorded("reading " + from.Local() + ", which has its template: " + holder.Unread)
	case s.View.Enrolment == workload.Refers && holder.awaitsLabel():
		d = unrecorded("restamp has yet to label " + from.Local() + ", which has its template")
	}
	d.Name = s.Name()
	d.TemplateFrom = &from
	d.Troubles = distinct(slices.Concat(d.Troubles, invalidSettings(d.Name, s.View.Complaints)))
	return d
}

// awaitsLabel reports whether the Deployment has neither got the Rollout's opt-in, nor opted out by itself.
func (h Holder) awaitsLabel() bool {
	s := h.Standing
	return !s.OptedIn() && !s.Object.SpeaksForItself(s.terms.Modes)
}

// runner is the object that runs the pods: an Argo Rollout that takes the workload's template, or else the workload.
func runner(view *workload.View) Name {
	if rollouts := view.Referrers(); len(rollouts) > 0 {
		return viewName(rollouts[0])
	}
	return viewName(view)
}
