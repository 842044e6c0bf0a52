package watcher

import (
	"context"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// policyPoll is how often a namespace is read while it keeps a rollout waiting.
const policyPoll = 3 * time.Second

// policiesToPoll returns those of the namespaces' policies whose change could end the plan's wait.
func (r *reconciler) policiesToPoll(p *plan) (policies map[string]api.Policy) {
	for i, namespace := range r.cache.PolicyNamespaces(r.workload.ID) {
		// Only lifting the hold ends a hold, while any nearer window replaces a window.
		if p.delay.Wait == api.WaitHold && i+1 == p.delay.Policy || p.delay.Wait == api.WaitWindow && i+1 <= p.delay.Policy {
			if policies == nil {
				policies = map[string]api.Policy{}
			}
			policies[namespace] = p.policies[i+1]
		}
	}
	return policies
}

// pollPolicies enqueues each waiting workload once such a policy has changed.
func (w *watcher) pollPolicies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	waiting := map[string][]*status{}
	for _, s := range w.states.statuses() {
		for namespace := range s.policies {
			waiting[namespace] = append(waiting[namespace], s)
		}
	}
	for namespace, statuses := range waiting {
		// After an error, the next poll tries again.
		policy, err := w.cache.Policy(ctx, namespace, 0)
		for _, s := range statuses {
			if err == nil && policy != s.policies[namespace] {
				w.Enqueue(s.id)
			}
		}
	}
}
