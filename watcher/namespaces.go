package watcher

import (
	"context"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// policyPoll is how often a namespace is read while it keeps a rollout waiting.
const policyPoll = 3 * time.Second

// rulesToPoll returns those of the namespaces' rules whose change could end the plan's wait.
func (p *plan) rulesToPoll() (rules []setting.Rule) {
	if p.wait.Rule == nil {
		return nil
	}
	for _, rule := range p.rules {
		// Only lifting the hold ends a hold, while any nearer window replaces a window.
		delays := rule.From("") == p.wait.Rule.From("")
		if rule.Kind == setting.NamespaceKind && (delays || p.wait.Reason == api.WaitWindow) {
			rules = append(rules, rule)
		}
		if delays {
			break
		}
	}
	return rules
}

// pollPolicies enqueues each waiting workload once such a rule has changed.
func (w *watcher) pollPolicies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	waiting := map[string][]*status{}
	for _, s := range w.states.statuses() {
		for _, rule := range s.rules {
			waiting[rule.Name] = append(waiting[rule.Name], s)
		}
	}
	for namespace, statuses := range waiting {
		now, err := w.cache.NamespaceRule(ctx, namespace, 0)
		if err != nil {
			// The next poll tries again.
			continue
		}
		hasChanged := func(then setting.Rule) bool { return then.Name == namespace && !then.Equal(now.Policy) }
		for _, s := range statuses {
			if slices.ContainsFunc(s.rules, hasChanged) {
				w.Enqueue(s.id)
			}
		}
	}
}
