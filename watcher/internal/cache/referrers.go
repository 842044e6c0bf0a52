package cache

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/workload"
)

// A referrer is an Argo Rollout that takes its template from a Deployment, the holder. The holder
// has the stamp, and the referrer the pods, so the holder's view takes in the referrer's.

// The rest of this file is called with the cache locked.

// withReferrers completes a workload's own view.
func (c *Cache) withReferrers(own *workload.View) *workload.View {
	mayHaveSome := own.ByRollout || own.Record != nil && own.Record.Referrer != ""
	if mayHaveSome && slices.ContainsFunc(c.config.Kinds, (*workload.Kind).IsArgoRollout) &&
		!c.referrersListed.HasAny(metav1.NamespaceAll, own.Namespace) {
		return own.AwaitingReferrers()
	}
	var rollouts []*workload.View
	for _, e := range c.referrers[own.ID] {
		rollouts = append(rollouts, e.view)
	}
	slices.SortFunc(rollouts, func(a, b *workload.View) int { return cmp.Compare(a.Name, b.Name) })
	return own.WithReferrers(rollouts)
}

// refer adds a Rollout to its holder's referrers, or takes it out, and brings the holder's view up to date.
func (c *Cache) refer(e *workloadEntry, rollout *workload.View, refers bool) {
	if rollout.TemplateFrom() == "" {
		return
	}
	id := rollout.Holder(c.config.Kinds)
	all := slices.DeleteFunc(c.referrers[id], func(other *workloadEntry) bool { return other == e })
	if refers {
		all = append(all, e)
	}
	c.referrers[id] = all
	if len(all) == 0 {
		delete(c.referrers, id)
	}
	if holder := c.workloads.Get(id); holder != nil {
		c.setView(holder, holder.view.Own())
	}
}

// setReferrersListed says that the Rollouts of a namespace, or of all, are known.
func (c *Cache) setReferrersListed(namespace string) {
	if c.referrersListed.Has(namespace) {
		return
	}
	c.referrersListed.Insert(namespace)
	for e := range c.workloads.Values() {
		if e.view.Referred != nil {
			c.setView(e, e.view.Own())
		}
	}
}
